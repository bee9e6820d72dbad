import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.store.files import shipped

BOTH = "--predictions", "mimic.csv", "--predictions", "good.csv"


def test_a_review_finds_the_better_system_where_the_given_labels_do_not(topics, run):
    found = run("evaluate", "test.csv", *BOTH, "--audit", topics.review(), "--json").json
    mimic, good = found["systems"]
    assert (mimic["name"], mimic["rank"], good["name"], good["rank"]) == (
        "mimic.csv",
        2,
        "good.csv",
        1,
    )
    assert mimic["given_score"] == pytest.approx(nf.score("test.csv", "mimic.csv").f1)
    assert mimic["given_score"] > good["given_score"] + 20
    for name, each in (("mimic", mimic), ("good", good), ("test", found["given_labels"])):
        assert each["low"] < each["score"] < each["high"] < each["low"] + 15
        assert each["score"] == pytest.approx(topics.scores[name], abs=6)
    (difference,) = found["differences"]
    assert difference["low"] < difference["difference"] < difference["high"] < 0
    assert difference["difference"] == pytest.approx(mimic["score"] - good["score"])
    assert sum(each["share"] for each in found["shares"]) == pytest.approx(100)
    assert (difference["first"], difference["better"]) == ("mimic.csv", "good.csv")
    assert (found["more_to_review"], found["reviewers"][0]["items"]) == (0, 100)
    said = run("evaluate", "test.csv", *BOTH, "--audit", "audit.csv").out
    assert "good.csv is the best." in said
    assert "though the given labels say the opposite" in said


def test_with_no_audit_it_gives_agreement_and_commands_that_lead_to_the_scores(topics, run):
    first = run("evaluate", "test.csv", *BOTH, "--fail-below", 50)
    assert first.status == 3
    assert "only agreement with the given labels" in first.out
    assert {x.score for x in nf.evaluate("test.csv", ["mimic.csv", "good.csv"]).systems} == {None}
    drawn = run(*shlex.split(first.out.splitlines()[-1])[1:])
    untouched = run(*shlex.split(drawn.out.splitlines()[-1])[1:], "--fail-below", 50)
    assert untouched.status == 3
    assert "may not have been reviewed" in untouched.out


def test_the_gate_has_the_statuses_of_fail_above(topics, run):
    command = "evaluate", "test.csv", "--predictions", "good.csv", "--audit", topics.review()
    score = run(*command, "--json").json["systems"][0]["score"]
    statuses = [run(*command, "--fail-below", x).status for x in (70, 99.5, score - 1, 0.8)]
    assert statuses == [0, 1, 3, 2]
    assert (
        nf.evaluate("test.csv", "good.csv", audit="audit.csv", fail_below=score - 1).more_to_review
        > 50
    )


def test_close_systems_tie_until_everything_is_reviewed(topics):
    close = topics.good["label"].copy()
    close[:20] = np.roll(close[:20], 1)
    close[20:70] = topics.true["label"][20:70]
    systems = {"good": "good.csv", "close": close, "same": topics.good}
    tied = nf.evaluate("test.csv", systems, audit=topics.review())
    assert [each.rank for each in tied.systems] == [1, 1, 1]
    assert 0 < tied.more_to_review <= 500
    assert "--after=audit.csv" in tied.command
    rounds = ["audit.csv", topics.review("rest.csv", after="audit.csv", size=500)]
    exact = nf.evaluate("test.csv", systems, audit=rounds)
    good = exact.systems[0]
    assert [good.low, good.score, good.high] == pytest.approx([topics.scores["good"]] * 3)
    assert sorted(each.rank for each in exact.systems) in ([1, 1, 3], [1, 2, 2])
    assert exact.more_to_review == 0


def test_a_judge_needs_no_text_and_its_failed_answers_stay(topics, run):
    table = topics.test.drop(columns="text").rename(columns={"label": "judge"})
    table.loc[(topics.true["label"] == "food") & (table.index % 2 == 0), "judge"] = None
    table.assign(other=topics.good["label"]).to_csv("judged.csv", index=False)
    options = {"by": "desk", "label_column": "judge"}
    audit = topics.review("a.csv", "judged.csv", "judge", predictions=None, size=200, **options)
    found = nf.evaluate("judged.csv", audit=audit, **options)
    assert (found.items, found.reviewed, found.unlabelled) == (
        600,
        200,
        table["judge"].isna().sum(),
    )
    assert len(found.shares) == 9
    for each in found.shares:
        truth = topics.true[
            topics.true["desk"].isin([each.group] if each.group else ["north", "south"])
        ]
        assert each.share == pytest.approx(100 * np.mean(truth["label"] == each.label), abs=9)
    assert found.shares[0].given_share < found.shares[0].low
    late = nf.evaluate("judged.csv", "other", audit=audit, **options)
    assert late.systems[0].score == pytest.approx(topics.scores["good"], abs=5)
    assert [(x.name, x.group) for x in late.breakdown] == [("other", "north"), ("other", "south")]


def test_an_audit_drawn_for_a_repair_serves_too(topics):
    prose = topics.test.assign(aside="and one more on it " + topics.test["id"], text=None)
    prose["story"] = (
        topics.test["text"] + " that goes on and on, far longer than the aside does" * 3
    )
    prose.drop(columns="text").to_csv("test.csv", index=False)  # read for a repair, its text is one
    topics.good[["id", "label"]].to_csv("good.csv", index=False)
    chances = np.eye(3)[pd.factorize(topics.mimic["label"], sort=True)[0]] * 0.7 + 0.1
    audit = topics.review(predictions=None, probabilities=chances, size=150)
    found = nf.evaluate("test.csv", "good.csv", audit=audit, metric="macro-f1", each_class=True)
    assert found.systems[0].score == pytest.approx(topics.scores["good"], abs=6)
    assert [each.label for each in found.breakdown] == ["food", "sport", "travel"]


def test_a_class_that_no_reviewed_item_bears_on_cannot_be_told(topics):
    drawn = pd.read_csv(topics.review())["id"]
    rare = topics.good["label"].mask(
        topics.good["id"] == min(set(topics.good["id"]) - set(drawn)), "golf"
    )
    with pytest.warns(nf.NoiseperfWarning, match="'golf', which the corpus never uses"):
        found = nf.evaluate("test.csv", [rare, "mimic.csv"], audit="audit.csv", metric="f1:golf")
    assert (found.systems[0].score, found.differences[0].difference) == (None, None)
    assert "cannot be told" in str(found)


def test_a_file_that_holds_the_corrections_is_scored_only_on_a_later_round(topics):
    drawn = pd.read_csv(topics.review()).set_index("id")["label"]
    mended = topics.test.assign(label=topics.test["id"].map(drawn).fillna(topics.test["label"]))
    with pytest.raises(nf.InputError, match="learned from the reviewed items"):
        nf.evaluate("test.csv", mended, audit="audit.csv")
    later = topics.review("later.csv", after="audit.csv", predictions=mended)
    found = nf.evaluate("test.csv", mended, audit=["audit.csv", later])
    assert (found.items, found.reviewed, found.unscored) == (500, 100, 100)
    assert found.systems[0].score == pytest.approx(topics.scores["test"], abs=10)
    with pytest.warns(nf.NoiseperfWarning, match="repeats all 100 answers"):
        assert nf.evaluate("test.csv", "true.csv", audit="audit.csv").systems[0].high > 99.9


def test_a_saved_model_is_a_system_but_not_on_what_it_was_trained_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shipped("sample/topics"), "topics")
    nf.train("topics/train.csv", out="model", vectors="scratch", epochs=1, jobs=1)
    nf.predict("model", "topics/test.csv", out="predicted.csv")
    saved, file = nf.evaluate("topics/test.csv", ["model", "predicted.csv"]).systems
    assert saved.given_score == file.given_score > 0
    assert nf.evaluate("topics", ["model", "predicted.csv"]).items == 400
    with pytest.raises(nf.InputError, match="was trained on all the items"):
        nf.evaluate("topics/train.csv", "model")


def test_the_page_the_plot_and_the_tables(topics):
    systems = {"<b>50%_x": "mimic.csv", "good": "good.csv"}
    options = {"audit": topics.review(), "by": "desk", "html": "report.html", "plot": "plot.svg"}
    found = nf.evaluate("test.csv", systems, **options)
    page = Path("report.html").read_text()
    assert "&lt;b&gt;50%_x" in page
    assert "<b>50" not in page
    assert "true (90% interval)" in Path("plot.svg").read_text()
    assert rf"good & {found.systems[1].score:.1f} &" in found.to_latex()
    assert r"50\%\_x" in found.to_latex()
    assert found.to_frame()["score"].tolist() == [each.score for each in found.systems]
    assert len(found.to_frame("shares")) == 9


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--metric", "auc"], "give accuracy, f1"),
        (["--metric", "f1:golf"], "no label 'golf'"),
        (["--ignore", "golf"], "no label 'golf'"),
        (["--by", "text"], "600 different values"),
        (["--by", "model"], "has no column 'model'"),
        (["--predictions", "absent.csv"], "absent.csv is no file"),
        ([*BOTH, "--predictions", "good.csv"], "twice"),
        ([*BOTH, "--html", "good.csv"], "must end in .html"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(topics, run, flags, said):
    found = run("evaluate", "test.csv", *flags)
    assert found.status == 2
    assert said in found.err


def test_drawing_and_scoring_load_no_torch(topics):
    script = f"""
import sys
import noiseperf as nf
nf.audit("test.csv", predictions="good.csv", after="{topics.review()}", out="next.csv")
assert nf.evaluate("test.csv", "good.csv", audit="audit.csv").reviewed == 100
assert not {{"torch", "sklearn", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("corrected", [0, 1])
def test_an_audit_that_was_hardly_begun_passes_no_gate(topics, run, corrected):
    nf.audit("test.csv", predictions="good.csv", out="audit.csv")
    drawn = pd.read_csv("audit.csv")
    drawn.loc[: corrected - 1, "label"] = "food" if drawn["label"][0] != "food" else "sport"
    drawn.to_csv("audit.csv", index=False)
    for corpus in (["test.csv"], ["good.csv", "--prefer-reviews"]):
        result = run("evaluate", *corpus, "--audit", "audit.csv", "--fail-below", 10)
        assert result.status == 3
        assert "may not have been reviewed" in result.out and "look wrong" not in result.out


def test_labels_made_afresh_after_an_aimed_draw_are_scored_as_they_stand(topics):
    topics.review(predictions="good.csv", size=150)
    found = nf.evaluate("good.csv", audit="audit.csv", prefer_reviews=True)
    score = found.systems[0]
    assert "already holds" not in str(found)
    assert score.score == pytest.approx(topics.scores["good"], abs=5)
    assert score.high - score.low < 10


def test_the_column_of_groups_is_not_taken_for_the_labels(topics):
    table = topics.test[["id", "desk", "label"]].rename(columns={"label": "verdict"})
    table.to_csv("judged.csv", index=False)
    topics.review(corpus="judged.csv", column="verdict", predictions=None, by="desk")
    score = nf.evaluate("judged.csv", by="desk", audit="audit.csv").systems[0]
    assert score.score == pytest.approx(topics.scores["test"], abs=10)


def test_an_audit_saved_as_utf_16_is_told_so(topics):
    pd.read_csv(topics.review()).to_csv("audit.csv", index=False, encoding="utf-16")
    with pytest.raises(nf.InputError, match="not UTF-8 text; save the file as UTF-8"):
        nf.evaluate("test.csv", audit="audit.csv")


@pytest.mark.filterwarnings("ignore:.*no label")
def test_a_label_that_was_blanked_after_its_review_does_not_overrule_it(topics):
    reviewed = pd.read_csv(topics.review())["id"][:10]
    before = nf.evaluate("test.csv", "good.csv", audit="audit.csv").systems[0]
    table = topics.test.assign(label=topics.test["label"].mask(topics.test["id"].isin(reviewed)))
    after = nf.evaluate(table, "good.csv", audit="audit.csv").systems[0]
    assert after.reviewed_score == pytest.approx(before.reviewed_score)


def test_reviews_of_numbered_rows_are_refused_once_the_rows_have_moved(topics):
    table = topics.test[["desk", "label"]]
    table.to_csv("judged.csv", index=False)
    nf.audit("judged.csv", by="desk", out="audit.csv")
    table[1:].to_csv("judged.csv", index=False)
    with pytest.raises(nf.InputError, match="If rows were moved or removed, restore them"):
        nf.evaluate("judged.csv", audit="audit.csv", reviewed=100)


@pytest.mark.filterwarnings("ignore:.*no label")
def test_filling_in_the_blanks_does_not_show_that_the_other_labels_were_read(topics):
    topics.test.assign(label=topics.test["label"][200:]).to_csv("judged.csv", index=False)
    nf.audit("judged.csv", by="desk", out="audit.csv")
    pd.read_csv("audit.csv").fillna("food").to_csv("audit.csv", index=False)
    assert nf.evaluate("judged.csv", audit="audit.csv", fail_below=55).gate == "cannot_tell"
    assert nf.evaluate("judged.csv", audit="audit.csv", reviewed=100).reviewed == 100
