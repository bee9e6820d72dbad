"""`train --audit`, with the true labels in the reviewer's place."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import noiseperf as nf
from noiseperf.formats.reading import read_file

MODEL = make_pipeline(CountVectorizer(), MultinomialNB())
OWN = {"model": MODEL, "jobs": 1}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """An annotator who mostly takes one topic for another; an audit of 100 texts; a clean test."""
    folder, sample = tmp_path_factory.mktemp("job"), nf.load_corpus("sample-topics")
    true = sample.train
    wrong = (true.classes == 0) & (np.arange(len(true)) % 5 > 0)
    corpus = nf.Corpus("noisy", true.relabel(true.classes + wrong), generated=True, unsplit=True)
    nf.audit(corpus, out=folder / "audit.jsonl", **OWN)
    rows = dict(zip(true.items.words(), range(len(true)), strict=True))
    drawn = read_file(folder / "audit.jsonl")
    untouched = nf.train(corpus, audit=drawn.path, **OWN)
    drawn.write(drawn.path, true.select(np.array([rows[x] for x in drawn.split.items.words()])))
    tested = replace(corpus, test=sample.test, clean=frozenset(["test"]), unsplit=False)
    return SimpleNamespace(corpus=corpus, audit=drawn.path, tested=tested, untouched=untouched)


def test_the_review_tells_what_a_clean_test_would(job):
    result = nf.train(job.corpus, audit=job.audit, **OWN)
    found, truth = result.to_dict(), nf.train(job.tested, audit=job.audit, **OWN).to_dict()
    assert (found["scored_on"], truth["scored_on"]) == ("reviews", "clean test")
    assert min(truth["gain_low"], found["gain_low"]) > 0
    for low, high in (("before_low", "before_high"), ("low", "high")):  # both are samples
        assert max(found[low], truth[low]) < min(found[high], truth[high])
        assert found[high] - found[low] < 20
    assert "Cross-validation chose the repaired corpus" in str(result)
    assert f"after the repair   {result.score:.1f} ({result.low:.1f} to" in str(result)


def test_a_model_that_learned_from_less_than_the_folds_did_is_said_to(job):
    train, dev = map(job.corpus.train.select, np.array_split(np.arange(len(job.corpus.train)), 2))
    result = nf.train(
        replace(job.corpus, train=train, dev=dev, unsplit=False), audit=job.audit, **OWN
    )
    assert "learned only from train, and so may do worse" in str(result)
    assert "learned from more" in str(nf.train(job.corpus, audit=job.audit, **OWN))


def test_the_saved_model_is_the_one_that_was_scored(job, tmp_path):
    result = nf.train(job.tested, audit=job.audit, out=tmp_path, epochs=2, jobs=1)
    test = job.tested.test
    assert result.score == nf.score(test, nf.load_model(tmp_path).predict(test.texts)).f1
    assert result.to_dict()["gain_low"] > 0


def test_the_reviews_choose_between_the_repairs_labels_and_its_probabilities(job):
    result = nf.train(job.tested, audit=job.audit, epochs=2, jobs=1)
    best, other = (each for each in result.tried if each.on == "reviewed")
    assert {best.name, other.name} == {"repaired labels", "soft targets"}
    assert best.score >= other.score > 75  # the given labels are a fifth wrong
    assert ("soft targets" in result.method) == (best.name == "soft targets")
    assert f"Reviewed items chose {best.name} (accuracy {best.score:.1f}, against" in str(result)


def test_the_model_before_the_repair_knows_the_test_files_new_words(tmp_path):
    """Where the reviews change no label, the two models are one."""
    signs = {"up": 1, "down": -1}
    rows = [(f"{label}{n}", label) for n in range(80) for label in signs]
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("".join(f"{x} {signs[y]} {n / 900} 1\n" for n, (x, y) in enumerate(rows)))
    known, new = (nf.Corpus.from_texts(*zip(*x, strict=True)).train for x in (rows[:99], rows[99:]))
    corpus = nf.Corpus("signs", known, test=new, clean=frozenset(["test"]))
    options = {"vectors": str(vectors), "epochs": 30, "jobs": 1}
    nf.audit(corpus, size=30, out=tmp_path / "audit.csv", **options)
    found = nf.train(corpus, audit=tmp_path / "audit.csv", reviewed=30, **options).to_dict()
    assert (found["before"], found["score"]) == (100, 100)


def test_an_audit_that_nobody_opened_gives_no_score(job):
    assert (job.untouched.score, job.untouched.to_dict()["changed"]) == (None, 0)
    assert "may not have been reviewed" in str(job.untouched)


def test_accuracy_on_a_clean_test_has_the_binomial_interval():
    corpus = replace(nf.load_corpus("sample-topics"), clean=frozenset(["test"]))
    result = nf.train(corpus, model=MODEL)
    exact = binomtest(result.counts.correct, len(corpus.test)).proportion_ci(0.9)
    assert (result.low, result.high) == pytest.approx(100 * np.array(exact), abs=0.05)


def test_the_noise_is_not_corrected_twice(job):
    with pytest.raises(nf.InputError, match="the repair has taken out"):
        nf.train(job.corpus, audit=job.audit, method="forward")


class Gullible(MultinomialNB):
    """It can learn from a hundred items, and from more it learns nothing."""

    def fit(self, features, labels):
        return super().fit(features * (len(labels) <= 100), labels)


@pytest.mark.parametrize("corpus", ["corpus", "tested"])
def test_the_reviewed_items_alone_are_trained_on_where_they_do_better(job, corpus):
    model = make_pipeline(CountVectorizer(), Gullible())
    result = nf.train(getattr(job, corpus), audit=job.audit, model=model, jobs=1)
    assert result.train_items == result.model[-1].class_count_.sum() == 100
    assert result.low > 50 > result.to_dict()["before_high"]
    assert "Cross-validation chose the reviewed items alone (accuracy" in str(result)
    assert f"from reviews alone {result.score:.1f} (" in str(result)
    assert "may do worse" not in str(result)


def test_a_model_that_cannot_train_on_the_reviews_alone_still_gets_the_repaired_corpus(job):
    model = make_pipeline(CountVectorizer(min_df=85), MultinomialNB())
    with pytest.warns(nf.NoiseperfWarning, match="the reviewed items alone were not tried"):
        result = nf.train(job.tested, audit=job.audit, model=model, jobs=1)
    assert (result.train_items, result.tried) == (1200, ())
