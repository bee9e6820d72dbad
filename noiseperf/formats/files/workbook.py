"""xlsx workbooks. The first sheet that has a table is read.

A copy is made by editing that sheet's XML, since openpyxl would save the workbook without its
formulas' results, its macros and much else.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape, unescape

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.tables import Cells, table_records
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.table_writing import NOT_XML
from noiseperf.formats.tables import Table, is_workbook
from noiseperf.options import Reading

RANK = 20
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")
BOOK, TYPES, RELATIONS = "xl/workbook.xml", "[Content_Types].xml", "xl/_rels/workbook.xml.rels"
PLAIN_BOOK = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
MACRO_BOOK = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"
ELEMENT = r"<(?P<ns>\w+:|){0}\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</(?P=ns){0}>)"
ROW, CELL, FORMULA = (re.compile(ELEMENT.format(name), re.DOTALL) for name in ("row", "c", "f"))

Members = dict[str, bytes]


def recognises(raw: RawFile) -> bool:
    return is_workbook(raw.stored)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    return read_records(records(raw, reading), reading)


def records(raw: RawFile, reading: Reading) -> Records:
    """Excel opens a workbook only if its suffix says rightly whether it may have macros."""
    table = table_records(raw, reading, partial(with_cells, raw.stored))

    def edit(patches: Patches, suffix: str) -> bytes:
        if suffix == ".xlsx" and MACRO_BOOK in _members(raw.stored)[TYPES]:
            raise InputError(f"{raw.path} may have macros, which .xlsx cannot hold; write .xlsm")
        return _for_suffix(table.edit(patches, suffix), suffix)

    def dump(rows: list[Record], suffix: str) -> bytes:
        return _for_suffix(table.dump(rows, suffix), suffix)

    return replace(table, edit=edit, dump=dump)


def _for_suffix(content: bytes, suffix: str) -> bytes:
    if suffix != ".xlsm" or PLAIN_BOOK not in (members := _members(content))[TYPES]:
        return content
    return _zipped(members | {TYPES: members[TYPES].replace(PLAIN_BOOK, MACRO_BOOK)})


def with_cells(content: bytes, table: Table, cells: Cells) -> bytes:
    """All else stays. Excel is asked to work the formulas out again, as some may count labels."""
    if not cells:
        return content
    members = _members(content)
    name = _sheet_member(members, table.sheets[0])
    old = members[name].decode()
    new = _with_rows(old, cells)
    if len(CELL.findall(new)) > len(CELL.findall(old)):  # the stated size may be too small now
        new = re.sub(r"<(\w+:)?dimension\b[^>]*/>", "", new)
    if len(FORMULA.findall(new)) < len(FORMULA.findall(old)):  # Excel rebuilds its list of them
        members.pop("xl/calcChain.xml", None)
        for each in (TYPES, RELATIONS):
            members[each] = re.sub(rb"<[^>]*calcChain\.xml[^>]*/>", b"", members[each])
    members[name] = new.encode()
    if any(re.search(rb"<(\w+:)?f[ >]", members[x]) for x in members if "worksheets/" in x):
        book = re.sub(rb' fullCalcOnLoad="\w+"', b"", members[BOOK])
        members[BOOK] = re.sub(rb"<(\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', book)
    return _zipped(members)


def _members(content: bytes) -> Members:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(members: Members) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _sheet_member(members: Members, title: str) -> str:
    sheets = fromstring(members[BOOK]).findall(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == title)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    target = next(x.attrib["Target"] for x in fromstring(members[RELATIONS]) if x.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", target))[1:]


def _attribute(element: re.Match[str] | None, name: str) -> str:
    found = element and re.search(rf"""\s{name}=["']([^"']*)""", element["attributes"])
    return found[1] if found else ""


def _with_rows(sheet: str, cells: Cells) -> str:
    """A row or cell that does not state its place follows the one before it."""
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    line, shared = 0, _SharedFormulas()

    def edited(row: re.Match[str]) -> str:
        nonlocal line
        line = int(_attribute(row, "r") or line + 1)
        if line not in cells and not shared.lost:
            return row[0]
        old, column, ns = {}, -1, row["ns"]
        for cell in CELL.finditer(row["body"] or ""):
            place = _attribute(cell, "r")
            old[column := coordinate_to_tuple(place)[1] - 1 if place else column + 1] = cell
        new, written = cells.get(line, {}), []
        for column in sorted({*old, *new}):
            place = f"{get_column_letter(column + 1)}{line}"
            if column in new:
                shared.lose(old.get(column), place)
                written.append(_cell(old.get(column), new[column], place, ns))
            else:
                written.append(shared.kept(old[column], place))
        attributes = re.sub(r' spans="[^"]*"', "", row["attributes"])
        return f"<{ns}row{attributes}>{''.join(written)}</{ns}row>"

    return ROW.sub(edited, sheet)


def _cell(old: re.Match[str] | None, text: str, place: str, ns: str) -> str:
    """It keeps its style, and its type where the new text is of that type."""
    kind, style = _attribute(old, "t") or "n", _attribute(old, "s")
    start = f'<{ns}c r="{place}"' + f' s="{style}"' * bool(style)
    if kind == "b" and text in ("True", "False"):
        return f'{start} t="b"><{ns}v>{int(text == "True")}</{ns}v></{ns}c>'
    if kind == "n" and WHOLE_NUMBER.fullmatch(text):
        return f"{start}><{ns}v>{text}</{ns}v></{ns}c>"
    held = f'<{ns}t xml:space="preserve">{escape(NOT_XML.sub(" ", text))}</{ns}t>'
    return f'{start} t="inlineStr"><{ns}is>{held}</{ns}is></{ns}c>' if text else f"{start}/>"


class _SharedFormulas:
    """A formula that was filled down is stored once, in its first cell, which a label may take."""

    def __init__(self) -> None:
        self.lost: dict[str, tuple[str, str]] = {}  # by its number: the formula, and its cell

    def lose(self, cell: re.Match[str] | None, place: str) -> None:
        formula = FORMULA.search(cell[0]) if cell else None
        if formula and formula["body"] and _attribute(formula, "t") == "shared":
            self.lost[_attribute(formula, "si")] = unescape(formula["body"]), place

    def kept(self, cell: re.Match[str], place: str) -> str:
        from openpyxl.formula.translate import Translator

        formula = FORMULA.search(cell[0])
        if not formula or not (lost := self.lost.get(_attribute(formula, "si"))):
            return cell[0]
        own = escape(Translator(f"={lost[0]}", lost[1]).translate_formula(place)[1:])
        return cell[0].replace(formula[0], f"<{cell['ns']}f>{own}</{cell['ns']}f>")
