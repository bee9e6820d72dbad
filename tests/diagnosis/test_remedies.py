import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.quality.audit.left import Left
from noiseperf.quality.diagnosis.remedies import Outlook, Prices
from noiseperf.quality.diagnosis.tryouts import Gain, Tryouts

QUICK = {"vectors": "scratch", "epochs": 5, "batch_size": 64, "jobs": 1}


def outlook(repair=10, changed=20, trainer=2, removed=(0, 8), lost=None):
    tried = Tryouts(50, None, changed, Gain(repair, 1), Gain(1, 1), Gain(trainer, 1), "gce")
    lefts = {
        n: Left(40, 16, 12, 20, 0.9, n - 100, r) for n, r in zip((100, 300), removed, strict=True)
    }
    return Outlook(tried, lefts, Prices(left=1, spread=0.25, misfit=0.2), lost)


def gains(found):
    return {each.name: each.gain for each in found.remedies}


def test_the_cost_is_what_the_repair_wins_and_the_price_of_what_it_leaves():
    found = outlook()
    margin = 1.645 * np.hypot(1, 4)
    assert found.lost == pytest.approx((18 - margin, 18, 18 + np.hypot(margin, 20 - 8)), abs=0.01)
    assert gains(found) == {
        "review_100": 10,
        "robust_trainer": 2,
        "review_300": 14,
        "double_data": 0.6,
    }


def test_no_review_wins_more_than_a_cost_that_is_known():
    found = gains(outlook(lost=(5, 6, 7), removed=(0, 16)))
    assert (found["review_100"], found["review_300"]) == (6, 6)


@pytest.mark.parametrize(
    ("changes", "best"),
    [
        ({}, ["review_300"]),
        ({"trainer": 13}, ["robust_trainer", "review_300"]),
        ({"changed": 0.1, "trainer": 1}, []),
        ({"changed": 0.1, "trainer": 1.6}, []),
    ],
)
def test_the_best_remedy_is_one_a_tie_or_none(changes, best):
    assert [each.name for each in outlook(**changes).best] == best


def test_a_repair_that_learns_nothing_does_not_rule_a_cost_out():
    low, lost, high = outlook(changed=0).lost
    assert (low, lost) == (0, 0)
    assert high > 5


def audited(folder, wrong_subject, **options):
    """Texts on four subjects in two classes, and a perfect review of 100."""
    rng = np.random.default_rng(0)
    subjects = rng.integers(4, size=600)
    texts = [f"about subject{subject} {rng.bytes(8).hex()}" for subject in subjects]
    true = dict(zip(texts, np.where(subjects < 2, "a", "b"), strict=True))
    given = np.where(subjects == wrong_subject, "a", list(true.values()))
    corpus, audit = folder / "corpus.csv", folder / "audit.csv"
    pd.DataFrame({"text": texts, "label": given}).to_csv(corpus, index=False)
    nf.audit(corpus, out=audit, **QUICK)
    table = pd.read_csv(audit)
    table.assign(label=table["text"].map(true)).to_csv(audit, index=False)
    return nf.diagnose(corpus, audit=audit, **QUICK, **options)


def test_a_wrong_rule_costs_its_share_and_only_review_mends_it(tmp_path):
    found = audited(tmp_path, wrong_subject=2, out=tmp_path / "out")
    won = found.remedies.set_index("remedy")
    assert (found.f1_lost, won["gain"]["review_100"]) == pytest.approx((25, 25), abs=6)
    assert list(won.index[won["best"]]) == ["review_100", "review_300", "review_600"]
    assert "is a tie" in " ".join(found.verdict)
    assert len(found.to_dict()["remedies"]) == 5
    for shown in (str(found), found._repr_html_(), (tmp_path / "out/report.html").read_text()):
        assert "training with gce" in shown


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
def test_a_test_file_is_scored_by_the_tryouts_own_training(tmp_path):
    texts = [f"about subject{n % 4} number{n}" for n in range(40)]
    test, progress = tmp_path / "test.csv", []
    pd.DataFrame({"text": texts, "label": list("aabb") * 10}).to_csv(test, index=False)
    found = audited(tmp_path, 2, test=test, progress=lambda *counts: progress.append(counts))
    assert found.to_dict()["test_f1"] == pytest.approx(75)
    assert progress[-5:] == [(done, 4) for done in range(5)]


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
def test_clean_labels_cost_nothing_and_need_no_remedy(tmp_path):
    found = audited(tmp_path, wrong_subject=None)
    assert found.f1_lost == 0
    assert "No remedy is shown" in " ".join(found.verdict)


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
def test_multiple_choice_gets_remedies_too(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        ["o", *(f"the word is {rng.bytes(8).hex()} now" for _ in range(5)), str(n % 4)]
        for n in range(80)
    ]
    corpus, audit = tmp_path / "questions.tsv", tmp_path / "audit.tsv"
    corpus.write_text("".join("\t".join(line) + "\n" for line in lines))
    nf.audit(corpus, size=20, out=audit, **QUICK)
    found = nf.diagnose(corpus, audit=audit, reviewed=20, **QUICK)
    assert (nf.load_corpus(corpus).task, found.f1_lost) == ("choice", 0)
    assert {"review_20", "robust_trainer"} < set(found.remedies["remedy"])
