"""What a clean test file adds: the model's true score, and what clean training would have scored.

Each half of the file trains a small model that the other half scores. Beside small models trained
on as many noisy labels, they show what the noise costs in this very domain.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.metrics import Counts, count
from noiseperf.curves.formulas.bands import sampling_deviation
from noiseperf.models.trials.runner import Runner
from noiseperf.quality.diagnosis.costs import SPREAD, NoiseCurve
from noiseperf.sampling.intervals import critical_value

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

Interval = tuple[float, float, float]  # low, estimate, high

SEED_SCATTER = 1.0  # F1 points between two trainings
SMALL_SCATTER = 0.08  # of the ratio between the small models: test halves resemble each other
GROWN = 0.6  # a small model with less of the full one's score says nothing about it


@dataclass(frozen=True)
class CleanTest:
    """The model trained on all the noisy labels, and the small models of each half of the file."""

    noisy_trained: Counts
    small_clean: Counts | None = None
    small_clean_on_given: Counts | None = None  # scored against the noisy corpus's labels
    small_noisy: Counts | None = None

    @property
    def f1(self) -> float:
        return self.noisy_trained.f1

    def clean_f1(self, known: float | None, confidence: float) -> Interval | None:
        """What the model would score if trained on clean labels; None where that cannot be told.

        The full model is taken to lose the same share of its score as the small ones do.
        """
        quantile = float(critical_value(confidence, np.inf))
        if known is not None:
            margin = quantile * np.sqrt(2) * SEED_SCATTER
            return known - margin, known, known + margin
        clean, noisy = self.small_clean, self.small_noisy
        if clean is None or noisy is None or not 0 < GROWN * self.f1 <= min(clean.f1, noisy.f1):
            return None
        doubt = np.hypot(SMALL_SCATTER, _deviation(noisy) / noisy.f1)
        factors = clean.f1 / noisy.f1 * np.exp(quantile * doubt * np.array([-1, 0, 1]))
        low, middle, high = (self.f1 * factors).clip(self.f1, 100).tolist()
        return (low, middle, high) if low < 100 else None

    def lost(self, clean_f1: Interval) -> Interval:
        low, middle, high = (max(0.0, clean - self.f1) for clean in clean_f1)
        return low, middle, high

    def entity_noise(self, clean_f1: Interval, curve: NoiseCurve, confidence: float) -> Interval:
        """Where the curve, scaled to the clean F1, meets the score."""
        least, lost, most = (max(0.0, 1 - self.f1 / max(clean, 1e-9)) for clean in clean_f1)
        spread = critical_value(confidence, np.inf) * SPREAD
        misfit = lost * np.expm1([-spread, spread])
        low, high = (
            lost - np.hypot(lost - least, misfit[0]),
            lost + np.hypot(most - lost, misfit[1]),
        )
        return curve.noise_at(1 - low), curve.noise_at(1 - lost), curve.noise_at(1 - high)

    def label_noise(self, classes: float, confidence: float) -> Interval | None:
        """For texts: a clean-trained model's agreement with labels falls in a line with noise.

        Errors on the texts that the model gets wrong too do not show, so this tends to be low.
        """
        clean, given = self.small_clean, self.small_clean_on_given
        if clean is None or given is None:
            return None
        slope = clean.f1 - (100 - clean.f1) / (classes - 1)
        deviation = np.hypot(_deviation(clean), _deviation(given))
        margin = critical_value(confidence, np.inf) * deviation
        if slope <= 3 * margin:
            return None
        falls = clean.f1 - given.f1 + np.array([-margin, 0, margin])
        low, middle, high = (100 * falls / slope).clip(0, 100).tolist()
        return low, middle, high


def _deviation(counts: Counts) -> float:
    return float(sampling_deviation(np.array(counts.f1), max(counts.gold, 1)))


def measure_on_test(runner: Runner, seed: int, *, halves: bool) -> CleanTest:
    given, test = runner.corpus.train, runner.corpus.splits["test"]
    tasks = [partial(_scores, given, [test], seed)]
    size = min(len(test), len(given)) // 2
    if not (halves and size):
        return CleanTest(runner.map(tasks)[0][0])
    rng = np.random.default_rng(seed)
    clean, noisy = ([s.select(rows) for rows in _halves(s, size, rng)] for s in (test, given))
    for this, other in ((0, 1), (1, 0)):
        tasks.append(partial(_scores, clean[this], [clean[other], given], seed + this))
        tasks.append(partial(_scores, noisy[this], [clean[other]], seed + this))
    (whole,), clean_a, noisy_a, clean_b, noisy_b = runner.map(tasks)
    pairs = zip([*clean_a, *noisy_a], [*clean_b, *noisy_b], strict=True)
    return CleanTest(whole, *(_added(*pair) for pair in pairs))


def _halves(split: Labels, size: int, rng: np.random.Generator) -> list[Indices]:
    """Sentences stay in their documents; texts are shuffled, for they may be sorted by class."""
    order = np.arange(len(split)) if isinstance(split, SpanLabels) else rng.permutation(len(split))
    return [order[:size], order[len(order) // 2 :][:size]]


def _scores(train: Labels, scored: list[Labels], seed: int, learner: "Learner") -> list[Counts]:
    model = learner.train(train, seed=seed)
    return [count(split, model.label(split)) for split in scored]


def _added(a: Counts, b: Counts) -> Counts:
    return Counts(a.gold + b.gold, a.predicted + b.predicted, a.correct + b.correct)
