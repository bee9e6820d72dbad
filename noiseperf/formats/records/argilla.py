"""Argilla's exports, which list what each annotator answered to each question.

A flat export has parallel lists, `QUESTION.responses` and its `.users` and `.status`. A nested one
has the text in `fields`, and `{"value": ..., "user_id": ...}` for each answer in `responses`.
"""

from dataclasses import dataclass, replace
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.source_file import listing
from noiseperf.options import Reading

RESPONSES = ".responses"


def responses(row: Record) -> dict[str, list[Record]]:
    """Each question's answers, with their `value`, `user_id` and `status`, in either export."""
    if isinstance(nested := row.get("responses"), dict):
        return {
            question: answers
            for question, answers in nested.items()
            if isinstance(answers, list) and all(isinstance(each, dict) for each in answers)
        }
    found = {}
    for name, values in row.items():
        if name.endswith(RESPONSES) and isinstance(values, list):
            users, states = (_beside(row.get(f"{name}.{x}"), values) for x in ("users", "status"))
            found[name.removesuffix(RESPONSES)] = [
                {"value": value, "user_id": user, "status": state}
                for value, user, state in zip(values, users, states, strict=True)
            ]
    return found


def is_submitted(answer: Record) -> bool:
    return answer.get("status") in (None, "submitted")


def question_of(records: Records, reading: Reading) -> str | None:
    """The one that holds the labels; None for records of any other kind."""
    asked = list(dict.fromkeys(name for row in records.sample for name in responses(row)))
    if reading.label_column is not None:
        asked = [
            name for name in asked if name == str(reading.label_column).removesuffix(RESPONSES)
        ]
    if len(asked) > 1:
        raise InputError(
            f"{records.path}: {listing(asked)} hold labels; choose with --label-column"
        )
    return next(iter(asked), None)


def _beside(values: Any, answers: list[Any]) -> list[Any]:
    fits = isinstance(values, list) and len(values) == len(answers)
    return values if fits else [None] * len(answers)


@dataclass(frozen=True)
class _Answered:
    """A record, and which of its answers to the question is read."""

    row: Record
    question: str
    answers: list[Record]
    read: int | None

    @classmethod
    def of(cls, row: Record, question: str, reviewed: bool) -> "_Answered":
        answers = responses(row).get(question, [])
        places = [place for place, answer in enumerate(answers) if is_submitted(answer)]
        return cls(row, question, answers, places[-1 if reviewed else 0] if places else None)

    def flattened(self) -> Record:
        fields = self.row["fields"] if isinstance(self.row.get("fields"), dict) else {}
        own = {key: each for key, each in self.row.items() if not (fields and type(each) is dict)}
        label = None if self.read is None else self.answers[self.read].get("value")
        done = {"annotation_id": self.read is not None, "_row": self}
        return own | fields | {self.question + RESPONSES: label} | done

    def restored(self, label: object, alone: bool = False) -> Record:
        """The fields that differ with this label. `alone` leaves out every other answer."""
        if self.read is not None:
            answer = self.answers[self.read] | {"value": label}
            answers = [answer if at == self.read else old for at, old in enumerate(self.answers)]
        elif label is not None:
            answer = {"value": label, "user_id": None}
            answers = [*self.answers, answer]
        else:
            return {}
        answers = [answer] if alone else answers
        if isinstance(nested := self.row.get("responses"), dict):
            return {"responses": nested | {self.question: answers}}
        name = self.question + RESPONSES
        beside = {
            f"{name}.users": [each["user_id"] for each in answers],
            f"{name}.status": [each.get("status") or "submitted" for each in answers],
        }
        kept = {key: values for key, values in beside.items() if key in self.row}
        return {name: [each["value"] for each in answers], **kept}


def from_argilla(records: Records, reading: Reading) -> tuple[Records, Reading]:
    """The first submitted answer is the label or, in a returned audit, the last.

    Records of any other kind pass through.
    """
    if (question := question_of(records, reading)) is None:
        return records, reading
    rows = [_Answered.of(row, question, reading.reviewed) for row in records.iterate()]
    name = question + RESPONSES

    def edit(patches: Patches, suffix: str) -> bytes:
        return records.edit({i: rows[i].restored(new[name]) for i, new in patches.items()}, suffix)

    def dump(flat: list[Record], suffix: str) -> bytes:
        """For review. Others' answers are left out, or would pass for the reviewer's."""
        chosen = [row["_row"].row | row["_row"].restored(row[name], alone=True) for row in flat]
        return records.dump(chosen, suffix)

    several = sum(sum(map(is_submitted, row.answers)) > 1 for row in rows)
    which = "the reviewer's" if reading.reviewed else "the first"
    merging = "" if reading.reviewed else " (`noiseperf merge` reads all)"
    flat = replace(
        records,
        format="Argilla",
        iterate=lambda: (row.flattened() for row in rows),
        edit=edit,
        dump=dump,
        remarks=[f"{which} of several responses in {several:,} records{merging}"] * bool(several),
    )
    return flat, replace(reading, label_column=name)
