"""Records from tables, with a header or without, and with a text or a token in each row."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from noiseperf.corpus.corpus_file import LABEL_NAMES, TAG_NAMES, TEXT_NAMES, TOKEN_NAMES, Reading
from noiseperf.corpus.formats.column_format import (
    DOCUMENT_START,
    SENTENCE_NAME,
    choose_columns,
    holds_texts,
    tag_columns,
)
from noiseperf.corpus.formats.records import SAMPLED_RECORDS, Record, Records
from noiseperf.corpus.tags import is_tag
from noiseperf.errors import InputError
from noiseperf.io.tables import Table, as_text_cell, column_key, parse_table

KNOWN_NAMES = {*TEXT_NAMES, *LABEL_NAMES, *TOKEN_NAMES, *TAG_NAMES, "answer", "question"}
DOCUMENT_NAME = re.compile(r"(doc|document|article|tweet|post|review|text)_?(id|idx|no|num)")
SEPARATOR_OF = {".csv": ",", ".tsv": "\t", ".xlsx": None}


def table_records(content: bytes, path: Path, reading: Reading) -> Records:
    flagged = [str(name) for name in (reading.label_column, reading.text_column) if name]
    flagged = [name for name in flagged if not name.lstrip("-").isdecimal()]
    table = parse_table(content, path, expect=[*flagged, *KNOWN_NAMES])
    if table.title_lines and not _looks_titled(table):
        table = parse_table(content, path)  # a text or token such as "label" is no header
    if len(table.header) < 2:
        raise InputError(
            f"{table.path}, line {table.header_line}: found one column; "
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

    def dump(records: list[Record], whole: bool, suffix: str) -> bytes:
        cells = [[str(record.get(name, "")) for name in names] for record in records]
        separator = table.separator
        if separator is None or suffix == ".xlsx":
            separator = SEPARATOR_OF.get(suffix)
        if whole:
            rows = _edited(table, cells)
            # A copy of a text file keeps its cells; anything else may be headed for a spreadsheet.
            return _render(rows, separator, guarded=table.separator is None)
        return _render([table.header] * headed + cells, separator, guarded=True)

    skipped = [f"title on line {line} passed over" for line in table.title_lines]
    records = Records(
        path,
        {None: "xlsx", "\t": "TSV"}.get(table.separator, "CSV"),
        lambda: (dict(zip(names, row, strict=True)) for row in table.rows),
        table.lines,
        dump,
        remarks=skipped + ["no header"] * (not headed),
        headed=headed,
    )
    return _sentences(records, table, reading) if _has_token_rows(records, table) else records


def _looks_titled(table: Table) -> bool:
    """Whether the rows above the header are narrower than it."""
    above = (cells for line, cells in table.raw if line < table.header_line)
    return all(sum(map(bool, cells)) < len(table.header) for cells in above) or (
        len(KNOWN_NAMES.intersection(map(column_key, table.header))) > 1
    )


def _has_header(table: Table, flagged: list[str]) -> bool:
    """A header has a name that we know; or nothing that looks like data, or recurs below it."""
    keys = set(map(column_key, table.header))
    sample = table.rows[:SAMPLED_RECORDS]
    if any(is_tag(table.header[index]) for index in tag_columns(sample)):
        return False
    if any(cell and cell == row[i] for row in sample for i, cell in enumerate(table.header)):
        return bool(keys & KNOWN_NAMES) and len(keys & KNOWN_NAMES) + ("" in keys) > 1
    if keys & {*KNOWN_NAMES, *map(column_key, flagged)}:
        return True
    return all(re.fullmatch(r"([^\W\d][\w.()#:/-]*( [\w()#]+){0,2})?", n) for n in table.header)


def _edited(table: Table, rows: list[list[str]]) -> list[list[str]]:
    """The file's own rows, with the cells that differ from what was read."""
    raw = {line: list(cells) for line, cells in table.raw}
    for line, old, new in zip(table.lines, table.rows, rows, strict=True):
        for column, before, after in zip(table.raw_columns, old, new, strict=True):
            if before != after:
                raw[line][column] = after
    return list(raw.values())


def _render(rows: Iterable[Sequence[str]], separator: str | None, *, guarded: bool) -> bytes:
    if separator is None:
        return _workbook(rows)
    # Most readers of TSV know no quoting, so it is kept for the cells that need it.
    special = re.compile(r'^"|[\t\r\n]' if separator == "\t" else rf'["\r\n{separator}]')

    def written(cell: str) -> str:
        cell = as_text_cell(cell) if guarded else cell
        return '"' + cell.replace('"', '""') + '"' if special.search(cell) else cell

    return "".join(separator.join(map(written, row)) + "\n" for row in rows).encode()


def _workbook(rows: Iterable[Sequence[str]]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                cell = book.active.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
                cell.data_type = "s"  # never a formula
    book.save(buffer)
    return buffer.getvalue()


def _has_token_rows(records: Records, table: Table) -> bool:
    sample = table.rows[:SAMPLED_RECORDS]
    if not sample or any(cell.startswith("[") and len(cell) > 2 for cell in sample[0]):
        return False
    texts = records.named(TEXT_NAMES) or any(map(holds_texts, zip(*sample, strict=True)))
    if texts and not records.named(TOKEN_NAMES):
        return False
    found = tag_columns(sample)
    if not found:
        return bool(records.named(("token", "word"))) and bool(records.named(("tag", "ner_tag")))
    return any(
        2 * sum(bool(row[index]) and " " not in row[index] for row in sample) > len(sample)
        for index in range(len(table.header))
        if index not in found
    )


def _sentences(rows: Records, table: Table, reading: Reading) -> Records:
    """Gather one-token rows into records of tokens and tags."""
    names = rows.fields
    token, tag = choose_columns(table.rows[:SAMPLED_RECORDS], names, reading, rows.path)
    groups = _group(table, token, [column_key(name) for name in names])

    def sentence(group: list[int]) -> Record:
        cells = [table.rows[index] for index in group]
        tokens, tags = [row[token] for row in cells], [row[tag] for row in cells]
        return {"tokens": tokens, "tags": tags, "rows": cells}

    def retagged(record: Record) -> list[Record]:
        return [
            dict(zip(names, cells, strict=True)) | {names[tag]: new}
            for cells, new in zip(record["rows"], record["tags"], strict=True)
        ]

    def dump(records: list[Record], whole: bool, suffix: str) -> bytes:
        if not whole:
            parted = [row for record in records for row in (*retagged(record), {})]
            return rows.dump(parted, whole, suffix)
        flat = list(rows.iterate())
        for group, record in zip(groups, records, strict=True):
            flat[group[0] : group[-1] + 1] = retagged(record)
        return rows.dump(flat, whole, suffix)

    lines = [table.lines[group[0]] for group in groups]
    return replace(
        rows, iterate=lambda: map(sentence, groups), lines=lines, dump=dump, gathered=True
    )


def _group(table: Table, token: int, names: list[str]) -> list[list[int]]:
    """Sentences end where their id or their document's changes (a blank id goes on).

    Lacking ids of their own, they also end at empty rows.
    """
    own = [i for i, name in enumerate(names) if SENTENCE_NAME.fullmatch(name)][:1]
    documents = [i for i, name in enumerate(names) if DOCUMENT_NAME.fullmatch(name)]
    current = dict.fromkeys([*own, *documents], "")
    groups: list[list[int]] = [[]]
    for index, row in enumerate(table.rows):
        ends = not own and table.lines[index] > table.lines[index - 1] + 1
        for key, last in current.items():
            if row[key] not in ("", last):
                ends, current[key] = True, row[key]
        if ends or row[token] == DOCUMENT_START:
            groups.append([])
        if row[token] != DOCUMENT_START:
            groups[-1].append(index)
    return [group for group in groups if group]
