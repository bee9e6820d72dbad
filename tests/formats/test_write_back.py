"""A file that is written again differs in its changed labels, and in nothing else."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noiseperf.corpus.labels import text_split
from noiseperf.errors import InputError
from noiseperf.formats.files import delimited
from noiseperf.formats.reading import read_file
from noiseperf.formats.records.json_edits import edited_json
from noiseperf.formats.tables import parse_table
from noiseperf.formats.tags import from_tags, item_labels
from noiseperf.formats.writing import write_items

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")


def written(read, split=None):
    read.write(out := read.path.with_name("copy"), split)
    return out.read_bytes()


def retagged(read, *tags):
    return from_tags(read.split.sentences(), [row.split() for row in tags])


# Each file has @@ where a label stands: it, and what stands there before and after.
TEXT_FILES = {
    "CSV": (
        '\ufeffBatch 7\r\n\r\nid; text ;label\r\n1;"two\r\nlines"; @@ \r\n2;"b";no',
        "yes",
        "no",
    ),
    "all quoted": ('"text","label"\n"a, b","@@"\n"none",""\n"c","no"\n', "yes", "no"),
    "Excel's hint": ("sep=;\ntext;label\na b;@@\nc;no\n", "yes", "no"),
    "unquoted TSV": ('text\tlabel\n"open\t@@\nc\tno\n', "yes", "no"),
    "decimals": ("text,label\na,@@\nb,2.0\n", "1.0", "2.0"),
    "guarded": ("text,label\na,@@\nb,'-\n", "'+", "'-"),
    "unguarded": ("text,label\na,@@\nb,-\n", "+", "-"),
    "JSON Lines": (
        '{"text":"caf\\u00e9","p":1.50,"label":@@}\r\n\r\n{"text":"b","label":2}',
        "1",
        "2",
    ),
    "JSON": (
        '{"v": 1,\n\t"rows": [{"label": [@@], "text": "é"},\n {"label": ["b"], "text": "b"}]}',
        '"a"',
        '"b"',
    ),
    "booleans": ('{"text": "a", "label": @@}\n{"text": "b", "label": false}\n', "true", "false"),
    "fastText": ("\ufeffone  __label__@@\r\n\r\n__label__b two", "a", "b"),
}


@pytest.mark.parametrize(("text", "old", "new"), TEXT_FILES.values(), ids=TEXT_FILES)
def test_texts(file, text, old, new):
    read = read_file(file(text.replace("@@", old)))
    assert written(read) == text.replace("@@", old).encode()
    alike = read.split.relabel(np.full(2, read.split.classes[1]))
    assert written(read, alike) == text.replace("@@", new).encode()


# In each, Ann is a PER and becomes a LOC, and Rome stays a LOC however oddly it is written.
TAGGED_FILES = {
    "ill-formed": ("Ann B-@@\nin O\nRome I-LOC\n", "PER", "LOC"),
    "lower case": ("Ann  b-@@ \r\nin o\r\nRome b-LOC", "PER", "LOC"),
    "token rows": ("sent_id,word,tag\r\n7,Ann,B-@@\r\n,in,O\r\n,Rome,B-LOC\r\n", "PER", "LOC"),
    "lists": ('{"tokens":["Ann","in","Rome"],"tags":["B-@@" , "O","I-LOC"]}', "PER", "LOC"),
    "numpy": ("tokens,tags\n['Ann' 'in' 'Rome'],['B-@@' 'O' 'B-LOC']\n", "PER", "LOC"),
    "spans": (
        '{"text": "Ann in Rome", "spans": [{"start": 7, "end": 10, "label": "LOC", "p": 0.50}, '
        '{"start": 0, "end": 3, "label": "@@", "by": "kim"}, '
        '{"start": 4, "end": 6, "label": "PER", "answer": "reject"}]}\n',
        "PER",
        "LOC",
    ),
    "spans in a cell": (
        "text,label\nAnn in Rome,\"[(0, 3, '@@'), (7, 11, 'LOC')]\"\n",
        "PER",
        "LOC",
    ),
}


@pytest.mark.parametrize(("text", "old", "new"), TAGGED_FILES.values(), ids=TAGGED_FILES)
def test_sentences(file, text, old, new):
    read = read_file(file(text.replace("@@", old)))
    assert written(read) == text.replace("@@", old).encode()
    assert written(read, retagged(read, "B-LOC O B-LOC")) == text.replace("@@", new).encode()


@pytest.mark.parametrize(
    ("old", "wanted", "new"),
    [
        ("O I-X O B-X", "B-X B-X O B-X", "B-X B-X O B-X"),  # the old I-X would continue the first
        ("B-X M-X E-X O", "B-X I-X I-X I-X", "B-X M-X M-X E-X"),
        ("I-X B-X O I-X", "O B-X O B-X", "O I-X O I-X"),
    ],
)
def test_the_scheme_stays(file, old, wanted, new):
    read = read_file(file("".join(f"w {tag}\n" for tag in old.split())))
    assert written(read, retagged(read, wanted)).decode().split()[1::2] == new.split()


def test_new_spans_are_counted_as_the_old_and_hidden_ones_stay(file):
    spans = [[3, 15, "ORG"], [11, 15, "LOC"]]
    read = read_file(file([{"text": "😀 Bank of Rome hired Ann", "label": spans}]))
    copy = json.loads(written(read, retagged(read, "O B-ORG I-ORG I-ORG O B-PER")))
    assert copy["label"] == [*spans, [22, 25, "PER"]]
    assert json.loads(written(read, retagged(read, "O O O O O O")))["label"] == []


def region(name, start, end, label):
    value = {"start": start, "end": end, "labels": [label]}
    return {"id": name, "from_name": "ner", "to_name": "text", "type": "labels", "value": value}


def task(*annotations):
    return {"id": 41, "data": {"text": "Ann met Bo in Rome"}, "annotations": list(annotations)}


def test_label_studio_keeps_other_annotators_controls_and_ids(file):
    mood = {"from_name": "mood", "type": "choices", "value": {"choices": ["calm"]}}
    link = {"type": "relation", "from_id": "a", "to_id": "b"}
    first = {"result": [region("a", 0, 3, "PER"), mood, region("b", 8, 10, "PER"), link]}
    others = {"was_cancelled": True, "result": []}, {"result": [region("c", 0, 3, "LOC")]}
    read = read_file(file(json.dumps([task(others[0], first, others[1])], indent=2)))
    assert read.item_id(0) == "41"
    after = {"result": [region("a", 0, 3, "LOC"), mood, region("s14e18", 14, 18, "LOC")]}
    expected = json.dumps([task(others[0], after, others[1])], indent=2)
    assert written(read, retagged(read, "B-LOC O O O B-LOC")).decode() == expected

    read.write(out := read.path.with_name("audit"), rows=[0])
    assert json.loads(out.read_text()) == [task(first)]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([{}, {}, {}], "C"),
        ([{}, {}, {"was_cancelled": True}], "B"),
        ([{}, {"ground_truth": True}, {"ground_truth": False}], "B"),
        ([{"created_at": f"2025-01-0{day}T08:00:00Z"} for day in (3, 1, 2)], "A"),
    ],
)
def test_a_reviewers_annotation(file, marks, expected):
    pairs = zip("ABC", marks, strict=True)
    path = file([task(*({"result": [region("r", 0, 3, name)]} | mark for name, mark in pairs))])
    assert read_file(path).split.labels == ("O", "A")
    assert read_file(path, reviewed=True).split.labels == ("O", expected)


def test_a_workbook_keeps_its_sheets_formats_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in [["text", "label"], ["one", 1], ["two", 2]]:
        book.active.append(row)
    book.active["B2"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("notes")["A1"] = "=1+1"
    book.save(tmp_path / "in.xlsx")
    read = read_file(tmp_path / "in.xlsx")
    assert written(read) == read.path.read_bytes()
    copy = openpyxl.load_workbook(io.BytesIO(written(read, read.split.relabel(np.array([1, 1])))))
    cell = copy.active["B2"]
    assert (cell.value, cell.font.bold, copy["notes"]["A1"].value) == (2, True, "=1+1")


def test_parquet_keeps_its_schema_and_other_columns(tmp_path):
    when = pa.array([1, 2], pa.timestamp("ns"))
    table = pa.table({"text": ["a", "b"], "label": pa.array([0, 1], pa.int8()), "when": when})
    pq.write_table(table.replace_schema_metadata({"by": "kim"}), tmp_path / "in")
    read = read_file(tmp_path / "in")
    copy = pq.read_table(io.BytesIO(written(read, read.split.relabel(np.array([1, 1])))))
    assert copy.schema.equals(pq.read_schema(tmp_path / "in"), check_metadata=True)
    assert copy["label"].to_pylist() == [1, 1] and copy["when"].equals(table["when"])
    with pytest.raises(InputError, match="column label cannot hold"):
        written(read, text_split(["a", "b"], ["0", "other"], ""))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_an_encoding_is_named_never_guessed_and_kept(file, encoding):
    path = file("Zoë B-PER\nMálaga B-LOC\n".encode(encoding))
    with pytest.raises(InputError, match=r"line 1: not UTF-8 .* --encoding"):
        read_file(path)
    read = read_file(path, encoding=encoding)
    assert written(read, retagged(read, "O B-LOC")) == "Zoë O\nMálaga B-LOC\n".encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("ascii", "not ascii text"), ("utf9", "no encoding"), ("hex", "no enc")],
)
def test_a_wrong_encoding(file, encoding, message):
    with pytest.raises(InputError, match=f"{message}.* --encoding"):
        read_file(file("Zoë B-PER\n"), encoding=encoding)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("# newdoc id = d\n# sent_id = a-1\nAnn\tB-PER\n\nran\tO\n", ["a-1", None]),
        ("worker_id,tweetId,text,label\n7,007,a,x\n8,008,,x\n9,009,b,y\n", ["007", "009"]),
        ("doc_id,sentence_id,word,tag\nd,0,Ann,B-PER\nd,1,ran,O\n", ["d/0", "d/1"]),
        ([{"idx": n, "text": "a", "label": n} for n in (0, 1)], ["0", "1"]),
        ("text,label\na,x\nb,y\n", [None, None]),
    ],
)
def test_the_users_own_ids(file, content, ids):
    read = read_file(file(content))
    assert [read.item_id(row) for row in range(2)] == ids


VALUES = st.recursive(
    st.sampled_from([None, 2, -1.5, "", 'a",: ]', "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("a{b"), inner),
    max_leaves=8,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(VALUES, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_edited_json_holds_the_new_value(old, new, indent):
    assert json.loads(edited_json(json.dumps(old, indent=indent), old, new)) == new


def test_a_table_parted_by_spaces_takes_no_new_column():
    content = b"text label\na yes\n"
    with pytest.raises(InputError, match="cannot add a column"):
        delimited.with_cells(content, parse_table(content, Path("t.txt")), {2: {2: "no"}})


@pytest.mark.parametrize("indent", [None, 2])
def test_pandas_default_json_is_a_table_and_keeps_its_index(tmp_path, indent):
    cells = {"text": ["a fine film", "a dull one", "fine again"], "label": ["pos", "neg", "pos"]}
    frame = pd.DataFrame(cells, index=[7, 0, 3])
    frame.to_json(path := tmp_path / "frame.json", indent=indent)
    read = read_file(path)
    assert (list(read.split.texts), item_labels(read.split)) == tuple(cells.values())
    read.write(tmp_path / "copy.json", read.split.relabel(1 - read.split.classes))
    assert pd.read_json(tmp_path / "copy.json").equals(frame.assign(label=["neg", "pos", "neg"]))
    write_items(read.labels.select(np.array([2, 1])), tmp_path / "part.json")
    assert list(read_file(tmp_path / "part.json").split.texts) == ["fine again", "a dull one"]
    frame[["label"]].to_json(path)
    with pytest.raises(InputError, match="either order could be meant"):
        read_file(path, textless=True)
