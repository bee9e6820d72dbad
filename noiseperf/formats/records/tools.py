"""The exports of Label Studio and Argilla, which list several answers to each record.

They are flattened to a text and one answer's label, for the other readers. A flat export of Argilla
has parallel lists, `QUESTION.responses` and its `.users` and `.status`. A nested one has the text
in `fields`, and `{"value": ..., "user_id": ...}` for each answer in `responses`.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from noiseperf.errors import InputError
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.records.records import Patches, Records
from noiseperf.formats.source_file import listing, refuse_rivals, so_many
from noiseperf.formats.table_writing import Record
from noiseperf.options import Reading

PLACE = "result"  # the key under which a flattened span keeps its place among the results
RESPONSES = ".responses"


def flattened(records: Records, reading: Reading) -> tuple[Records, Reading]:
    """Records of any other kind pass through."""
    tool: _LabelStudio | _Argilla
    if is_label_studio(records):
        tool = _LabelStudio(records, reading)
    elif question := question_of(records, reading):
        tool = _Argilla(records, question, reading)
        reading = replace(reading, label_column=tool.field)
    else:
        return records, reading
    flat = [tool.flat(x) | {"annotation_id": x.read is not None, "_task": x} for x in tool.tasks]

    # A model's label takes the place of all the answers, which would outvote it.
    replacing = reading.to_label and reading.label_column in (None, tool.field)
    crowded: dict[int, Record] = {
        at: {} for at, task in enumerate(tool.tasks) if replacing and task.several
    }

    def restored(patches: Patches) -> Patches:
        every = (crowded | dict(patches)).items()
        return {at: tool.restored(tool.tasks[at], flat[at] | x, at in crowded) for at, x in every}

    def dump(rows: list[Record], suffix: str) -> bytes:
        return records.dumped([tool.for_review(row["_task"], row) for row in rows], suffix)

    view = replace(records, iterate=flat.__iter__, restored=restored, edit=records.edited)
    view = replace(view, dump=dump, format=tool.name, remarks=tool.remarks)
    if several := sum(task.several for task in tool.tasks):
        which = f"of several {tool.nouns[0]} in {so_many(several, tool.nouns[1])}"
        if reading.reviewed:
            return replace(view, remarks=[f"the reviewer's {which}", *view.remarks]), reading
        warning = f"{records.path}: only the first {which} is read; `noiseperf merge` reads all"
        view = replace(view, repairs=[*view.repairs, warning], unmerged=True)
    return view, reading


class _Task(NamedTuple):
    record: Record
    answers: list[Record]
    read: int | None  # which of them
    several: bool  # whether others count too


def is_label_studio(records: Records) -> bool:
    """Whether this is its full JSON export, in which a task holds its annotations."""
    return "annotations" in records.fields and dict in map(type, records.values("data"))


class _LabelStudio:
    """Of an annotation's results, the labels are those of one `kind` from some `controls`."""

    name, nouns = "Label Studio", ("annotations", "task")

    def __init__(self, records: Records, reading: Reading) -> None:
        # An audit that has not come back holds the given labels as predictions, as it was drawn.
        as_drawn = reading.reviewed and not any(x.get("annotations") for x in records.iterate())
        self.tasks = []
        for index, record in enumerate(records.iterate()):
            try:
                if as_drawn:
                    drawn = [x for x in record.get("predictions") or [] if isinstance(x, dict)]
                    record = record | {"annotations": drawn}
                self.tasks.append(_annotated(record, reading.reviewed))
            except (TypeError, LookupError, AttributeError):
                raise InputError(f"{records.where(index)}: not a task; export it as JSON") from None
        if all(x.read is None for x in self.tasks) and (reading.reviewed or not reading.unlabelled):
            raise NoLabels(f"{records.path}: no task is annotated; export them once some are")
        results = [result for task in self.tasks for result in _results(task) if _kind(result)]
        kinds = {_control(result): str(_kind(result)) for result in results}
        chosen = [name for name in kinds if name == reading.label_column]
        self.controls = chosen or [name for name in kinds if kinds[name] == "labels"] or list(kinds)
        self.field = chosen[0] if chosen else "label"
        self.kind = kinds[self.controls[0]] if kinds else "labels"
        if self.kind == "choices" and reading.label_column is None:
            refuse_rivals(self.controls, records.path, "answers")
        unread = [name for name in kinds if name not in self.controls]
        self.remarks = [f"not {listing(unread)}: see --label-column"] * bool(unread)
        self.models: dict[str, Record] = {}  # a result of each label, to write others like
        for result in filter(self._holds, results):
            self.models.setdefault(str(result["value"].get(self.kind)), result)

    def flat(self, task: _Task) -> Record:
        held = {at: each["value"] for at, each in enumerate(_results(task)) if self._holds(each)}
        if self.kind == "labels":
            labels = [value | {PLACE: place} for place, value in held.items()]
        else:
            lists = (value["choices"] for value in held.values())
            labels = [x for found in lists for x in (found if isinstance(found, list) else [found])]
        own = {"id": task.record["id"]} if "id" in task.record else {}
        return task.record["data"] | own | {self.field: labels}

    def restored(self, task: _Task, flat: Record, alone: bool = False) -> Record:
        """The task's fields that differ with these labels. `alone` leaves out other annotations."""
        patch = self._patch(task, flat)
        if not alone:
            return patch
        annotations = (task.record | patch).get("annotations") or []
        read = slice(-1, None) if task.read is None else slice(task.read, task.read + 1)
        # Another instance rejects its author, and `ground_truth` would outrank a reviewer.
        return patch | {"annotations": [{"result": x["result"]} for x in annotations[read]]}

    def _patch(self, task: _Task, flat: Record) -> Record:
        old, data, labels = self.flat(task), task.record["data"], flat[self.field]
        changed = {key: flat[key] for key in data if key != self.field and flat[key] != old[key]}
        if changed or labels == old[self.field]:
            return {"data": data | changed}
        if self.kind == "labels":
            results = self._with_spans(_results(task), labels)
        elif old[self.field]:
            results = [self._with_choices(result, labels) for result in _results(task)]
        else:
            results = [*_results(task), self._like({"choices": labels}, {})]
        return {"annotations": _with_answer(task, {"result": results})}

    def for_review(self, task: _Task, flat: Record) -> Record:
        """For any project. Others' annotations would pass for the reviewer's."""
        record = task.record | self.restored(task, flat, alone=True)
        return {key: record[key] for key in ("id", "data", "meta", "annotations") if key in record}

    def _holds(self, result: Record) -> bool:
        return _kind(result) == self.kind and _control(result) in self.controls

    def _with_choices(self, result: Record, choices: list[Any]) -> Record:
        answers = self._holds(result) and result["value"]["choices"]
        return result | {"value": result["value"] | {"choices": choices}} if answers else result

    def _with_spans(self, old: list[Record], spans: list[Record]) -> list[Record]:
        """A region that goes takes with it what was said of it: its choices and relations."""
        kept = {span[PLACE]: span for span in spans if PLACE in span}
        gone = [at for at, each in enumerate(old) if self._holds(each) and at not in kept]
        regions, results = [old[at]["id"] for at in gone if "id" in old[at]], []
        for place, result in enumerate(old):
            named = any(result.get(key) in regions for key in ("id", "from_id", "to_id"))
            if place in kept:
                value = {key: each for key, each in kept[place].items() if key != PLACE}
                results.append(result if value == result["value"] else self._like(value, result))
            elif place not in gone and not named:
                results.append(result)
        for span in (span for span in spans if PLACE not in span):
            name = f"s{span.get('start')}e{span.get('end')}"
            own = {"id": name + "n" * [result.get("id") for result in results].count(name)}
            has_ids = any("id" in model for model in self.models.values())
            results.append((own if has_ids else {}) | self._like(span, {}))
        return results

    def _like(self, value: Record, old: Record) -> Record:
        """A result with this value, from the control that has its label."""
        usual = {"from_name": "label", "to_name": "text", "type": self.kind}
        model = self.models.get(str(value.get("labels"))) or next(iter(self.models.values()), {})
        control = {key: model.get(key, usual[key]) for key in usual if key in (old or usual)}
        return old | control | {"value": value}


def _annotated(record: Record, reviewed: bool) -> _Task:
    """The first finished annotation is read or, in a returned audit, the reviewer's."""
    annotations = record.get("annotations") or []
    order = finished = [at for at, each in enumerate(annotations) if not each.get("was_cancelled")]
    if reviewed:
        if all(annotations[at].get("created_at") for at in finished):
            order = sorted(order, key=lambda at: str(annotations[at]["created_at"]))
        order = order[1:] or order  # the first came with the audit, and may have been edited
        order = ([at for at in order if annotations[at].get("ground_truth")] or order)[-1:]
    several = len(finished) > 1 and (reviewed or not annotations[0].get("merged_by"))
    task = _Task(record, annotations, next(iter(order), None), several)
    values = [result.get("value", {}) for result in _results(task)]
    if type(_results(task)) is not list or {*map(type, (record["data"], *values))} != {dict}:
        raise TypeError
    return task


def _results(task: _Task) -> list[Record]:
    return [] if task.read is None else task.answers[task.read]["result"]


def _kind(result: Record) -> str | None:
    """Choices for a region have a start too, and label neither it nor the text."""
    value = result.get("value", {})
    if "start" in value:
        return "labels" if "labels" in value or "label" in value else None
    return "choices" if "choices" in value else None


def _control(result: Record) -> str:
    return str(result.get("from_name", ""))


def _with_answer(task: _Task, new: Record) -> list[Record]:
    """The answers, of which the one that was read has these fields; if none was, one more."""
    changed = [old | new if at == task.read else old for at, old in enumerate(task.answers)]
    return [*changed, new] if task.read is None else changed


def responses(row: Record) -> dict[str, list[Record]]:
    """Each question's answers, with their `value`, `user_id` and `status`, in either export."""
    if isinstance(nested := row.get("responses"), dict):
        lists = {question: x for question, x in nested.items() if isinstance(x, list)}
        return {question: x for question, x in lists.items() if {*map(type, x)} <= {dict}}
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
        asked = [x for x in asked if x == str(reading.label_column).removesuffix(RESPONSES)]
    refuse_rivals(asked, records.path, "labels")
    return next(iter(asked), None)


def _beside(values: Any, answers: list[Any]) -> list[Any]:
    fits = isinstance(values, list) and len(values) == len(answers)
    return values if fits else [None] * len(answers)


class _Argilla:
    """The first submitted answer is the label or, in a returned audit, the last."""

    name, nouns = "Argilla", ("responses", "record")

    def __init__(self, records: Records, question: str, reading: Reading) -> None:
        self.question, self.field, self.tasks = question, question + RESPONSES, []
        self.remarks: list[str] = []
        for row in records.iterate():
            answers = responses(row).get(question, [])
            places = [place for place, answer in enumerate(answers) if is_submitted(answer)]
            read = places[-1 if reading.reviewed else 0] if places else None
            self.tasks.append(_Task(row, answers, read, len(places) > 1))

    def flat(self, task: _Task) -> Record:
        fields = task.record["fields"] if isinstance(task.record.get("fields"), dict) else {}
        own = {key: x for key, x in task.record.items() if not (fields and type(x) is dict)}
        label = None if task.read is None else task.answers[task.read].get("value")
        return own | fields | {self.field: label}

    def restored(self, task: _Task, flat: Record, alone: bool = False) -> Record:
        """The fields that differ with this label. `alone` leaves out every other answer."""
        if task.read is None and flat[self.field] is None:
            return {}
        nameless = {"user_id": None} if task.read is None else {}
        answers = _with_answer(task, {"value": flat[self.field], **nameless})
        answers = [answers[-1 if task.read is None else task.read]] if alone else answers
        if isinstance(nested := task.record.get("responses"), dict):
            return {"responses": nested | {self.question: answers}}
        beside = {
            f"{self.field}.users": [each["user_id"] for each in answers],
            f"{self.field}.status": [each.get("status") or "submitted" for each in answers],
        }
        kept = {key: values for key, values in beside.items() if key in task.record}
        return {self.field: [each["value"] for each in answers], **kept}

    def for_review(self, task: _Task, flat: Record) -> Record:
        """Others' answers are left out, or would pass for the reviewer's."""
        return task.record | self.restored(task, flat, alone=True)
