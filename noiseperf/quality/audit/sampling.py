"""Which sentences to check by hand, and what the corrections say about all the others.

The model only makes the estimate sharper. Every sentence has a known chance of being picked, so
the estimate and its interval hold however poor the model is (Särndal, Swensson and Wretman's
generalised regression estimator).
"""

from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.items import Floats, Indices
from noiseperf.corpus.labels import Labels
from noiseperf.noise.spans import BOUNDARY, MISSED
from noiseperf.quality.crossfit.issues import LabelIssues

ROWS_PER_CLUE = 10  # more clues than this allows would fit the sample's accidents


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Indices
    weights: Floats  # how many rows each stands for


class Frame:
    """What is known of every sentence before any is checked."""

    def __init__(self, issues: LabelIssues) -> None:
        self.given, labelled = issues.given, issues.given_spans
        counts = issues.by_row(labelled[:, 0])
        wrong = issues.by_row(labelled[:, 0], 1 - issues.chances(labelled))
        missed, cut = (
            issues.by_row(issues.suggested_spans[issues.suggested_fates == kind, 0])
            for kind in (MISSED, BOUNDARY)
        )
        # Errors vary as the root of the number of entities, and Neyman's rule samples by that.
        self.sizes = np.sqrt(counts + missed + 0.2)
        self.promise = (2 * wrong + missed + cut - 0.3 * counts) / self.sizes
        commonest = np.argsort(-np.bincount(labelled[:, 2]), kind="stable")[:4]
        by_class = [issues.by_row(labelled[labelled[:, 2] == each, 0]) for each in commonest]
        clues = [self.sizes, wrong, counts, missed, cut, *by_class]
        self.clues = np.column_stack([clue for clue in clues if clue.any()])

    def draw(self, size: int, rng: np.random.Generator, among: Indices | None = None) -> Sample:
        """At even steps along the sentences in order of doubt, so every degree of it is met."""
        among = np.arange(len(self.sizes)) if among is None else among
        chances = inclusion_chances(self.sizes[among], size)
        order = np.lexsort([rng.random(len(chances)), self.promise[among].round(1)])
        steps = np.searchsorted(np.cumsum(chances[order]), np.arange(size) + rng.random())
        rows = np.sort(order[steps.clip(max=len(order) - 1)])
        return Sample(among[rows], 1 / chances[rows])

    def calibrated(self, sample: Sample) -> "Calibrated":
        """Change the weights as little as will make them give the corpus's total of each clue."""
        clues = self.clues[:, : max(1, len(sample.rows) // ROWS_PER_CLUE)]
        known, trust = clues[sample.rows], sample.weights / self.sizes[sample.rows]
        solve = np.linalg.pinv((known.T * trust) @ known, 1e-10, hermitian=True) @ (known.T * trust)
        weights = sample.weights + (clues.sum(axis=0) - sample.weights @ known) @ solve
        return Calibrated(sample, weights, known, solve)


@dataclass(frozen=True, eq=False)
class Calibrated:
    sample: Sample
    weights: Floats
    clues: Floats  # (rows, clues)
    solve: Floats  # (clues, rows): from a value for each row to its regression on the clues

    def variance(self, values: Floats) -> float:
        """Of the weighted total, from leave-one-out residuals."""
        leverage = (self.clues * self.solve.T).sum(axis=1).clip(max=0.9)
        residuals = (values - self.clues @ (self.solve @ values)) / (1 - leverage)
        return float(((self.weights * residuals) ** 2) @ (1 - 1 / self.sample.weights.clip(1)))

    def by_unit(self, split: Labels) -> Floats:
        return self.weights.clip(0)[split.rows_of(np.arange(len(split.classes)))]


def inclusion_chances(sizes: Floats, count: int) -> Floats:
    """In proportion to size, but none above 1; they sum to `count`."""
    chances = count * sizes / sizes.sum()
    while (chances > 1).any():
        sure = chances >= 1
        rest = np.where(sure, 0, sizes)
        chances = np.where(sure, 1.0, (count - sure.sum()) * rest / (rest.sum() or 1))
    return chances
