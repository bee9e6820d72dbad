"""What a clean test file adds: the model's true score, and what clean training would have scored.

Each half of the file trains a small model that the other half scores. Beside small models trained
on as many noisy labels, they show what the noise costs in this very domain.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import unmatched
from noiseperf.models.trials.runner import Runner
from noiseperf.quality.crossfit.folds import stopped_epochs
from noiseperf.sampling.intervals import IntervalEstimate, critical_value

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

SEED_SCATTER = np.sqrt(2)  # points between two trainings on the same labels
SMALL_SCATTER = 0.08  # of the ratio between the small models: test halves resemble each other
GROWN = 0.6  # a small model with less of the full one's score says nothing about it


class NormalEstimate(NamedTuple):
    """Points of F1 or accuracy, and their standard error."""

    value: float
    error: float

    def interval(self, confidence: float) -> IntervalEstimate:
        margin = float(critical_value(confidence, np.inf)) * self.error
        return IntervalEstimate(self.value, self.value - margin, self.value + margin)


def scored(marks: Floats, against: Floats | None = None) -> NormalEstimate:
    """The F1 of `unmatched`'s two rows; or its lead over other marks of the same items."""

    def linearised(wrong: Floats, spans: Floats) -> tuple[float, Floats]:
        total = spans.sum() or 1
        share = wrong.sum() / total
        return 100 * (1 - share), 100 * (wrong - share * spans) / total

    f1, residuals = linearised(*marks)
    other, other_residuals = (0, 0) if against is None else linearised(*against)
    return NormalEstimate(float(f1 - other), float(np.linalg.norm(residuals - other_residuals)))


@dataclass(frozen=True)
class CleanTest:
    """The scores of the model trained on all the noisy labels, and of the small ones."""

    f1: float
    small_clean: NormalEstimate | None = None
    small_clean_on_given: NormalEstimate | None = None  # scored against the noisy corpus's labels
    small_noisy: NormalEstimate | None = None

    def clean_f1(self, known: float | None, confidence: float) -> IntervalEstimate | None:
        """What the model would score if trained on clean labels; None where that cannot be told.

        The full model is taken to lose the same share of its score as the small ones do.
        """
        if known is not None:
            return NormalEstimate(known, SEED_SCATTER).interval(confidence)
        clean, noisy = self.small_clean, self.small_noisy
        if not (clean and noisy and 0 < GROWN * self.f1 <= min(clean.value, noisy.value)):
            return None
        doubt = np.hypot(SMALL_SCATTER, noisy.error / noisy.value)
        factors = np.exp(critical_value(confidence, np.inf) * doubt * np.array([0, -1, 1]))
        figures = (self.f1 * clean.value / noisy.value * factors).clip(self.f1, 100)
        return IntervalEstimate(*figures.tolist()) if figures.min() < 100 else None

    def lost(self, clean_f1: IntervalEstimate) -> IntervalEstimate:
        figures = clean_f1.value, clean_f1.low, clean_f1.high
        lost, low, high = (max(0.0, clean - self.f1) for clean in figures)
        return IntervalEstimate(lost, low, high)

    def label_noise(self, classes: float, confidence: float) -> IntervalEstimate | None:
        """For texts: a clean-trained model's agreement with labels falls in a line with noise.

        Errors on the texts that the model gets wrong too do not show, so this tends to be low.
        """
        clean, given = self.small_clean, self.small_clean_on_given
        if clean is None or given is None:
            return None
        slope = clean.value - (100 - clean.value) / (classes - 1)
        margin = critical_value(confidence, np.inf) * np.hypot(clean.error, given.error)
        if slope <= 3 * margin:
            return None
        falls = clean.value - given.value + np.array([0, -margin, margin])
        return IntervalEstimate(*(100 * falls / slope).clip(0, 100).tolist())


def measure_on_test(runner: Runner, seed: int, *, halves: bool) -> CleanTest:
    given, test = runner.corpus.train, runner.corpus.splits["test"]
    trainings = [(given, [test], seed)]
    if size := halves * min(len(test), len(given)) // 2:
        rng = np.random.default_rng(seed)
        clean, noisy = ([s.select(rows) for rows in _halves(s, size, rng)] for s in (test, given))
        for this, other in ((0, 1), (1, 0)):
            trainings.append((clean[this], [clean[other], given], seed + this))
            trainings.append((noisy[this], [clean[other]], seed + this))
    epochs = [*stopped_epochs(runner, [given], seed), *[runner.recipe.epochs] * 4]
    tasks = [
        partial(_marks, *each, length) for each, length in zip(trainings, epochs, strict=False)
    ]
    whole, *small = (each for result in runner.map(tasks) for each in result)
    pairs = zip(small[:3], small[3:], strict=True)
    return CleanTest(scored(whole).value, *(scored(np.hstack(pair)) for pair in pairs))


def _halves(split: Labels, size: int, rng: np.random.Generator) -> list[Indices]:
    """Sentences stay in their documents; texts are shuffled, for they may be sorted by class."""
    order = np.arange(len(split)) if split.task == "tagging" else rng.permutation(len(split))
    return [order[:size], order[len(order) // 2 :][:size]]


def _marks(
    train: Labels, tests: list[Labels], seed: int, epochs: int, learner: "Learner"
) -> list[Floats]:
    model = learner.with_epochs(epochs).train(train, seed=seed)
    return [np.array(unmatched(each, model.label(each))) for each in tests]
