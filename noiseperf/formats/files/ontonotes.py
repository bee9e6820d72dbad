"""CoNLL-2012's brackets, as OntoNotes has its entities: (PERSON* ... *)."""

import re
from dataclasses import replace

from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change
from noiseperf.formats.columns.finding import ColumnFormat, cells_of, token_column
from noiseperf.formats.columns.layout import column_file, decoded, read_tags, retagging
from noiseperf.formats.columns.scanning import TokenLines, scan
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.source_file import SourceFile, column_index
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading

RANK = 50
NAME = "CoNLL-2012 brackets"
BRACKET = re.compile(r"(?:\(([^()*]+))?(\*\)?|(?<=\w)\))")
COMMENT = re.compile(r"#(begin|end) document|# .* = ")
WORD, ENTITIES = 3, 10  # of the full layout, whose rows go on with a column for each predicate


def _rows(raw: RawFile) -> tuple[bool, list[list[str]]]:
    lines = [line for line in raw.filled_lines if not COMMENT.match(line)]
    tabbed = all("\t" in line.rstrip() for line in lines)
    return tabbed, [cells_of(line, tabbed) for line in lines]


def _bracketed(rows: list[list[str]]) -> list[int]:
    columns = list(zip(*rows, strict=False))
    return [
        index
        for index, cells in enumerate(columns)
        if index and sum(bool(BRACKET.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells)
    ]


def recognises(raw: RawFile) -> bool:
    if not any("*" in line for line in raw.filled_lines[:20]):
        return False
    _, rows = _rows(raw)
    tagged = sum(any(map(is_tag, row[1:])) for row in rows)
    return bool(_bracketed(rows)) and 2 * tagged < len(rows)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    tabbed, rows = _rows(raw)
    found, names = _bracketed(rows), [str(number + 1) for number in range(min(map(len, rows)))]
    tag = ENTITIES if ENTITIES in found else found[0]
    if reading.label_column is not None:
        tag = column_index(reading.label_column, names, raw.path)
    elif ENTITIES not in found and len(found) > 1:
        both = " and ".join(names[index] for index in found)
        raise InputError(f"{raw.path}: columns {both} hold brackets; choose with --label-column")
    token = WORD if ENTITIES in found else token_column([row[: len(names)] for row in rows], tag)
    if reading.text_column is not None:
        token = column_index(reading.text_column, names, raw.path)
    form = ColumnFormat(tabbed, max(token, tag) + 1, token, tag, "", ragged=True)
    scanned = scan(raw, form, COMMENT.match)
    if tag not in found:
        return read_tags("columns", scanned, reading)
    tags = decoded(scanned, _tags(scanned), reading)
    alone = "*)" if any(re.fullmatch(r"\(.+\*\)", cell) for cell in set(scanned.cells)) else ")"

    def retag(old: list[str], change: Change) -> list[str]:
        cells = ["*"] * len(old)
        for span in change.new:
            cells[span.end - 1] = "*)"
            cells[span.start] = f"({span.label}{alone if span.end == span.start + 1 else '*'}"
        return cells

    tags = tags._replace(spelling=replace(tags.spelling, scheme=""))
    return column_file(
        NAME, scanned, tags, retagging(form, retag), [f"entities in column {tag + 1}"]
    )


def _tags(scanned: TokenLines) -> list[str]:
    tags, label, lasts = [], None, set((scanned.offsets[1:] - 1).tolist())
    for unit, cell in enumerate(scanned.cells):
        match, closes = BRACKET.fullmatch(cell), cell.endswith(")")
        opened = match and match[1]
        inside = opened or label
        if (
            not match
            or (opened and label)
            or (closes != bool(inside) and (closes or unit in lasts))
        ):
            raise InputError(
                f"{scanned.where(unit)}: {cell[:40]!r} does not fit the brackets before it; "
                "close each entity within its sentence, and nest none"
            )
        tags.append(f"B-{opened}" if opened else f"I-{label}" if label else OUTSIDE)
        label = None if closes else inside
    return tags
