import csv
import gzip
import math

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noiseperf.errors import InputError
from noiseperf.formats import raw_file
from noiseperf.formats.tables import as_text_cell, parse_number, read_table

CLEAN = "noise,level,f1\nuni,0.1,80.5\nf12,0.25,7\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": "noise;level;f1\nuni;0,1;80,5\nf12;0,25;7\n",
    "quoted decimal commas": 'noise,level,f1\nuni,"0,1","80,5"\nf12,"0,25",7\n',
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": "Run 7, final\nExported;today\n\n" + CLEAN,
    "padded title": "Run 7,,\n,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": ",noise,level,f1,\n,,,,\n,uni,0.1,80.5,\n\n,f12,0.25,7,",
    "header case": " Noise , LEVEL,F1\nuni , 10%,80.5\nf12,2.5e-1,7\n",
}


def columns(table):
    noise, level, f1 = map(table.find, ("noise", "level", "f1"))
    return table.column(noise), table.numbers(level), table.numbers(f1)


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read_content


@pytest.mark.parametrize(
    "content", [*SAVED.values(), gzip.compress(CLEAN.encode())], ids=[*SAVED, "gzip"]
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert columns(read(content)) == (["uni", "f12"], [0.1, 0.25], [80.5, 7])


def test_a_workbook_with_a_cover_sheet_a_title_and_percentages(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Run 7"], [], ["Noise", "Level", "F1"], ["uni", 0.1, 80.5], ["f12", 0.25, 7.0]):
        sheet.append(row)
    sheet["B4"].number_format = "0%"
    book.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    assert columns(table) == (["uni", "f12"], [0.1, 0.25], [80.5, 7])
    assert table.lines == [4, 5]


def test_a_semicolon_inside_quotes_is_no_separator(read):
    assert read('noise,"gold:a; c"\n"a; c",7\n').rows == [["a; c", "7"]]


def test_a_matrix_keeps_its_empty_corner(read):
    assert read("My matrix\n,O,PER\nO,1,0\nPER,0.4,0.6\n").header == ["", "O", "PER"]


def test_expected_names_find_the_header_under_a_title_as_wide_as_the_table(read):
    assert read("Made,today\nlevel,f1\n0,80\n", expect=["f1"]).rows == [["0", "80"]]


def test_lines_count_breaks_inside_cells(read):
    assert read('text,n\n"two\nlines",1\n\nnext,2\n').lines == [2, 5]


def test_stray_quotes_in_a_tsv_swallow_no_rows(read):
    table = read('text\tn\n"Open\t1\nplain\t2\nclosed"\t3\n')
    assert table.column(0) == ['"Open', "plain", 'closed"']


def test_missing_numbers_are_nan_and_bad_ones_name_their_cell(read):
    table = read("level,f1\n0,\n1,NA\nsome,3\n")
    assert [math.isnan(value) for value in table.numbers(1)] == [True, True, False]
    with pytest.raises(InputError, match="line 4, column level: 'some' is not a number"):
        table.numbers(0)


@pytest.mark.parametrize("text", ["1,234.5", "1.2.3", "inf", "1e999", "1_0", "", "%"])
def test_what_is_not_plainly_a_number_is_refused(text):
    with pytest.raises(InputError):
        parse_number(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n,,\n", "is empty"),
        ("level,f1\n0.1,80\n0,2,70\n0.3,60\n", "line 3: 3 cells where line 1 has 2"),
        ('a,b\n1,2\n"open,3\n4,5\n', "line 3: unbalanced quotes"),
        ("a,b\ncafé,1\n".encode("latin-1"), "line 2: not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"PK\x03\x04 torn", "not a readable xlsx"),
    ],
)
def test_bad_tables_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_two_columns_of_one_name_are_not_guessed_between(read):
    with pytest.raises(InputError, match="two columns"):
        read("f1,F1\n1,2\n").find("f1")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking(read, monkeypatch, pack):
    monkeypatch.setattr(raw_file, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        read(pack(b"a,b\n" * 1000))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text("=+-@'\",;\t\n a1", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_guarded_text_is_no_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "guarded.csv"
    cells = [as_text_cell(text) for text in texts]
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "n"), *((cell, 1) for cell in cells)])
    assert all(cell[0] not in "=+-@" or cell[1:].isdigit() for cell in cells)
    assert read_table(path, expect=["text"]).column(0) == texts
