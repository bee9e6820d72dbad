"""What the cost scorecard trains on one label set: the truth, and each audit's tryouts. Cached."""

import json
from dataclasses import asdict, replace
from functools import cache, cached_property

import numpy as np

from benchmarks.repair import after_round, audited
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.metrics import count
from noiseperf.models.trials.trial import Trial
from noiseperf.quality.audit.left import Left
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
            found = self.audited(0)
            if more := size - AUDIT_SIZE:
                found = after_round(found, more, self.true)
            return self._score(found.repaired, 0)

        return self._cached(self.labels, f"review-{size}", measure)

    @cached_property
    def _unreviewed(self):
        return audited(self.labels)

    def _audited(self, draw):
        return after_round(replace(self._unreviewed, seed=draw), AUDIT_SIZE, self.true)

    def draw(self, draw, remedies):
        """What a diagnosis finds with no test file: its tryouts, and the noise left by review."""

        def measure():
            folds, found = self.labels.folds, self.audited(draw)
            correction = found.correction
            exam = set_exam(correction, folds.disagreement.groups, None, draw)
            plans = plans_for(correction, exam, self.runner.recipe)
            if not remedies:
                plans = {name: plans[name] for name in ("given", "repaired") if name in plans}
            tried = try_out(self.runner, plans, exam, draw)
            sizes = REVIEWS if remedies else REVIEWS[:1]
            lefts = [found.left(size - AUDIT_SIZE) for size in sizes]
            return asdict(tried), list(map(asdict, lefts))

        tried, lefts = self._cached(self.labels, f"draw-{draw}{'-remedies' * remedies}", measure)
        tried = {
            name: Gain(*each) if isinstance(each, list) else each for name, each in tried.items()
        }
        return Tryouts(**tried), [Left(**each) for each in lefts]
