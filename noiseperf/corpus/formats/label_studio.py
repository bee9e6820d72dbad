"""Label Studio's full JSON export, flattened to a text and a label for the other readers."""

from dataclasses import replace

from noiseperf.corpus.formats.records import Record, Records
from noiseperf.errors import InputError


def from_label_studio(records: Records) -> Records:
    """Records of any other kind pass through."""
    if not {"data", "annotations"} <= set(records.fields):
        return records
    flat = []
    for index, task in enumerate(records.iterate()):
        try:
            flat.append(_flatten(task))
        except (TypeError, LookupError, AttributeError):
            raise InputError(f"{records.where(index)}: not a task; export it as JSON") from None
    first: Record = next(
        (_finished(row["task"])[0]["result"][0] for row in flat if row["label"]), {}
    )
    control = {"from_name": first.get("from_name"), "to_name": first.get("to_name")}
    several = sum(len(_finished(row["task"])) > 1 for row in flat)

    def dump(rows: list[Record], whole: bool, suffix: str) -> bytes:
        return records.dump([_restore(row, control) for row in rows], whole, suffix)

    return replace(
        records,
        format="Label Studio",
        iterate=lambda: iter(flat),
        dump=dump,
        remarks=[f"the first of several annotations in {several:,} tasks"] * bool(several),
    )


def _finished(task: Record) -> list[Record]:
    return [entry for entry in task["annotations"] if not entry.get("was_cancelled")]


def _flatten(task: Record) -> Record:
    finished = _finished(task)
    values = [result.get("value", {}) for result in finished[0]["result"]] if finished else []
    spans = [value for value in values if "start" in value]
    choices = [choice for value in values for choice in value.get("choices", [])]
    answer = "accept" if finished else "ignore"
    return {**task["data"], "label": spans or choices, "answer": answer, "task": task}


def _restore(record: Record, control: Record) -> Record:
    task = record["task"]
    if record["label"] == _flatten(task)["label"]:
        return task
    results = [
        control | {"type": "labels", "value": value}
        if isinstance(value, dict)
        else control | {"type": "choices", "value": {"choices": [value]}}
        for value in record["label"]
    ]
    return task | {"annotations": [_finished(task)[0] | {"result": results}]}
