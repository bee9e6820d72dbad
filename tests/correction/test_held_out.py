"""Scores from a review alone, with models whose true scores are known."""

import numpy as np
import pytest

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Texts
from noiseperf.corpus.labels import ClassLabels
from noiseperf.corpus.metrics import entity_noise
from noiseperf.models.trials.runner import Runner
from noiseperf.options import Options
from noiseperf.quality.correction.features import build_features
from noiseperf.quality.correction.held_out import CrossValidation, scores_after_repair
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.sampling.draw import Sample

SIZE, RNG = 600, np.random.default_rng(0)
SUBJECTS = RNG.integers(4, size=SIZE)
TEXTS = Texts([f"subject{each} {RNG.bytes(12).hex()}" for each in SUBJECTS])
SAMPLE = Sample(np.arange(0, SIZE, 6), np.full(100, 6.0))


class BySubject:
    def fit(self, X, y):
        labels = {}
        for text, label in zip(X, y, strict=True):
            labels.setdefault(text.split()[0], []).append(label)
        self.usual = {word: max(sorted(each), key=each.count) for word, each in labels.items()}

    def predict(self, X):
        return [self.usual[text.split()[0]] for text in X]


def labelled(classes):
    return ClassLabels(("a", "b"), TEXTS, np.asarray(classes, np.int64))


def correction_of(given, true, **labellings):
    corpus = Corpus("subjects", given, labellings=labellings)
    folds = OutOfFold(given, 0.1 + 0.8 * np.eye(2)[given.classes])
    features = build_features(corpus, folds, Options(vectors="scratch"))
    return CorrectionModel(features, SAMPLE.rows, true.select(SAMPLE.rows))


def test_a_repair_that_mends_a_wrong_rule_wins_its_share():
    true, given = labelled(SUBJECTS > 1), labelled(SUBJECTS > 2)
    with Runner(Corpus("subjects", given), model=BySubject(), jobs=1) as runner:
        found = scores_after_repair(runner, correction_of(given, true), SAMPLE)
    wrong = entity_noise(true, given)
    figures = found.before.value, found.after.value, found.gain.value
    assert figures == pytest.approx((100 - wrong, 100, wrong), abs=2)


def test_what_a_fold_trains_on_does_not_depend_on_its_own_reviews():
    true, given = labelled(SUBJECTS > 1), labelled(SUBJECTS > 2)
    runner = Runner(Corpus("subjects", given), model=BySubject())
    first = CrossValidation(runner, correction_of(given, true), SAMPLE)
    flipped = labelled(true.classes ^ (first.folds == 0))
    second = CrossValidation(runner, correction_of(given, flipped), SAMPLE)
    assert not first.repaired.used[0, first.folds == 0].any()
    assert entity_noise(first.repaired.labels[0], second.repaired.labels[0]) == 0
    assert entity_noise(first.repaired.labels[1], second.repaired.labels[1]) > 0


def test_a_further_labelling_mends_errors_that_nothing_else_points_to():
    rng = np.random.default_rng(1)
    true = labelled(rng.integers(2, size=SIZE))
    given, at_random = labelled(true.classes ^ (rng.random(SIZE) < 0.3)), rng.integers(2, size=SIZE)
    half = true.with_spans(true.spans()[rng.random(SIZE) < 0.5])
    alone, useless, halved = (
        entity_noise(true, correction_of(given, true, **others).repaired)
        for others in ({}, {"other": labelled(at_random)}, {"other": half})
    )
    assert useless == pytest.approx(alone, abs=1)
    assert halved < alone - 4
