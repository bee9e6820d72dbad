"""Audits that go out for another tool, and come back in the shape of that tool's export."""

import json
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

import noiseperf as nf

SIZE = 40
QUICK = {"vectors": "scratch", "jobs": 1}


def sentences(path):
    """Every name is given as PER, and is truly a LOC. The tokens are not those of a tokeniser."""
    rows = (f"St.\tB-PER\nIves-{n}\tI-PER\n🙂\tO\nisn't\tO\nRome\tB-LOC\n\n" for n in range(SIZE))
    path.write_text("".join(rows), "utf-8")
    return {"probabilities": np.full((5 * SIZE, 3), 1 / 3)}


def texts(path):
    rows = (f"café number {n};{n % 2};x\n" for n in range(SIZE))
    path.write_text("".join(["said;verdict;label\n", *rows]), "cp1252")
    flags = {"label_column": "verdict", "text_column": "said", "label_names": "PER,LOC"}
    return {"probabilities": np.full((SIZE, 2), 1 / 2), "encoding": "cp1252", **flags}


def questions(path):
    rows = ({"question": f"Why {n}?", "choices": ["so", "no"], "label": n % 2} for n in range(SIZE))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return {"probabilities": np.full((SIZE, 2), 1 / 2)}


def corrected(value):
    return json.loads(json.dumps(value).replace('"PER"', '"LOC"').replace('["0"]', '["1"]'))


def label_studio(path):
    tasks = json.loads(path.read_bytes())
    configuration = ElementTree.parse(f"{path}.config.xml").getroot()
    offered = {each.get("value") for each in configuration.iterfind("*[@name='label']/*")}
    assert offered in ({"PER", "LOC"}, {"0", "1"})
    for number, task in enumerate(tasks):
        annotation = {"completed_by": 1, "result": corrected(task["predictions"][0]["result"])}
        task |= {"id": 700 + number, "annotations": [annotation], "predictions": [number]}
    path.write_text(json.dumps(tasks))


def doccano(path):
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    exported = ({"id": n, **corrected(row), "Comments": []} for n, row in enumerate(rows))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in exported))


def xlsx(path):
    book = openpyxl.load_workbook(path)
    for *_, cell in book.active.iter_rows(min_row=2):
        cell.value = {"0": "1"}.get(str(cell.value), str(cell.value).replace("PER", "LOC"))
    book.save(path)


@pytest.mark.filterwarnings("ignore::noiseperf.NoiseperfWarning")
@pytest.mark.parametrize(
    ("tool", "suffix"), [(label_studio, ".json"), (doccano, ".jsonl"), (xlsx, ".xlsx")]
)
@pytest.mark.parametrize(
    ("corpus", "true"),
    [(sentences, ["B-LOC", "I-LOC", "O", "O", "B-LOC"]), (texts, "LOC"), (questions, "1")],
)
def test_every_correction_comes_back(tmp_path, corpus, true, tool, suffix):
    source, audit = tmp_path / "corpus.txt", tmp_path / f"audit{suffix}"
    options = corpus(source) | QUICK
    nf.audit(source, size=SIZE, format=tool.__name__.replace("_", "-"), out=audit, **options)
    tool(audit)
    repair = nf.repair(source, audit=audit, reviewed_only=True, **options)
    assert repair.labels == [true] * SIZE


def test_a_team_gets_a_file_and_a_configuration_each(tmp_path):
    options = sentences(tmp_path / "corpus.txt") | QUICK
    options |= {"size": 20, "format": "label-studio", "reviewers": "a,b"}
    nf.audit(tmp_path / "corpus.txt", out=tmp_path / "team", **options)
    written = {path.name for path in (tmp_path / "team").glob("a.*")}
    assert written == {"a.json", "a.json.plan.json", "a.json.config.xml"}


def test_a_wrong_tool_or_suffix_is_refused_before_the_corpus_is_read(tmp_path):
    with pytest.raises(nf.InputError, match="give one of label-studio, doccano, xlsx"):
        nf.audit("absent", format="prodigy", out=tmp_path / "a.jsonl")
    with pytest.raises(nf.InputError, match=r"must end in \.json"):
        nf.audit("absent", format="label-studio", out=tmp_path / "a.csv")


@pytest.mark.filterwarnings("ignore::noiseperf.NoiseperfWarning")
@pytest.mark.parametrize("corpus", [sentences, texts])
def test_tasks_that_never_went_to_label_studio_correct_nothing(tmp_path, corpus):
    source, audit = tmp_path / "corpus.txt", tmp_path / "audit.json"
    options = corpus(source) | QUICK
    nf.audit(source, size=SIZE, format="label-studio", out=audit, **options)
    assert not len(nf.repair(source, audit=audit, reviewed_only=True, **options).changes)

    audit.write_text(json.dumps([x | {"predictions": [1]} for x in json.loads(audit.read_bytes())]))
    with pytest.raises(nf.InputError, match="no task is annotated"):
        nf.repair(source, audit=audit, reviewed_only=True, **options)


@pytest.mark.parametrize(
    ("tool", "suffix"), [(label_studio, ".json"), (doccano, ".jsonl"), (xlsx, ".xlsx")]
)
def test_the_audit_of_a_table_with_no_text_comes_back(tmp_path, tool, suffix):
    source, audit = tmp_path / "judged.csv", tmp_path / f"audit{suffix}"
    source.write_text("id,model,label\n" + "".join(f"{n},a,{n % 2}\n" for n in range(SIZE)))
    nf.audit(source, by="model", size=SIZE, format=tool.__name__.replace("_", "-"), out=audit)
    tool(audit)
    assert nf.evaluate(source, audit=audit).systems[0].score == pytest.approx(50)
