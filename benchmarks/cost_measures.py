"""What the cost scorecard trains on one label set: the truth, and each audit's tryouts. Cached."""

import json
from dataclasses import asdict
from functools import cache, cached_property

import numpy as np
from noiseperf.quality.audit.rounds import Round, Rounds

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.metrics import count
from noiseperf.models.trials.trial import Trial
from noiseperf.options import Options
from noiseperf.quality.audit.drawing import first_round, next_round
from noiseperf.quality.audit.left import Left, noise_left
from noiseperf.quality.correction.features import build_features
from noiseperf.quality.diagnosis.remedies import REVIEWS
from noiseperf.quality.diagnosis.tryouts import (
    Gain,
    Tryouts,
    plans_for,
    robust_trainer,
    set_exam,
    try_out,
)
from noiseperf.store.files import write_text

AUDIT_SIZE = 100
SEEDS = (0, 1)


class Measures:
    def __init__(self, labels, clean, work):
        self.labels, self.clean, self.work = labels, clean, work
        self.given, self.true, self.runner = labels.given, labels.true, clean.runner
        self.audited = cache(self._audited)

    def _cached(self, labels, name, measure):
        path = self.work / f"{labels.group}-{labels.name}-{name}.json"
        if not path.exists():
            write_text(path, json.dumps(measure()))
        return json.loads(path.read_text())

    def _score(self, split, seed, method="ce"):
        learner, test = self.runner.learner, self.labels.test
        made = Trial(None, seed=seed, method=method).method_for(learner, split)
        model = learner.train(split, seed=seed, method=None if method == "ce" else made)
        return count(test, model.label(test)).f1

    def scores(self, labels):
        """On the clean test split, for each seed."""
        return self._cached(labels, "f1", lambda: [self._score(labels.given, s) for s in SEEDS])

    def lost(self):
        return np.mean(self.scores(self.clean)) - np.mean(self.scores(self.labels))

    def gains(self):
        """What each remedy really wins. With no further data, the last doubling stands in."""
        now = np.mean(self.scores(self.labels))
        gains = {f"review_{size}": self.after_review(size) - now for size in REVIEWS}
        doubling = now - np.mean(self.halves())
        return gains | {"robust_trainer": self.with_trainer() - now, "double_data": doubling}

    def halves(self):
        """Of a model trained on either half of the corpus, with the same recipe."""
        rows = np.arange(len(self.given))
        tagging = isinstance(self.given, SpanLabels)
        side = rows * 24 // len(rows) % 2 if tagging else rows % 2
        halves = (self.given.select(rows[side == seed]) for seed in SEEDS)
        return self._cached(self.labels, "halves", lambda: list(map(self._score, halves, SEEDS)))

    def with_trainer(self):
        method = robust_trainer(self.given.task, self.runner.recipe)
        return self._cached(self.labels, method, lambda: self._score(self.given, 0, method))

    def after_review(self, size):
        """The first draw's audit, one more round to make up the size, and a repair."""

        def measure():
            rounds, correction = self.audited(0)
            if more := size - AUDIT_SIZE:
                drawn = next_round(self.labels.folds.issues, rounds, correction, more, 0)
                correction = self._with(drawn, rounds.each).correction(self._features)
            return self._score(correction.repaired, 0)

        return self._cached(self.labels, f"review-{size}", measure)

    @cached_property
    def _features(self):
        labelled = Corpus(self.labels.group, self.given)
        return build_features(labelled, self.labels.folds, Options(vectors=self.labels.vectors))

    def _with(self, drawn, earlier=()):
        done = np.ones(len(drawn.rows), bool)
        return Rounds(
            self.given, [*earlier, Round(drawn, done, self.true.select(drawn.rows), after=earlier)]
        )

    def _audited(self, draw):
        rounds = self._with(first_round(self.labels.folds.issues, AUDIT_SIZE, draw))
        return rounds, rounds.correction(self._features)

    def draw(self, draw, remedies):
        """What a diagnosis finds with no test file: its tryouts, and the noise left by review."""

        def measure():
            folds, (rounds, correction) = self.labels.folds, self.audited(draw)
            exam = set_exam(correction, folds.disagreement.groups, None, draw)
            plans = plans_for(correction, exam, self.runner.recipe)
            if not remedies:
                plans = {name: plans[name] for name in ("given", "repaired") if name in plans}
            tried = try_out(self.runner, plans, exam, draw)
            noise = rounds.noise(folds.issues, 0.9)
            sizes = REVIEWS if remedies else REVIEWS[:1]
            lefts = [
                noise_left(rounds, noise, correction, 0.9, size - AUDIT_SIZE) for size in sizes
            ]
            return asdict(tried), list(map(asdict, lefts))

        tried, lefts = self._cached(self.labels, f"draw-{draw}{'-remedies' * remedies}", measure)
        tried = {
            name: Gain(*each) if isinstance(each, list) else each for name, each in tried.items()
        }
        return Tryouts(**tried), [Left(**each) for each in lefts]
