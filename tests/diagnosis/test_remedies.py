import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import noiseperf as nf
from noiseperf.models.backbone import Backbone
from noiseperf.quality.diagnosis.remedies import rest_lost

QUICK = {"model": make_pipeline(CountVectorizer(min_df=3), MultinomialNB()), "jobs": 1}


@pytest.mark.parametrize(("score", "agreement"), [(64, 80), (80, 64), (72, 71.1)])
def test_the_clean_score_follows_however_much_of_the_noise_is_learned(score, agreement):
    """A model that would score 80 has labels with a fifth wrong: all learned, none, or half."""
    learned = agreement / score
    lost = rest_lost(score, learned, noise=20)
    assert score + lost == pytest.approx(80 if learned <= 1 else np.sqrt(64 * 80), abs=0.01)


@pytest.fixture(autouse=True)
def no_encoder(monkeypatch):
    monkeypatch.setattr(Backbone, "encoder", None)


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


def test_a_wrong_rule_costs_its_share_and_only_reviews_mend_it(tmp_path):
    found = audited(tmp_path, wrong_subject=2, out=tmp_path / "out")
    won = found.remedies.set_index("remedy")
    assert (found.f1_lost, won["gain"]["review_100"]) == pytest.approx((25, 25), abs=6)
    assert set(won.index[won["best"]]) == {
        "review_100",
        "reviewed_only",
        "review_300",
        "review_600",
    }
    assert "is a tie" in " ".join(found.verdict)
    assert len(found.to_dict()["remedies"]) == 6
    assert found.to_dict()["clean_f1"] is None
    for shown in (str(found), found._repr_html_(), (tmp_path / "out/report.html").read_text()):
        assert "training with prune" in shown


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
def test_a_test_file_gives_the_scores_and_the_gains(tmp_path):
    texts = [f"about subject{n % 4} number{n}" for n in range(40)]
    test = tmp_path / "test.csv"
    pd.DataFrame({"text": texts, "label": list("aabb") * 10}).to_csv(test, index=False)
    found = audited(tmp_path, 2, test=test)
    assert found.to_dict()["test_f1"] == pytest.approx(75)
    assert (found.f1_lost, found.to_dict()["clean_f1"]) == pytest.approx((25, 100), abs=1)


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
    quick = {"vectors": "scratch", "epochs": 1, "jobs": 1}
    nf.audit(corpus, size=20, out=audit, **quick)
    found = nf.diagnose(corpus, audit=audit, reviewed=20, **quick)
    assert (nf.load_corpus(corpus).task, found.f1_lost) == ("choice", 0)
    assert {"review_20", "robust_trainer"} <= set(found.remedies["remedy"])
