"""A sentence on each line, with its entities marked inside it."""

from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.lines import line_records
from noiseperf.formats.records.markup import find_markup
from noiseperf.formats.records.spans import read_spans
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

RANK = 55


def recognises(raw: RawFile) -> bool:
    tabular = raw.suffix in (".csv", ".tsv") or any("\t" in line for line in raw.filled_lines[:20])
    return not tabular and find_markup(raw.filled_lines) is not None


def read(raw: RawFile, reading: Reading) -> SourceFile:
    def labelled(line: str, marked: str) -> str:
        return line.replace(line.strip(), marked)

    records = line_records(raw, "marked text", lambda line: {"label": line.strip()}, labelled)
    return read_spans(records, "label", reading)
