"""A label, a space and a text on each line, as in TREC's questions."""

import re

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.lines import line_records
from noiseperf.formats.records.records import Record
from noiseperf.formats.records.texts import read_texts
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tables import is_table
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading

RANK = 60
FIRST_WORD = re.compile(r"(\w[\w.:/+-]*|[+-]\d+) +(?=[^\s,;|])")
MOST = 0.8  # of the lines
TREC = re.compile(r"[A-Z]+:[a-z]+")
PLAIN_LABEL = re.compile(r"[+-]?\d{1,2}|[a-z_]+|[A-Z_]{2,}")


def recognises(raw: RawFile) -> bool:
    """The lines open with one of a few words, and no tags or tabs follow."""
    lines = raw.filled_lines
    rows = [line.split() for line in lines if FIRST_WORD.match(line) and "\t" not in line.strip()]
    tagged = sum(any(map(is_tag, row[1:])) for row in rows)
    headed = bool(lines) and not FIRST_WORD.match(lines[0]) and is_table(lines)
    if headed or len(rows) < MOST * len(lines) or 2 * tagged >= len(rows):
        return False
    if sum(bool(TREC.fullmatch(row[0])) for row in rows) >= MOST * len(lines):
        return True
    labels = {row[0] for row in rows}
    if not 1 < len(labels) <= len(rows) / 2 or len(set(map(len, rows))) < 2:
        return False
    # A table's texts may happen to open alike, but then its last cells repeat.
    last = {re.split(r"[,;|]", line)[-1].strip() for line in lines}
    return all(map(PLAIN_LABEL.fullmatch, labels)) and len(last) > len(rows) / 2


def read(raw: RawFile, reading: Reading) -> SourceFile:
    trec = any(TREC.match(line) for line in raw.filled_lines)

    def record(line: str) -> Record:
        label, *text = line.split(maxsplit=1)
        return {"label": label if ":" in label or not trec else "", "text": "".join(text)}

    return read_texts(line_records(raw, "label first", record, _labelled), reading)


def _labelled(line: str, label: str) -> str:
    if len(label.split()) != 1:
        raise InputError(f"cannot write {label!r} as a line's first word; rename the label")
    return re.sub(r"\S+", lambda _: label, line, count=1)
