"""Column files: one token a line with its tag, and an empty line after each sentence."""

from noiseperf.corpus.columns.finding import find_format, is_column_file
from noiseperf.corpus.columns.layout import read_tags
from noiseperf.corpus.columns.scanning import scan
from noiseperf.corpus.corpus_file import CorpusFile, Reading
from noiseperf.corpus.raw_file import RawFile

RANK = 70
SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")


def recognises(raw: RawFile) -> bool:
    return raw.suffix in SUFFIXES or is_column_file(raw.first_lines)


def read(raw: RawFile, reading: Reading) -> CorpusFile:
    form = find_format(raw.first_lines, reading, raw.path)
    return read_tags("columns", scan(raw, form), reading)
