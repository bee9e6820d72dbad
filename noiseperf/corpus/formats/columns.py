"""Column files: one token a line with its tag, and an empty line after each sentence."""

from noiseperf.corpus.changes import Change
from noiseperf.corpus.columns.finding import find_format, is_column_file
from noiseperf.corpus.columns.layout import column_file, decoded
from noiseperf.corpus.columns.scanning import scan
from noiseperf.corpus.corpus_file import CorpusFile, Reading, named_label, numbered_label
from noiseperf.corpus.raw_file import RawFile

RANK = 70
SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")


def recognises(raw: RawFile) -> bool:
    return raw.suffix in SUFFIXES or is_column_file(raw.first_lines)


def read(raw: RawFile, reading: Reading) -> CorpusFile:
    form = find_format(raw.first_lines, reading, raw.path)
    scanned = scan(raw, form)
    cells = scanned.cells
    numbered = all(cell.removeprefix("-").isdecimal() for cell in set(cells))
    names = reading.names if numbered else None
    if names:
        cells = [named_label(cell, names, scanned.where(unit)) for unit, cell in enumerate(cells)]
    tags = decoded(scanned, cells, reading)
    retag = tags.spelling.retag

    def rewrite(rows: list[list[str]], change: Change) -> None:
        old = [named_label(row[form.tag].strip(" "), names, "") for row in rows]
        for row, before, after in zip(rows, old, retag(old, change), strict=True):
            if before != after:
                row[form.tag] = str(numbered_label(after, names)) if names else after

    remarks = [f"tags in column {form.tag + 1}"] * (form.width > 2) + ["strict"] * reading.strict
    return column_file("columns", scanned, tags, rewrite, remarks, names)
