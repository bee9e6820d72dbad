"""Records from tables, with a header or without."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from noiseperf.formats.columns.finding import holds_texts, tag_columns
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.records.records import SAMPLED_RECORDS, Patches, Record, Records
from noiseperf.formats.source_file import LABEL_NAMES, TAG_NAMES, TEXT_NAMES, TOKEN_NAMES
from noiseperf.formats.table_writing import SEPARATOR_OF, table_bytes
from noiseperf.formats.tables import Table, column_key, parse_table, plain_cell
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading

KNOWN_NAMES = {*TEXT_NAMES, *LABEL_NAMES, *TOKEN_NAMES, *TAG_NAMES, "answer", "question"}
MOST_TITLES = 5  # rows that are as wide as the header below them

Cells = dict[int, dict[int, str]]  # by line and by column of the file: the new text


def table_records(
    content: bytes, path: Path, reading: Reading, edited: Callable[[Table, Cells], bytes]
) -> Records:
    """`edited` gives the file with some cells changed."""
    flagged = [str(name) for name in (reading.label_column, reading.text_column) if name]
    flagged = [name for name in flagged if not name.lstrip("-").isdecimal()]
    table = parse_table(content, path, expect=[*flagged, *KNOWN_NAMES])
    if table.title_lines and not _looks_titled(table):
        table = parse_table(content, path)  # a text or token such as "label" is no header
    if len(table.header) < 2:
        raise NoLabels(
            f"{table.path}, line {table.header_line}: found one column, {table.header[0][:60]!r}; "
            "expected a token and a tag, or a text and a label, on each line"
        )
    if headed := _has_header(table, flagged):
        names = [
            name if name and name not in table.header[:index] else str(index + 1)
            for index, name in enumerate(table.header)
        ]
    else:
        names = [str(index + 1) for index in range(len(table.header))]
        rows, lines = [table.header, *table.rows], [table.header_line, *table.lines]
        table = replace(table, rows=rows, lines=lines)

    def separator_for(suffix: str) -> str | None:
        converted = table.separator is None or suffix == ".xlsx"
        return SEPARATOR_OF.get(suffix) if converted else table.separator

    def edit(patches: Patches, suffix: str) -> bytes:
        cells: Cells = {}
        for row, patch in patches.items():
            for name, new in patch.items():
                if str(new) != table.rows[row][column := names.index(name)]:
                    cells.setdefault(table.lines[row], {})[table.raw_columns[column]] = str(new)
        if separator_for(suffix) == table.separator:
            return edited(table, cells)
        rows = (
            [cells.get(line, {}).get(at, plain_cell(cell)) for at, cell in enumerate(row)]
            for line, row in table.raw
        )
        return table_bytes(rows, separator_for(suffix))

    def dump(records: list[Record], suffix: str) -> bytes:
        cells = [[str(record.get(name, "")) for name in names] for record in records]
        return table_bytes([table.header] * headed + cells, separator_for(suffix))

    skipped = [f"title on line {line} passed over" for line in table.title_lines]
    return Records(
        path,
        {None: "xlsx", "\t": "TSV"}.get(table.separator, "CSV"),
        lambda: (dict(zip(names, row, strict=True)) for row in table.rows),
        table.lines,
        edit,
        dump,
        remarks=skipped + ["no header"] * (not headed),
        repairs=_header_doubts(table, flagged) if headed else [],
        headed=headed,
        tabular=True,
    )


def _looks_titled(table: Table) -> bool:
    """Whether the rows above the header are narrower than it."""
    above = (cells for line, cells in table.raw if line < table.header_line)
    full = sum(sum(map(bool, cells)) >= len(table.header) for cells in above)
    named = len(KNOWN_NAMES.intersection(map(column_key, table.header))) > 1
    return not full or (named and full <= MOST_TITLES)


def _header_doubts(table: Table, flagged: list[str]) -> list[str]:
    """A first row with no usual name, and a phrase as long as those below it, may be data."""
    if {*KNOWN_NAMES, *map(column_key, flagged)}.intersection(map(column_key, table.header)):
        return []
    for name, *cells in zip(table.header, *table.rows[:SAMPLED_RECORDS], strict=True):
        phrases = " " in name and 2 * sum(" " in cell for cell in cells) > len(cells)
        if phrases and len(name) * len(cells) > 0.7 * sum(map(len, cells)):
            return [
                f"{table.path}, line {table.header_line}: taken for a header, though {name[:40]!r} "
                "may be a text; if it is, put the names text and label above it"
            ]
    return []


def _has_header(table: Table, flagged: list[str]) -> bool:
    """A header has a name that we know; or nothing that looks like data, or recurs below it."""
    keys = set(map(column_key, table.header))
    sample = table.rows[:SAMPLED_RECORDS]
    if any(is_tag(table.header[index]) for index in tag_columns(sample)):
        return False
    numbers = [name for name in table.header if name]
    if numbers == [str(number) for number in range(len(numbers))]:  # as pandas writes no names
        return True
    columns = zip(table.header, *sample, strict=True)
    if any(column_key(name) in TEXT_NAMES and holds_texts(cells) for name, *cells in columns):
        return True
    if any(cell and cell == row[i] for row in sample for i, cell in enumerate(table.header)):
        return bool(keys & KNOWN_NAMES) and len(keys & KNOWN_NAMES) + ("" in keys) > 1
    if keys & {*KNOWN_NAMES, *map(column_key, flagged)}:
        return True
    return all(
        re.fullmatch(r"((?:[^\W\d]|#)[\w.()#:/-]*( [\w()#]+){0,2})?", n) for n in table.header
    )
