"""fastText's training files: `__label__NAME` and a text on each line."""

import re
from collections.abc import Iterable, Iterator

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.lines import line_records
from noiseperf.formats.records.records import Record
from noiseperf.formats.records.texts import read_texts
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

RANK = 40
LABEL = re.compile(r'(?:(?<!\S)|(?<=^"))__label__(\S+)')
COMMENTS = re.compile(r"(?<!\S)__comment__.*")  # Doccano puts them last


def recognises(raw: RawFile) -> bool:
    lines = raw.filled_lines
    return bool(lines) and 2 * sum("__label__" in line for line in lines) >= len(lines)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    return read_texts(line_records(raw, "fastText", _record, _labelled), reading)


def groups(head: RawFile, lines: Iterable[str]) -> Iterator[list[str]]:
    return ([line] for line in lines)


def _record(line: str) -> Record:
    body = line.strip()
    if body.startswith('"__label__') and body.endswith('"'):  # Doccano writes it as a CSV cell
        body = body[1:-1].replace('""', '"')
    body = COMMENTS.sub("", body)
    return {"label": LABEL.findall(body), "text": LABEL.sub("", body)}


def _labelled(line: str, labels: list[str]) -> str:
    if len(labels[0].split()) != 1:
        raise InputError(f"cannot write {labels[0]!r}: fastText's labels have no spaces; rename it")
    new = iter([f"__label__{labels[0]}"])
    return LABEL.sub(lambda _: next(new, ""), line) if LABEL.search(line) else f"{next(new)} {line}"
