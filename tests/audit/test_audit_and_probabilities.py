"""Audits and the user's own probabilities, with nothing trained."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.corpus.labels import concatenate
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import from_tags
from noiseperf.quality.crossfit.probabilities import read_probabilities
from noiseperf.store.files import shipped

FIXTURE = Path(__file__).parents[1] / "fixtures" / "audit"
OWN = ("corpus.csv", "--probabilities", "probabilities.csv")


@pytest.fixture(autouse=True)
def in_a_copy_of_the_fixture(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURE, tmp_path / "work"))


def edit(name, change):
    Path(name).write_text(change(Path(name).read_text()))


def test_a_stored_audit_and_its_suspects_still_open(run):
    found = run("estimate-noise", *OWN, "--audit", "audit.csv", "--out", "out", "--json").json
    assert found["label_noise"] == pytest.approx(12.5)
    assert found["low"] < 12.5 < found["high"]
    assert (found["status"], found["f1_lost"]) == ("ok", None)
    assert found["evidence"] == ["corpus", "probabilities", "audit"]
    run("estimate-noise", *OWN, "--out", "out")  # an audit's own items are no suspects
    for name in ("suspects.csv", "sentences.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}"), pd.read_csv(name))


def test_an_audit_of_a_folder_from_drawing_to_verdict(run):
    Path("corpus").mkdir()
    sources = {"train": shipped("sample/test.conll"), "dev": shipped("sample/dev.conll")}
    for name, path in sources.items():
        nf.corrupt(path, noise="realistic", level=0.3, out=f"corpus/{name}.conll")
    true = concatenate([read_file(path).split for path in sources.values()])
    np.save("p.npy", 0.9 * np.eye(5)[true.classes] + 0.02)
    own = ("corpus", "--probabilities", "p.npy")
    assert run("audit", *own, "--size", 80, "--out", "a.conll", "--json").json["size"] == 80
    ids = json.loads(Path("a.conll.plan.json").read_text())["ids"]
    rows = np.array([row + (name == "dev") * (len(true) - 400) for name, row in ids])
    read_file("a.conll").write("a.conll", true.select(rows))
    found = run("estimate-noise", *own, "--audit", "a.conll", "--json").json
    assert found["entity_noise"] == pytest.approx(30, abs=3)
    assert found["low"] < 30 < found["high"]
    assert found["command"].endswith("--test=CLEAN_TEST_FILE")
    assert 0 < found["f1_lost_low"] < found["f1_lost"] < found["f1_lost_high"]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("audit.csv", lambda text: text[: text.rindex("\n", 0, -1)], "but 8 were drawn"),
        ("audit.csv", lambda text: text.replace("day", "week", 1), "line 2: expected the text"),
        ("corpus.csv", lambda text: text.replace("day", "week"), "was not drawn from"),
        ("audit.csv.plan.json", lambda text: text[:50], "cannot be read"),
        ("audit.csv.plan.json", lambda text: text.replace(": 1,", ": 9,"), "format version 9"),
        ("audit.csv.plan.json", lambda text: text.replace("4.0", "NaN"), "do not go together"),
        ("probabilities.csv", lambda text: text.replace("0.9", "90"), "line 2: the values sum"),
        ("probabilities.csv", lambda text: text.replace("0.9", "", 1), "line 2: a value is miss"),
        ("probabilities.csv", lambda text: text + "0.5,0.5\n", "give 32 rows"),
        ("probabilities.csv", lambda text: text.replace("sport", "p0"), "no column is named sport"),
        ("corpus.csv", lambda text: text[: text.index("\n", 300)], "too few to learn from"),
    ],
)
def test_bad_input_names_its_cause(run, name, change, cause):
    edit(name, change)
    result = run("estimate-noise", *OWN, "--audit", "audit.csv")
    assert result.status == 2
    assert cause in result.err.splitlines()[-1]


def test_a_missing_plan_is_named(run):
    Path("audit.csv.plan.json").unlink()
    assert "plan.json is missing" in run("estimate-noise", *OWN, "--audit", "audit.csv").err


def test_corrections_and_the_corpus_are_never_overwritten(run):
    before = [Path(name).read_bytes() for name in ("audit.csv", "corpus.csv")]
    assert "would be lost" in run("audit", *OWN, "--size", 8, "--out", "audit.csv").err
    assert "is an input" in run("audit", *OWN, "--size", 8, "--out", "corpus.csv").err
    Path("suspects.csv").unlink()
    shutil.copy("corpus.csv", "sentences.csv")
    assert "is an input" in run("estimate-noise", "sentences.csv", *OWN[1:], "--out", ".").err
    assert "all 32 texts" in run("audit", *OWN, "--size", 33, "--out", "new.csv").err
    assert before == [Path(name).read_bytes() for name in ("audit.csv", "corpus.csv")]


def test_an_untouched_audit_or_a_new_label_is_pointed_out(run):
    run("audit", *OWN, "--size", 8, "--out", "new.csv")
    assert "just as it was drawn" in run("estimate-noise", *OWN, "--audit", "new.csv").out
    edit("new.csv", lambda text: text.replace("weather", "climate", 1))
    result = run("estimate-noise", *OWN, "--audit", "new.csv", "--json")
    assert "typos: climate" in result.err
    assert result.json["matrix"]["climate"]["weather"] == 1


def test_an_array_keeps_its_columns_when_the_audit_adds_a_label():
    edit("audit.csv", lambda text: text.replace("weather", "climate", 1))
    values = pd.read_csv("probabilities.csv").to_numpy()
    with pytest.warns(nf.NoiseperfWarning):
        found = nf.diagnose("corpus.csv", probabilities=values, audit="audit.csv")
    assert list(found.suspects["suggested"]) == ["weather"] * 3


def test_a_class_that_is_never_predicted_is_not_estimable(run):
    edit("corpus.csv", lambda text: text.replace("day 0,sport", "day 0,rare"))
    table = pd.read_csv("probabilities.csv").assign(rare=0.0)
    table.to_csv("probabilities.csv", index=False)
    found = run("estimate-noise", *OWN, "--json").json
    assert "rare" in found["not_estimable"]
    assert {*found["classes"]["rare"].values(), *found["matrix"]["rare"].values()} == {None}


def test_tag_columns_are_added_up_in_any_order_and_case():
    given = from_tags([["Ann", "Lee", "ran"]], [["B-PER", "I-PER", "O"]])
    Path("p.csv").write_text("token;I-PER;o;B-PER\nAnn;0,1;0,2;0,7\nLee;1;0;0\nran;0;1;0\n")
    assert read_probabilities("p.csv", given) == pytest.approx(
        np.array([[0.2, 0.8], [0, 1], [1, 0]])
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("says", ["the given labels", "all O", "all entities", "nothing"])
def test_degenerate_probabilities_give_finite_results(says):
    Path("one-type.conll").write_text("we O\nmet O\nAnn B-PER\n\n" * 40)
    entity = {"the given labels": [0, 0, 1], "all O": [0] * 3, "all entities": [1] * 3}
    column = np.tile(entity.get(says, [0.5] * 3), 40)
    own = np.column_stack([1 - column, column])
    found = nf.diagnose("one-type.conll", probabilities=own, out="out")
    json.dumps(found.to_dict(), allow_nan=False)
    assert 0 <= found.low <= found.high <= 100
    assert found.low <= found.noise <= found.high or found.status == "cannot_tell"
    assert found.low == 0 or says == "all entities"


def test_the_users_text_stays_text(run):
    name = "my $(corpus).csv"
    for old, new in (("corpus.csv", name), ("probabilities.csv", "probabilities.csv")):
        text = Path(old).read_text().replace("weather", "<script>$x^$")
        Path(new).write_text(text.replace("rain and", "=1+1"))
    found = nf.diagnose(name, probabilities="probabilities.csv", out="out")
    assert shlex.split(found.command)[2] == name
    assert "'=1+1" in Path("out/suspects.csv").read_text()
    assert "<script>$" not in Path("out/report.html").read_text() + found._repr_html_()
