"""A workbook's copy differs only in its label cells, and a corpus's own cells are not guarded."""

import datetime
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.formats.files import format_of
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.reading import read_file
from noiseperf.formats.writing import write_items
from noiseperf.options import Reading

SHEET, DAY = "xl/worksheets/sheet2.xml", datetime.datetime(2020, 5, 6)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved_by_excel(path, change=lambda name, content: content):
    """With a result stored for each formula, as openpyxl cannot."""
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["=COUNTA(data!A:A)"])
    sheet = book.create_sheet("data")
    sheet.append(["text", "label", "length", "day"])
    for row, (text, label) in enumerate([("@so fine", "a&b"), ("so cold", "c"), ("so so", "c")], 2):
        sheet.append([text, label, f"=LEN(A{row})", DAY])
    sheet["B2"].font = openpyxl.styles.Font(bold=True)
    book.save(buffer)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members(buffer).items():
            archive.writestr(name, change(name, re.sub(rb"<v ?/>|<v></v>", b"<v>7</v>", content)))
        archive.writestr("xl/vbaProject.bin", b"macros")
    return path


def test_formulas_their_results_and_macros_survive(tmp_path):
    def with_macros(name, content):
        plain = b"openxmlformats-officedocument.spreadsheetml.sheet.main"
        return content.replace(plain, b"ms-excel.sheet.macroEnabled.main")

    read = read_file(path := saved_by_excel(tmp_path / "a.xlsm", with_macros))
    read.write(out := tmp_path / "b.xlsm", read.split.relabel(np.array([1, 0, 1])))
    old, new = members(path), members(out)
    assert list(old) == list(new)
    assert {name for name in old if old[name] != new[name]} <= {SHEET, "xl/workbook.xml"}
    cells = rb'<c r="B[23]".*?</c>'
    assert re.sub(cells, b"", old[SHEET]) == re.sub(cells, b"", new[SHEET])
    assert pd.read_excel(out, "data")[["label", "length"]].to_numpy().tolist()[:2] == [
        ["c", 7],
        ["a&b", 7],
    ]
    assert openpyxl.load_workbook(out)["data"]["B2"].font.bold
    with pytest.raises(nf.InputError, match=r"macros.*write \.xlsm"):
        read.write(tmp_path / "c.xlsx")


def test_a_label_may_replace_a_formula_that_was_filled_down(tmp_path):
    def filled_down(name, content):
        for row, formula in ((2, b' ref="B2:B4">LEFT(A2)</f>'), (3, b"/>"), (4, b"/>")):
            cell = b'<c r="B%d" t="str"><f t="shared" si="0"%s<v>%d</v></c>' % (
                row,
                formula,
                row % 2,
            )
            content = (
                re.sub(rb'<c r="B%d".*?</c>' % row, cell, content) if name == SHEET else content
            )
        return content

    read = read_file(saved_by_excel(tmp_path / "a.xlsx", filled_down))
    read.write(out := tmp_path / "b.xlsx", read.split.relabel(np.array([1, 1, 0])))
    found = [cell.value for cell in openpyxl.load_workbook(out)["data"]["B"]]
    assert found == ["label", "1", "=LEFT(A3)", "=LEFT(A4)"]
    assert read_file(out).split.classes.tolist() == [1, 1, 0]


def test_some_rows_keep_their_cells_and_take_a_new_column(tmp_path):
    raw = RawFile.open(saved_by_excel(tmp_path / "a.xlsx"))
    records = format_of(raw).records(raw, Reading())
    content = records.subset([2, 0], {0: {"label": "c", "votes": 3}}, ".xlsx", ["length"])
    rows = list(openpyxl.load_workbook(io.BytesIO(content)).active.values)
    assert rows[1:] == [("so so", "c", DAY, None), ("@so fine", "c", DAY, "3")]


@pytest.mark.parametrize("source", ["file", "frame", "corpus"])
def test_an_audit_is_guarded_and_a_copy_is_not(tmp_path, source):
    frame = pd.DataFrame({"text": ["=1+1", "@shop hi"], "label": ["a", "b"]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    data = {"file": tmp_path / "a.csv", "frame": frame}.get(
        source, nf.Corpus.from_texts(frame.text, frame.label)
    )
    read = read_file(data)
    read.write(tmp_path / "copy.csv", read.split.relabel(np.array([1, 1])))
    write_items(read.labels, tmp_path / "audit.csv")
    assert pd.read_csv(tmp_path / "copy.csv").text.tolist() == ["=1+1", "@shop hi"]
    assert pd.read_csv(tmp_path / "audit.csv").text.tolist() == ["'=1+1", "'@shop hi"]
