"""Argilla's flat export, where `QUESTION.responses` lists what each annotator answered."""

from dataclasses import replace

from noiseperf.errors import InputError
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.source_file import listing
from noiseperf.options import Reading

RESPONSES = ".responses"


def from_argilla(records: Records, reading: Reading) -> tuple[Records, Reading]:
    """The first submitted response is the label. Records of any other kind pass through."""
    asked = [name for name in records.fields if name.endswith(RESPONSES)]
    asked = [name for name in asked if any(type(each) is list for each in records.values(name))]
    if reading.label_column is not None:
        asked = [name for name in asked if reading.label_column in (name, name[: -len(RESPONSES)])]
    if not asked:
        return records, reading
    if len(asked) > 1:
        raise InputError(
            f"{records.path}: {listing(asked)} hold labels; choose with --label-column"
        )
    name, rows = asked[0], list(records.iterate())

    def submitted(row: Record) -> list[int]:
        answers, states = row.get(name), row.get(f"{name}.status")
        places = range(len(answers) if isinstance(answers, list) else 0)
        states = states if isinstance(states, list) and len(states) == len(places) else None
        return [place for place in places if not states or states[place] == "submitted"]

    def flattened(row: Record) -> Record:
        first = [row[name][place] for place in submitted(row)[:1]]
        return row | {name: next(iter(first), None), "annotation_id": bool(first), "_row": row}

    def restored(row: Record, label: object) -> Record:
        if not (places := submitted(row)):
            added = {name: label, f"{name}.status": "submitted", f"{name}.users": None}
            unlabelled = label is None
            return {
                key: [*(row[key] or []), new]
                for key, new in added.items()
                if key in row and not unlabelled
            }
        first = places[0]
        return {name: [label if place == first else old for place, old in enumerate(row[name])]}

    def edit(patches: Patches, suffix: str) -> bytes:
        return records.edit({i: restored(rows[i], new[name]) for i, new in patches.items()}, suffix)

    def dump(flat: list[Record], suffix: str) -> bytes:
        return records.dump(
            [row["_row"] | restored(row["_row"], row[name]) for row in flat], suffix
        )

    several = sum(len(submitted(row)) > 1 for row in rows)
    remark = f"the first of several responses in {several:,} records (`noiseperf merge` reads all)"
    remarks = [remark] * bool(several)
    flat = replace(
        records,
        format="Argilla",
        iterate=lambda: map(flattened, rows),
        edit=edit,
        dump=dump,
        remarks=remarks,
    )
    return flat, replace(reading, label_column=name)
