"""Audits that were not done, or not wholly, and files that come back in a poor state."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf


def knowing(topics):
    """Out-of-fold probabilities of a good model."""
    return 0.85 * pd.get_dummies(topics.truth(topics.table)).to_numpy() + 0.05


@pytest.mark.parametrize("done", [0, 5])
def test_an_audit_that_was_hardly_begun_concludes_nothing_until_it_is_confirmed(topics, done):
    topics.audit(size=100)
    topics.correct(rows=slice(done))
    result = topics.repair(probabilities=knowing(topics))
    assert (result.noise_before, result.high, result.changed_by_model) == (None, None, 0)
    assert "--reviewed 100" in result.to_dict()["unconfirmed"] and "%" not in str(result)
    assert topics.repair(probabilities=knowing(topics), reviewed=100).noise_before < 5

    topics.audit("second.csv", 20, after="audit.csv", probabilities=knowing(topics))
    topics.correct("second.csv")
    assert topics.repair(["audit.csv", "second.csv"], probabilities=knowing(topics)).left is None


def test_a_clean_corpus_needs_no_confirmation(topics):
    topics.save(topics.table.assign(label=topics.truth(topics.table)))
    topics.audit(size=100)
    assert topics.repair(probabilities=knowing(topics)).high < 3


@pytest.mark.parametrize("unread", [range(80, 120), range(40, 80)])
def test_a_stretch_that_was_accepted_unread_is_left_out(topics, unread):
    topics.audit(size=120)
    topics.correct(rows=~np.isin(np.arange(120), unread))
    result = topics.repair(reviewed_only=True)
    assert 60 < result.reviewed <= 80 and "seem unread" in str(result)
    assert result.noise_before == pytest.approx(100 / 3, abs=7)


def test_the_interval_allows_for_unsure_items_being_wrong(topics):
    topics.audit(size=120)
    given, table = pd.read_csv("audit.csv"), topics.correct()
    table.loc[(given["label"] != table["label"]) & (table.index % 4 > 0), "label"] = ""
    table.to_csv("audit.csv", index=False)
    result = topics.repair(reviewed_only=True)
    assert result.to_dict()["unsure"] == (table["label"] == "").sum()
    assert result.noise_after < 15 and result.high > 100 * np.mean(
        result.labels != topics.truth(topics.table)
    )


@pytest.mark.parametrize("columns", [["id", "text", "label"], ["text", "label"]])
def test_sorting_invents_no_corrections_among_copies(topics, columns):
    topics.save(
        topics.table.assign(text=topics.table["text"].where(topics.table.index > 99, "ok"))[columns]
    )
    topics.audit()
    pd.read_csv("audit.csv").sort_values(columns[::-1]).to_csv("audit.csv", index=False)
    assert topics.repair(reviewed_only=True).changed == 0


def test_parts_of_one_audit_make_the_whole(topics):
    topics.audit()
    table, whole = topics.correct(), topics.repair()
    for name, part in (("a.csv", table[:25]), ("b.csv", table[25:])):
        part.to_csv(name, index=False)
        Path(f"{name}.plan.json").write_bytes(Path("audit.csv.plan.json").read_bytes())
    parts = topics.repair(["b.csv", "a.csv"])
    assert (parts.labels, parts.noise_before) == (whole.labels, whole.noise_before)
    with pytest.raises(nf.InputError, match="give every part"):
        topics.repair("a.csv")
    with pytest.raises(nf.InputError, match="twice"):
        topics.repair(["audit.csv", "./audit.csv"])


@pytest.mark.parametrize("opened_as", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("saved_as", ["utf-8-sig", "cp1252"])
def test_an_audit_in_excels_own_encoding_is_read_beside_utf_8(topics, opened_as, saved_as):
    topics.save(topics.table.assign(text=topics.table["text"] + " café à Łódź"))
    topics.audit()
    assert Path("audit.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    topics.correct()
    whole, text = (
        topics.repair(reviewed_only=True),
        Path("audit.csv").read_bytes().decode(opened_as, "replace"),
    )
    Path("audit.csv").write_bytes(text.encode(saved_as, "replace"))
    assert topics.repair(reviewed_only=True).labels == whole.labels


def test_labels_that_an_encoding_spoilt_are_refused(topics):
    topics.save(topics.table.replace({"label": {"money": "économie"}}))
    topics.audit()
    Path("audit.csv").write_bytes(Path("audit.csv").read_text("utf-8-sig").encode("cp1252"))
    with pytest.raises(nf.InputError, match="CSV UTF-8"):
        topics.repair()


def test_a_workbook_comes_back_though_it_cannot_hold_every_text(topics):
    table = topics.table[:40].copy()
    table.loc[0, "text"] += " bell\x07ring"
    table.loc[1, "text"] += " and on" * 6000
    topics.save(table)
    topics.audit("audit.xlsx", 40)
    assert topics.repair("audit.xlsx", reviewed_only=True).reviewed == 40


def test_a_slip_of_the_finger_makes_no_new_class(topics):
    topics.audit()
    table = topics.correct()
    table.loc[table["label"].eq("sport").idxmax(), "label"] = "sprot"
    table.to_csv("audit.csv", index=False)
    with pytest.warns(nf.NoiseperfWarning, match="read as 'sport'"):
        assert topics.repair().labels == list(topics.truth(topics.table))


def test_a_part_of_an_audit_in_the_corpus_order_covers_only_that_part(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "fixtures" / "audit")
    rows = [row for _, row in json.loads(Path("audit.csv.plan.json").read_text())["ids"]]
    own = {"probabilities": "probabilities.csv", "reviewed_only": True}
    found = nf.repair("corpus.csv", audit="audit.csv", reviewed=7, **own).to_dict()
    assert (found["reviewed"], found["uncovered"]) == (7, 31 - rows[6])
