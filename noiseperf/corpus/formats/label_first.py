"""A label, a space and a text on each line, as in TREC's questions."""

import re

from noiseperf.corpus.corpus_file import CorpusFile, Reading
from noiseperf.corpus.raw_file import RawFile
from noiseperf.corpus.records.lines import line_records
from noiseperf.corpus.records.records import Record
from noiseperf.corpus.records.texts import read_texts
from noiseperf.corpus.tags import is_tag
from noiseperf.errors import InputError

RANK = 60
FIRST_WORD = re.compile(r"(\w[\w.:/+-]*|[+-]\d+) +(?=[^\s,;|])")
SURELY_A_LABEL = re.compile(r"[A-Z]+:\w+|[+-]?\d|[a-z_]+|[A-Z_]{2,}")


def recognises(raw: RawFile) -> bool:
    """Every line opens with one of a few words, and no tags or tabs follow."""
    lines = raw.filled_lines
    if not all(FIRST_WORD.match(line) and "\t" not in line.strip() for line in lines):
        return False
    rows = [line.split() for line in lines]
    labels = {row[0] for row in rows}
    trec = all(re.fullmatch(r"[A-Z]+:[a-z]+", label) for label in labels)
    if 2 * sum(any(map(is_tag, row[1:])) for row in rows) >= len(rows):
        return False
    if trec or not 1 < len(labels) <= len(rows) / 2 or len(set(map(len, rows))) < 2:
        return trec
    # A table's texts may happen to open alike, but then its last cells repeat.
    last = {re.split(r"[,;|]", line)[-1].strip() for line in lines}
    return all(map(SURELY_A_LABEL.fullmatch, labels)) and len(last) > len(rows) / 2


def read(raw: RawFile, reading: Reading) -> CorpusFile:
    return read_texts(line_records(raw, "label first", _record, _labelled), reading)


def _record(line: str) -> Record:
    label, *text = line.split(maxsplit=1)
    return {"label": label, "text": "".join(text)}


def _labelled(line: str, label: str) -> str:
    if len(label.split()) != 1:
        raise InputError(f"cannot write {label!r} as a line's first word; rename the label")
    return re.sub(r"\S+", lambda _: label, line, count=1)
