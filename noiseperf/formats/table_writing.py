"""Rows of cells as CSV, TSV or xlsx."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from noiseperf.formats.tables import as_text_cell
from noiseperf.store.files import PathLike, write_text

if TYPE_CHECKING:
    import pandas as pd

TABLE_VERSION = 1
SEPARATOR_OF = {".csv": ",", ".tsv": "\t", ".xlsx": None}


def table_bytes(rows: Iterable[Sequence[str]], separator: str | None) -> bytes:
    """A workbook if there is no separator. No cell is one that a spreadsheet would run."""
    if separator is None:
        return _workbook(rows)
    lines = (separator.join(csv_cell(as_text_cell(c), separator) for c in row) for row in rows)
    return "".join(f"{line}\n" for line in lines).encode()


def csv_cell(text: str, separator: str, always_quoted: bool = False) -> str:
    """Most readers of TSV know no quoting, so it is kept for the cells that need it."""
    special = r'^"|[\t\r\n]' if separator == "\t" else rf'["\r\n{separator}]'
    quoted = always_quoted or re.search(special, text)
    return '"' + text.replace('"', '""') + '"' if quoted else text


def _workbook(rows: Iterable[Sequence[str]]) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                set_text(book.active.cell(number, column), text)
    return workbook_bytes(book)


def set_text(cell: Any, text: str) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", text)
    cell.data_type = "s"  # never a formula


def workbook_bytes(book: Any) -> bytes:
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def write_table(frame: "pd.DataFrame", path: PathLike, digits: int = 10) -> None:
    """A CSV file with a `format_version` column, and no cell that a spreadsheet would run."""
    table = frame.assign(format_version=TABLE_VERSION)
    if "format_version" not in frame:
        table = table[["format_version", *frame.columns]]
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(lambda x: as_text_cell(x) if isinstance(x, str) else x)
    write_text(path, table.to_csv(index=False, lineterminator="\n", float_format=f"%.{digits}g"))
