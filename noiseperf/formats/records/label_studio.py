"""Label Studio's full JSON export, flattened to a text and a label for the other readers."""

from dataclasses import dataclass, replace
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.source_file import listing
from noiseperf.options import Reading

PLACE = "result"  # the key under which a flattened span keeps its place among the results


def from_label_studio(records: Records, reading: Reading) -> Records:
    """Records of any other kind pass through."""
    if not {"data", "annotations"} <= set(records.fields):
        return records
    if not any(isinstance(data, dict) for data in records.values("data")):
        return records
    tasks = []
    # An audit that has not come back holds the given labels as predictions, and is as it was drawn.
    as_drawn = reading.reviewed and not any(x.get("annotations") for x in records.iterate())
    for index, record in enumerate(records.iterate()):
        try:
            if as_drawn:
                drawn = [x for x in record.get("predictions") or [] if isinstance(x, dict)]
                record = record | {"annotations": drawn}
            tasks.append(_Task.of(record, reading.reviewed))
        except (TypeError, LookupError, AttributeError):
            raise InputError(f"{records.where(index)}: not a task; export it as JSON") from None
    if all(task.read is None for task in tasks) and (reading.reviewed or not reading.unlabelled):
        raise NoLabels(f"{records.path}: no task is annotated; export them once some are")
    answers = _answers(tasks, reading, records)
    flat = [task.flattened(answers) for task in tasks]

    def edit(patches: Patches, suffix: str) -> bytes:
        restored = {i: tasks[i].restored(flat[i] | each, answers) for i, each in patches.items()}
        return records.edit(restored, suffix)

    def dump(rows: list[Record], suffix: str) -> bytes:
        """For review, in any project. Others' annotations would pass for the reviewer's."""
        chosen = []
        for row in rows:
            task = row["_task"]
            record = task.record | task.restored(row, answers)
            read = slice(-1, None) if task.read is None else slice(task.read, task.read + 1)
            # Another instance rejects its author, and `ground_truth` would outrank the reviewer.
            given = [{"result": x["result"]} for x in (record.get("annotations") or [])[read]]
            kept = {key: record[key] for key in ("id", "data", "meta") if key in record}
            chosen.append(kept | {"annotations": given})
        return records.dump(chosen, suffix)

    several = sum(task.several for task in tasks)
    which = "the reviewer's" if reading.reviewed else "the first"
    merging = "" if reading.reviewed else " (`noiseperf merge` reads all)"
    remarks = [f"{which} of several annotations in {several:,} tasks{merging}"] * bool(several)
    remarks += [f"not {listing(answers.unread)}: see --label-column"] * bool(answers.unread)
    return replace(
        records,
        format="Label Studio",
        iterate=lambda: iter(flat),
        edit=edit,
        dump=dump,
        remarks=remarks,
    )


@dataclass(frozen=True)
class _Answers:
    """Which of an annotation's results are the labels."""

    field: str
    kind: str  # "labels" or "choices"
    controls: list[str]
    models: dict[str, Record]  # a result of each label, to write others like
    unread: list[str]

    def holds(self, result: Record) -> bool:
        return _kind(result) == self.kind and _control(result) in self.controls


def _kind(result: Record) -> str | None:
    """Choices for a region have a start too, and label neither it nor the text."""
    value = result.get("value", {})
    if "start" in value:
        return "labels" if "labels" in value or "label" in value else None
    return "choices" if "choices" in value else None


def _control(result: Record) -> str:
    return str(result.get("from_name", ""))


def _answers(tasks: list["_Task"], reading: Reading, records: Records) -> _Answers:
    results = [result for task in tasks for result in task.results if _kind(result)]
    kinds = {_control(result): str(_kind(result)) for result in results}
    field = str(reading.label_column) if reading.label_column in kinds else "label"
    if reading.label_column in kinds:
        controls = [field]
    else:
        controls = [name for name, kind in kinds.items() if kind == "labels"] or list(kinds)
    kind = kinds[controls[0]] if controls else "labels"
    if kind == "choices" and len(controls) > 1 and reading.label_column is None:
        raise InputError(
            f"{records.path}: the tasks answer {listing(controls)}; choose with --label-column"
        )
    answers = _Answers(field, kind, controls, {}, [name for name in kinds if name not in controls])
    for result in filter(answers.holds, results):
        answers.models.setdefault(str(result["value"].get(kind)), result)
    return answers


@dataclass(frozen=True)
class _Task:
    record: Record
    read: int | None  # which annotation
    results: list[Record]
    several: bool

    @classmethod
    def of(cls, record: Record, reviewed: bool) -> "_Task":
        annotations = record.get("annotations") or []
        finished = [i for i, each in enumerate(annotations) if not each.get("was_cancelled")]
        order = finished
        if reviewed:
            if all(annotations[i].get("created_at") for i in finished):
                order = sorted(order, key=lambda i: str(annotations[i]["created_at"]))
            order = order[1:] or order  # the first came with the audit, and may have been edited
            order = ([i for i in order if annotations[i].get("ground_truth")] or order)[-1:]
        results = annotations[order[0]]["result"] if order else []
        values = [result.get("value", {}) for result in results]
        if not isinstance(results, list) or not all(
            isinstance(each, dict) for each in (record["data"], *values)
        ):
            raise TypeError
        return cls(record, order[0] if order else None, results, len(finished) > 1)

    def labels(self, answers: _Answers) -> list[Any]:
        held = {
            i: result["value"] for i, result in enumerate(self.results) if answers.holds(result)
        }
        if answers.kind == "labels":
            return [value | {PLACE: place} for place, value in held.items()]
        lists = (value["choices"] for value in held.values())
        return [each for found in lists for each in (found if isinstance(found, list) else [found])]

    def flattened(self, answers: _Answers) -> Record:
        own = {"id": self.record["id"]} if "id" in self.record else {}
        labels = {answers.field: self.labels(answers)}
        done = {"annotation_id": self.read is not None, "_task": self}
        return self.record["data"] | own | labels | done

    def restored(self, flat: Record, answers: _Answers) -> Record:
        """The task's fields that differ, given its flattened record with other labels."""
        old, data = self.flattened(answers), self.record["data"]
        changed = {key: flat[key] for key in data if key != answers.field and flat[key] != old[key]}
        if changed or flat[answers.field] == old[answers.field]:
            return {"data": data | changed}
        change = self._with_spans if answers.kind == "labels" else self._with_choice
        annotations = list(self.record.get("annotations") or [])
        results = {"result": change(flat[answers.field], answers)}
        if self.read is None:
            return {"annotations": [*annotations, results]}
        annotations[self.read] = annotations[self.read] | results
        return {"annotations": annotations}

    def _with_choice(self, choices: list[Any], answers: _Answers) -> list[Record]:
        if not self.labels(answers):
            usual = {"from_name": "label", "to_name": "text", "type": "choices"}
            model = next(iter(answers.models.values()), usual)
            control = {key: model.get(key, usual[key]) for key in usual}
            return [*self.results, control | {"value": {"choices": choices}}]
        return [
            result | {"value": result["value"] | {"choices": choices}}
            if answers.holds(result) and result["value"]["choices"]
            else result
            for result in self.results
        ]

    def _with_spans(self, spans: list[Record], answers: _Answers) -> list[Record]:
        """A region that goes takes with it what was said of it: its choices and relations."""
        kept = {span[PLACE]: span for span in spans if PLACE in span}
        gone = [i for i, each in enumerate(self.results) if answers.holds(each) and i not in kept]
        regions = [self.results[i]["id"] for i in gone if "id" in self.results[i]]
        results = []
        for place, result in enumerate(self.results):
            if place in kept:
                value = {key: each for key, each in kept[place].items() if key != PLACE}
                results.append(
                    result if value == result["value"] else _like(value, answers, result)
                )
            elif place not in gone and not any(
                result.get(key) in regions for key in ("id", "from_id", "to_id")
            ):
                results.append(result)
        for span in (span for span in spans if PLACE not in span):
            new = _like(span, answers, {})
            taken = [result.get("id") for result in results]
            name = f"s{span['start']}e{span['end']}"
            if any("id" in model for model in answers.models.values()):
                new = {"id": name + "n" * taken.count(name)} | new
            results.append(new)
        return results


def _like(value: Record, answers: _Answers, old: Record) -> Record:
    """A result for this span, from the control that has its label."""
    usual = {"from_name": "label", "to_name": "text", "type": "labels"}
    model = answers.models.get(str(value.get("labels"))) or next(iter(answers.models.values()), {})
    control = {key: model.get(key, usual[key]) for key in usual if key in (old or usual)}
    return old | control | {"value": value}
