"""Items with no label, tables with no text, and other columns."""

import json

import numpy as np
import pytest

import noiseperf as nf
from noiseperf.formats.loading import open_corpus
from noiseperf.formats.reading import column_of, read_file
from noiseperf.formats.tags import item_labels
from noiseperf.formats.writing import write_items
from noiseperf.options import Options

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.NoiseperfWarning")

CHOICE = {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": ["up"]}}
TASKS = [
    {"data": {"text": "so good"}, "annotations": [{"result": [CHOICE]}]},
    {"data": {"text": "so fine"}, "annotations": []},
]
# Two items each, of which the second has no label; and what it holds once it has the first's.
FILES = {
    "a.csv": ("text,label\nso good,up\nso fine,\n", "so fine,up"),
    "b.csv": ("text,label\nso good,up\nso fine,N/A\n", "so fine,up"),
    "a.jsonl": ('{"text": "so good", "label": 3}\n{"text": "so fine"}\n', 'fine", "label": 3}'),
    "a.conll": ("Ann B-PER\nran O\n\nBo _\nsat _\n", "Bo B-PER\nsat O"),
    "b.jsonl": (
        '{"tokens": ["Ann", "ran"], "tags": ["B-PER", "O"]}\n{"tokens": ["Bo", "sat"]}\n',
        '"sat"], "tags": ["B-PER", "O"]}',
    ),
    "c.csv": ("tokens,tags\nAnn ran,B-PER O\nBo sat,\n", "Bo sat,B-PER O"),
    "c.jsonl": (
        '{"text": "Ann ran", "label": [[0, 3, "PER"]], "confirmed": true}\n'
        '{"text": "Bo sat", "label": [], "confirmed": false}\n',
        '[[0, 2, "PER"]]',
    ),
    "d.csv": ("question,A,B,answer\nwhy so,it is,no way,B\nhow so,by air,by sea,\n", "by sea,B"),
    "a.json": (json.dumps(TASKS), 'fine"}, "annotations": [{"result": [{"from_name": "mood"'),
}


@pytest.mark.parametrize("name", FILES)
def test_an_item_with_no_label_is_left_out_or_kept_and_can_be_given_one(tmp_path, name):
    (path := tmp_path / name).write_text(FILES[name][0])
    out = tmp_path / f"out-{name}"
    assert len(read_file(path).split) == 1
    file = read_file(path, unlabelled=True)
    assert file.split.known.tolist() == [True, False]

    write_items(file.labels, out)
    assert read_file(out, unlabelled=True).split.known.tolist() == [True, False]
    file.write(out, file.split.blank())
    assert out.read_text() == path.read_text()
    file.write(out, file.split.put(np.array([1]), file.split.select(np.array([0]))))
    assert FILES[name][1] in out.read_text()
    first, second = item_labels(read_file(out).split)
    assert first == second


def test_a_table_needs_no_text_and_gives_its_other_columns(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,model,label\n7,m1,pass\n8,m2,\n9,m1,fail\n")
    given = open_corpus(path, Options(textless=True, unlabelled=True), cut=False).given
    assert (given.texts, given.known.tolist()) == (["7", "8", "9"], [True, False, True])
    assert column_of(given.items.select(np.array([2, 1])), "model") == ["m1", "m2"]
    with pytest.raises(nf.InputError, match="no column 'judge'; choose from id, model, label"):
        column_of(given.items, "judge")


@pytest.mark.parametrize(
    "text",
    [
        "# genre = news\nAnn B-PER\n\n# genre = chat\nso O\n",
        "sentence_id,word,tag,genre\n1,Ann,B-PER,news\n1,ran,O,news\n2,so,O,chat\n",
    ],
)
def test_sentences_have_other_columns_too(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert column_of(read_file(tmp_path / "a.txt").labels.items, "genre") == ["news", "chat"]


@pytest.mark.parametrize(
    "table",
    [
        "model,label\nm1,pass\nm2,fail\nm1,fail\nm2,pass\n",
        "asked,first,second,label\nwhy is it so,it just is,,a\n"
        "why is it so,it just is,no one knows,b\n"
        "how is it so,ask me later,it is not so,a\nwhy is it so,it just is,who can say,a\n",
    ],
)
def test_some_rows_of_a_judges_table_are_read_as_all_were(tmp_path, table):
    (tmp_path / "a.csv").write_text(table)
    file = read_file(tmp_path / "a.csv", textless=True)
    assert file.split.texts[3] in ("row 4", "why is it so ||| it just is ||| who can say")
    write_items(some := file.labels.select(np.array([3, 0])), tmp_path / "b.csv")
    assert (
        read_file(tmp_path / "b.csv", file.sister(Options(textless=True))).split.texts == some.texts
    )


def test_a_missing_prediction_is_wrong_and_a_missing_true_label_is_not_scored(file):
    gold = file("text,label\nt 1,a\nt 2,b\nt 3,\nt 4,b\nt 5,ok\n", "gold.csv")
    found = file("text,label\nt 1,a\nt 2,NO_LABEL\nt 3,a\nt 4,**b**\nt 5,OK\n", "found.csv")
    assert nf.score(gold, found).f1 == 75


def test_the_rows_that_nobody_reached_in_doccano_have_no_labels(file):
    rows = [
        {"text": "Ann ran", "label": [[0, 3, "PER"]] * (n < 20), "Comments": []} for n in range(30)
    ]
    assert len(read_file(file(rows)).split) == 20
