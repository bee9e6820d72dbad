"""Column files: one token a line with its tag, and an empty line after each sentence."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from noiseperf.formats.columns.finding import find_format, is_column_file
from noiseperf.formats.columns.layout import read_tags
from noiseperf.formats.columns.scanning import scan
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

RANK = 70
SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")


def recognises(raw: RawFile) -> bool:
    return raw.suffix in SUFFIXES or is_column_file(raw.first_lines)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    form = find_format(raw.first_lines, reading, raw.path)
    return read_tags("columns", scan(raw, form), reading)


def groups(head: RawFile, lines: Iterable[str]) -> Iterator[list[str]]:
    """A sentence's lines, and then the empty ones after them."""
    return (list(group) for _, group in groupby(lines, str.isspace))
