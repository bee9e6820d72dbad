from dataclasses import replace

import numpy as np
import pytest

import noiseperf as nf
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.metrics import count
from noiseperf.formats.tags import from_tags
from noiseperf.models.learner import Learner
from noiseperf.models.methods.self_training import confident_spans, ranked, revise, trust
from noiseperf.models.recipes import choose_recipe
from noiseperf.models.trials.trial import Trial


@pytest.fixture(scope="module")
def caseless():
    corpus = nf.load_corpus("sample")
    lower = {
        name: split.on(Sentences([token.lower() for token in split.tokens], split.offsets))
        for name, split in corpus.splits.items()
    }
    corpus = replace(corpus, **lower)
    return Learner(corpus, choose_recipe(corpus), "cpu")


def trained(learner, name, given):
    method, test = Trial(None, method=name).method_for(learner, given), learner.corpus.test
    return count(test, learner.train(given, method=method).label(test)), method.record()


def test_missed_entities_are_won_back_with_no_capitals(caseless):
    true = caseless.corpus.train
    kept = np.random.default_rng(0).random(len(true.classes))[np.cumsum(true.begins)] < 0.4
    given = true.relabel(true.classes * kept)
    (plain, _), (taught, record) = (trained(caseless, m, given) for m in ("ce", "self-train"))
    assert taught.f1 > plain.f1 + 15
    assert 0 < record["filled_tokens"] < 1.3 * (true.classes != given.classes).sum()


def test_complete_labels_are_left_alone(caseless):
    true = caseless.corpus.train
    (plain, _), (taught, record) = (trained(caseless, m, true) for m in ("ce", "self-train"))
    assert record == {"filled_tokens": 0, "ignored_tokens": 0}
    assert taught == plain


def test_revision_is_the_share_of_entities_among_like_tokens_labelled_o():
    rng = np.random.default_rng(0)
    entity = rng.random(200_000) < 0.6
    labelled = entity & (rng.random(len(entity)) < 0.25)
    revised = revise(np.array([0.0, 1.0]), np.full(2, labelled.mean()), 0.25)
    assert revised == pytest.approx([entity[~labelled].mean(), 1], abs=0.01)


def test_gaps_earn_trust_and_a_hard_task_does_not():
    rng = np.random.default_rng(0)
    entity = (rng.random(50_000) < 0.15).astype(float)
    sharp, blurred = (entity + rng.normal(0, scatter, len(entity)) for scatter in (0.1, 0.8))
    assert trust(ranked(entity * (rng.random(len(entity)) < 0.5), sharp)) == 1
    assert trust(ranked(entity, sharp)) == 0
    assert trust(ranked(entity, blurred)) < 0.4


def test_labels_that_mark_much_of_the_text_earn_no_trust():
    rng = np.random.default_rng(0)
    marked = (rng.random(50_000) < 0.5).astype(float)
    scores = marked + rng.normal(0, 0.1, len(marked))
    assert trust(ranked(marked * (rng.random(len(marked)) < 0.6), scores)) == 0


def test_given_entities_stay_and_unclear_tokens_are_not_trained_on():
    given = from_tags([["ann", "met", "bo", "in", "york"]], [["B-PER", "O", "O", "O", "B-LOC"]])
    person = np.tile(np.array(given.labels[1:]) == "PER", (5, 1)).astype(float)
    split, used = confident_spans(given, np.array([1, 0.1, 0.9, 0.5, 1]), person)
    assert [split.labels[each] for each in split.classes] == ["PER", "O", "PER", "O", "LOC"]
    assert used.tolist() == [True, True, True, False, True]
