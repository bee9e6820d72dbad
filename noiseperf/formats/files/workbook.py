"""xlsx workbooks. The first sheet that has a table is read."""

import io
import re
from functools import partial

from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.tables import Cells, table_records
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.table_writing import set_text, workbook_bytes
from noiseperf.formats.tables import Table, is_workbook
from noiseperf.options import Reading

RANK = 20
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")


def recognises(raw: RawFile) -> bool:
    return is_workbook(raw.stored)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    records = table_records(raw.stored, raw.path, reading, partial(with_cells, raw.stored))
    return read_records(records, reading)


def with_cells(content: bytes, table: Table, cells: Cells) -> bytes:
    """Other sheets, formats and the cells' types stay."""
    import openpyxl

    if not cells:
        return content
    book = openpyxl.load_workbook(io.BytesIO(content), rich_text=True)
    sheet = book[table.sheet]
    # openpyxl saves a formula without its result, and the table would then read as empty.
    if formulas := [cell for row in sheet.rows for cell in row if cell.data_type == "f"]:
        results = openpyxl.load_workbook(io.BytesIO(content), data_only=True)[table.sheet]
        for cell in formulas:
            if (result := results[cell.coordinate]).value is not None:
                cell.value, cell.data_type = result.value, result.data_type
    for line, changed in cells.items():
        for column, text in changed.items():
            cell = sheet.cell(line, column + 1)
            if cell.data_type == "b" and text in ("True", "False"):
                cell.value = text == "True"
            elif cell.data_type == "n" and WHOLE_NUMBER.fullmatch(text):
                cell.value = int(text)
            else:
                set_text(cell, text)
    return workbook_bytes(book)
