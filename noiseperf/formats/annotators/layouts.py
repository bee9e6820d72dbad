"""From the ways in which tools lay out several annotators' work to one record for each answer."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from noiseperf.errors import InputError
from noiseperf.formats.records.argilla import RESPONSES
from noiseperf.formats.records.records import Record, Records, cell_text
from noiseperf.formats.source_file import listing
from noiseperf.options import Reading

MERGED = "merged"  # the annotator of a merged label
ANNOTATOR_NAMES = (
    *("annotator", "annotator_id", "annotator_name", "_annotator_id", "_session_id", "worker"),
    *("worker_id", "workerid", "rater", "rater_id", "coder", "labeler", "labeller", "completed_by"),
    *("labeling_function", "lf"),
)
# In a file that is not known to hold annotators, these may well name a text's author or origin.
DOUBTFUL_NAMES = ("user", "user_id", "username", "judge", "reviewer", "rule", "model", "source")


@dataclass(frozen=True)
class Hints:
    """The user's help, and how the file was given."""

    annotator_column: str | int | None = None
    item_column: str | int | None = None
    abstain: str | None = None
    expected: bool = False  # as annotations, and not as a corpus that may hold some
    alone: bool = True  # and not as one of several files


class Answer(NamedTuple):
    place: int  # of its record in the file
    annotator: str  # empty where the file does not say
    record: Record  # as if theirs were the only labels
    others: Record | None = None  # everyone's work, where a merged file has a place for it


@dataclass(frozen=True)
class Spread:
    answers: list[Answer]
    reading: Reading  # for the answers' records
    remark: str
    signed: Record = field(default_factory=dict)  # what a merged record says of its annotator
    doubts: Sequence[str] = ()


def label_studio(records: Records, reading: Reading, hints: Hints) -> Spread | None:
    """The full JSON export: a task holds its annotations."""
    if not {"data", "annotations"} <= set(records.fields):
        return None
    if not any(isinstance(data, dict) for data in records.values("data")):
        return None
    answers = []
    for index, task in enumerate(records.iterate()):
        every = task.get("annotations") or []
        if not isinstance(every, list) or not all(isinstance(each, dict) for each in every):
            raise InputError(f"{records.where(index)}: not a task; export it as JSON")
        if every and every[0].get("merged_by") and not hints.expected:
            return None
        every = [each for each in every if not each.get("merged_by")]
        for each in (each for each in every if not each.get("was_cancelled")):
            alone = task | {
                "annotations": [{"result": each.get("result"), "merged_by": "noiseperf"}]
            }
            answers.append(
                Answer(index, _user(each.get("completed_by")), alone, {"annotations": every})
            )
    return Spread(
        _numbered(answers, lambda each: each.place), reading, "annotators in completed_by"
    )


def _user(value: Any) -> str:
    return cell_text(value.get("email") or value.get("id") if isinstance(value, dict) else value)


def _numbered(answers: list[Answer], item_of: Callable[[Answer], object]) -> list[Answer]:
    """Nameless answers are told apart by their place among those of their item."""
    seen: Counter[object] = Counter()
    named = []
    for answer in answers:
        seen[item_of(answer)] += not answer.annotator
        named.append(answer._replace(annotator=answer.annotator or f"#{seen[item_of(answer)]}"))
    return named


def argilla(records: Records, reading: Reading, hints: Hints) -> Spread | None:
    """A record holds the responses to each question, nested or in parallel lists."""
    asked = list(dict.fromkeys(name for row in records.sample for name, _ in _responses(row)))
    if reading.label_column is not None:
        wanted = str(reading.label_column)
        asked = [name for name in asked if name == wanted.removesuffix(RESPONSES)]
    if not asked:
        return None
    if len(asked) > 1:
        raise InputError(
            f"{records.path}: {listing(asked)} hold labels; choose with --label-column"
        )
    label, answers = str(reading.label_column or "label"), []
    for index, row in enumerate(records.iterate()):
        fields = row["fields"] if isinstance(row.get("fields"), dict) else {}
        text = {
            name: value
            for name, value in (row | fields).items()
            if isinstance(value, str | int) and "." not in name
            if name not in ("status", "_server_id", "inserted_at", "updated_at")
        }
        answers += [
            Answer(index, cell_text(each.get("user_id")), text | {label: each.get("value")})
            for each in dict(_responses(row)).get(asked[0], [])
            if each.get("status") in (None, "submitted")
        ]
    answers = _numbered(answers, lambda each: each.place)
    return Spread(answers, replace(reading, label_column=label), f"responses to {asked[0]}")


def _responses(row: Record) -> Iterator[tuple[str, list[Record]]]:
    nested = row["responses"] if isinstance(row.get("responses"), dict) else {}
    for name, found in (row | nested).items():
        if not isinstance(found, list) or not found:
            continue
        if name.endswith(RESPONSES):
            users, states = (row.get(f"{name}.{part}") or () for part in ("users", "status"))
            user, state = dict(enumerate(users)), dict(enumerate(states))
            yield (
                name.removesuffix(RESPONSES),
                [
                    {"value": value, "user_id": user.get(at), "status": state.get(at)}
                    for at, value in enumerate(found)
                ],
            )
        elif all(isinstance(each, dict) and {"value", "user_id"} <= set(each) for each in found):
            yield name, found


def long_table(records: Records, reading: Reading, hints: Hints) -> Spread | None:
    """A record for each answer: a table of votes, Label Studio's JSON-MIN, Prodigy's db-out."""
    usual = records.named(ANNOTATOR_NAMES)
    named = records.chosen(hints.annotator_column) or usual
    named = named or records.named(DOUBTFUL_NAMES * (hints.expected and hints.alone))[:1]
    named = [name for name in named if name not in (reading.label_column, reading.text_column)]
    if not named and "_input_hash" not in records.fields:
        return None
    column = next(filter(records.values, named), None)
    answers = []
    for index, row in enumerate(records.iterate()):
        own = {name: value for name, value in row.items() if name not in named}
        answers.append(Answer(index, _user(row.get(column or "")), own))
    if column is None:
        answers = _numbered(answers, lambda each: each.record.get("_input_hash", each.place))
    remark = f"annotators in {column}" if column else "annotators unnamed"
    return Spread(answers, reading, remark, dict.fromkeys(named, MERGED))
