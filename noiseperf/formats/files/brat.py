"""brat's standoff: a text in NAME.txt, and its entities in NAME.ann."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.formats.offsets import Span, Tokeniser
from noiseperf.formats.raw_file import RawFile, decode, ended, read_bytes
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.spans import read_spans
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

RANK = 0
SAMPLED_DOCUMENTS = 1000
ENTITY = re.compile(r"(T\d+)\t(\S+) (\d{1,9}) ((?:\d+;\d+ )*)(\d{1,9})\t?([^\r\n]*)")
REFERENCE = re.compile(r"\b[TER]\d+\b")


def recognises(raw: RawFile) -> bool:
    return raw.suffix == ".ann" and not raw.stored.startswith(b"{")


def read(raw: RawFile, reading: Reading) -> SourceFile:
    """A document is one item. All in its folder tell how words are cut."""
    lines = decode(raw.stored, raw.path, raw.encoding).splitlines(keepends=True)
    record = _record(raw.path, raw.encoding)
    if reading.tokeniser is None:
        paths = [
            x for x in sorted(raw.path.parent.glob("*.ann")) if x.with_suffix(".txt").is_file()
        ]
        documents = (_record(path, raw.encoding) for path in paths[:SAMPLED_DOCUMENTS])
        examples = (
            ([Span(x["start"], x["end"], "") for x in each["entities"]], each["text"])
            for each in documents
        )
        reading = replace(reading, tokeniser=Tokeniser.fitted(examples))

    def edit(patches: Patches, suffix: str) -> bytes:
        new = record | patches.get(0, {})
        return _written(lines, new).encode() if suffix == ".ann" else records_bytes([new], suffix)

    def dump(records: list[Record], suffix: str) -> bytes:
        return records_bytes(records, suffix, guarded=True)

    records = Records(raw.path, "brat", lambda: iter([record]), [1], edit, dump)
    return read_spans(records, "entities", reading)


def _record(path: Path, encoding: str | None) -> Record:
    """An entity in fragments runs from the first to the last."""
    if not (beside := path.with_suffix(".txt")).is_file():
        raise InputError(f"{path} is brat's standoff; put its text beside it, as {beside.name}")
    annotations, text = (decode(read_bytes(each), each, encoding) for each in (path, beside))
    entities = [
        {
            "id": x[1],
            "type": x[2],
            "start": int(x[3]),
            "end": int(x[5]),
            "text": None if x[4] else x[6],
        }
        for x in filter(None, map(ENTITY.match, annotations.splitlines()))
    ]
    return {"id": path.stem, "text": text, "entities": entities}


def _written(lines: list[str], record: Record) -> str:
    """The relations, events, attributes and notes of an entity that is gone go with it."""
    old = {match[1] for match in map(ENTITY.match, lines) if match}
    kept = {entity["id"]: entity for entity in record["entities"] if entity.get("id") in old}
    gone, size = old - set(kept), -1
    while size != len(lines):
        size, named = len(lines), [(x, "\t".join(x.split("\t")[:2])) for x in lines]
        gone |= {line.split("\t")[0] for line, head in named if gone & {*REFERENCE.findall(head)}}
        lines = [line for line, head in named if not gone & {*REFERENCE.findall(head)}]
    for at, match in enumerate(map(ENTITY.match, lines)):
        if match:
            lines[at] = match.string.replace(f"\t{match[2]} ", f"\t{kept[match[1]]['type']} ", 1)
    numbers = count(max((int(name[1:]) for name in old), default=0) + 1)
    for entity in (entity for entity in record["entities"] if entity.get("id") not in old):
        label, start, end = entity.get("type") or entity["label"], entity["start"], entity["end"]
        words = " ".join(record["text"][start:end].splitlines())
        lines = [*map(ended, lines), f"T{next(numbers)}\t{label} {start} {end}\t{words}\n"]
    return "".join(lines)
