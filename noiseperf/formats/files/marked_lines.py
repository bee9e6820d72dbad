"""A sentence on each line, with its entities marked inside it."""

import re

from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.lines import line_records
from noiseperf.formats.records.markup import find_markup
from noiseperf.formats.records.spans import read_spans
from noiseperf.formats.records.tables import KNOWN_NAMES
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading

RANK = 55


def recognises(raw: RawFile) -> bool:
    """In a table, the marks are within a column."""
    lines = raw.filled_lines
    if raw.suffix in (".csv", ".tsv") or not find_markup(lines):
        return False
    headed = not KNOWN_NAMES.isdisjoint(map(column_key, re.split("[,;|]", lines[0])))
    return not headed and not any("\t" in line.strip() for line in lines[:20])


def read(raw: RawFile, reading: Reading) -> SourceFile:
    def labelled(line: str, marked: str) -> str:
        return line.replace(line.strip(), marked)

    records = line_records(raw, "marked text", lambda line: {"label": line.strip()}, labelled)
    return read_spans(records, "label", reading)
