"""Putting stand-in labels into each container. Every function gives the file's new content."""

import io
import json
import re
from itertools import cycle
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.files import delimited, workbook
from noiseperf.formats.files.json_files import json_records
from noiseperf.formats.files.parquet import parquet_records
from noiseperf.formats.raw_file import lines_of
from noiseperf.formats.records.tables import KNOWN_NAMES, Cells
from noiseperf.formats.tables import Table, column_key, parse_table
from noiseperf.training.files.stand_ins import StandIns

FASTTEXT = "__label__"
NAME = re.compile(r"([^\W\d][\w.#:/-]*( [\w#]+){0,2})?")


def fill_json(content: bytes, stand_ins: StandIns) -> bytes:
    found = json_records(content, stand_ins.path)
    values = stand_ins.values(list(found.iterate()))
    return found.edit({index: {stand_ins.label: value} for index, value in values.items()}, "")


def fill_parquet(content: bytes, stand_ins: StandIns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    found = parquet_records(content, stand_ins.path)
    records = list(found.iterate())
    if not (values := stand_ins.values(records, found.class_names)):
        return content
    table, name, buffer = pq.read_table(io.BytesIO(content)), stand_ins.label, io.BytesIO()
    typed = bool(stand_ins.own or stand_ins.numbered)  # an empty column's type says nothing
    cells = [values.get(n, each.get(name) if typed else None) for n, each in enumerate(records)]
    column = pa.array(cells, table.schema.field(name).type if typed else None)
    if name in table.column_names:
        table = table.set_column(table.column_names.index(name), name, column)
    else:
        table = table.append_column(name, column)
    pq.write_table(table, buffer)
    return buffer.getvalue()


def fill_fasttext(content: bytes, stand_ins: StandIns) -> bytes:
    labels = cycle(re.findall(rf"{FASTTEXT}\S+", content.decode()))
    return "".join(
        line if line.isspace() or FASTTEXT in line else f"{next(labels)} {line}"
        for line in lines_of(content)
    ).encode()


def fill_table(content: bytes, stand_ins: StandIns) -> bytes:
    table = open_table(content, stand_ins)
    edited = workbook.with_cells if table.separator is None else delimited.with_cells
    cells = _new_cells(table, stand_ins)
    if cells and table.separator == " ":
        raise InputError(
            f"{table.path}: cannot tell its columns; part them by tabs or commas or, "
            "for plain text, name the file .txt"
        )
    return edited(content, table, cells)


def open_table(content: bytes, stand_ins: StandIns) -> Table:
    return parse_table(content, stand_ins.path, expect=header_names(stand_ins))


def header_names(stand_ins: StandIns) -> set[str]:
    """Those that mark a header. A class may be called `review` too."""
    flags = (stand_ins.reading.text_column, stand_ins.reading.label_column)
    flagged = {column_key(str(name)) for name in flags if name and not str(name).isdecimal()}
    return ({*KNOWN_NAMES, "id"} - set(map(column_key, stand_ins.model.labels))) | flagged


def _new_cells(table: Table, stand_ins: StandIns) -> Cells:
    headed = _has_header(table, stand_ins)
    names = [
        name if headed and name and name not in table.header[:index] else str(index + 1)
        for index, name in enumerate(table.header)
    ]
    rows, lines = [table.header, *table.rows][headed:], [table.header_line, *table.lines][headed:]
    values = stand_ins.values([dict(zip(names, row, strict=True)) for row in rows])
    cells = {lines[index]: _cell_text(value) for index, value in values.items()}
    if stand_ins.label in names:
        column = table.raw_columns[names.index(stand_ins.label)]
    else:
        stand_ins.label = stand_ins.label if headed else str(len(names) + 1)
        heading = {table.header_line: stand_ins.label} if headed else {}
        column, cells = table.raw_columns[-1] + 1, dict.fromkeys(lines, "") | heading | cells
    return {line: {column: text} for line, text in cells.items()}


def _has_header(table: Table, stand_ins: StandIns) -> bool:
    """A row with a known name, or one of short names that never recur."""
    if header_names(stand_ins).intersection(map(column_key, table.header)):
        return True
    recurs = any(a == b for row in table.rows for a, b in zip(table.header, row, strict=True))
    labelled = set(table.header) & set(stand_ins.model.labels)
    return all(map(NAME.fullmatch, table.header)) and not recurs and not labelled


def _cell_text(value: Any) -> str:
    spans = isinstance(value, list) and any(isinstance(each, list | dict) for each in value)
    return json.dumps(value, ensure_ascii=False) if spans else str(value)
