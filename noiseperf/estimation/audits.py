"""Which sentences to check by hand, and what the corrections say about all the others.

The model only makes the estimate sharper. Every sentence has a known chance of being picked, so
the estimate and its interval hold however poor the model is (Särndal, Swensson and Wretman's
generalised regression estimator, with Korn and Graubard's interval).
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from noiseperf.corpus.scoring import items, matches
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.estimation.error_kinds import confusion, errors_by_class
from noiseperf.estimation.noise_estimate import NoiseEstimate
from noiseperf.estimation.opinion import Floats, Opinion, rows_of
from noiseperf.noise.spans import BOUNDARY, MISSED

ROWS_PER_CLUE = 10  # more clues than this allows would fit the sample's accidents


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Indices  # ascending
    weights: Floats  # 1 / the chance of being picked


class Frame:
    """What is known of every sentence before any is checked."""

    def __init__(self, opinion: Opinion) -> None:
        self.given, labelled = opinion.given, opinion.given_items
        counts = opinion.by_row(labelled[:, 0])
        wrong = opinion.by_row(labelled[:, 0], 1 - opinion.chances(labelled))
        missed, cut = (
            opinion.by_row(opinion.suggested_items[opinion.suggested_fates == kind, 0])
            for kind in (MISSED, BOUNDARY)
        )
        # Errors vary as the root of the number of entities, and Neyman's rule samples by that.
        self.sizes = np.sqrt(counts + missed + 0.2)
        self.promise = (2 * wrong + missed + cut - 0.3 * counts) / self.sizes
        commonest = np.argsort(-np.bincount(labelled[:, 2]), kind="stable")[:4]
        by_class = [opinion.by_row(labelled[labelled[:, 2] == each, 0]) for each in commonest]
        clues = [self.sizes, wrong, counts, missed, cut, *by_class]
        self.clues = np.column_stack([clue for clue in clues if clue.any()])

    def draw(self, size: int, rng: np.random.Generator) -> Sample:
        """At even steps along the sentences in order of doubt, so every degree of it is met."""
        chances = inclusion_chances(self.sizes, size)
        order = np.lexsort([rng.random(len(chances)), self.promise.round(1)])
        steps = np.searchsorted(np.cumsum(chances[order]), np.arange(size) + rng.random())
        rows = np.sort(order[steps.clip(max=len(order) - 1)])
        return Sample(rows, 1 / chances[rows])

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
        return float(((self.weights * residuals) ** 2) @ (1 - 1 / self.sample.weights))

    def by_unit(self, split: Split) -> Floats:
        return self.weights.clip(0)[rows_of(split, np.arange(len(split.classes)))]


def inclusion_chances(sizes: Floats, count: int) -> Floats:
    """In proportion to size, but none above 1; they sum to `count`."""
    chances = count * sizes / sizes.sum()
    while (chances > 1).any():
        sure = chances >= 1
        rest = np.where(sure, 0, sizes)
        chances = np.where(sure, 1.0, (count - sure.sum()) * rest / (rest.sum() or 1))
    return chances


def audited_noise(frame: Frame, sample: Sample, true: Split, confidence: float) -> NoiseEstimate:
    """`true` holds the corrected sentences, in the sample's order."""
    given, calibrated = frame.given.select(sample.rows), frame.calibrated(sample)
    weights, (unmatched, spans) = calibrated.weights, _unmatched(true, given)
    total = max(float(weights @ spans), 1e-9)
    share = float(np.clip(weights @ unmatched / total, 0, 1))
    variance = calibrated.variance(unmatched - share * spans) / total**2
    most = _effective_items(sample.weights, spans / 2, isinstance(true, TaggedSplit), share)
    low, high = _interval(share, variance, most, len(true), confidence)
    by_unit = calibrated.by_unit(true)
    return NoiseEstimate(
        noise=100 * share,
        low=100 * low,
        high=100 * high,
        lower_bound=False,
        errors=errors_by_class(true, given, by_unit),
        joint=confusion(true, given, by_unit),
        row_noise=float(np.clip(100 * weights @ (unmatched > 0) / len(frame.given), 0, 100)),
    )


def _unmatched(true: Split, other: Split) -> tuple[Floats, Floats]:
    """For each row, the spans of either labelling that the other lacks, and all their spans.

    The ratio of their totals is 1 − F1.
    """
    wanted, found = items(true), items(other)
    gold, labelled, correct = (
        np.bincount(rows_of(true, rows[:, 0]), minlength=len(true)).astype(float)
        for rows in (wanted, found, matches(wanted, found))
    )
    return gold + labelled - 2 * correct, gold + labelled


def _effective_items(weights: Floats, counts: Floats, tagging: bool, share: float) -> float:
    """How many independent items the sample is worth at most; infinite for a whole corpus.

    With no error to judge by, the entities of a sentence are taken to go wrong together.
    """
    squares = counts if tagging and 0 < share < 1 else counts**2
    spread = (weights**2 * (1 - 1 / weights)) @ squares
    if np.allclose(weights, 1):
        return np.inf
    return float((weights @ counts) ** 2 / spread) if spread else 1e-3


def _interval(
    share: float, variance: float, most: float, rows: int, confidence: float
) -> tuple[float, float]:
    """A binomial interval, for the number of coin tosses that would have this variance.

    The variance of a handful of errors is too rough to trust, so then `most` caps that number.
    """
    if np.isinf(most):
        return share, share
    tail = (1 - confidence) / 2
    tosses = share * (1 - share) / variance if variance > 1e-12 and 0 < share < 1 else most
    if min(share, 1 - share) * most < 10:
        tosses = min(tosses, most)
    tosses *= (stats.norm.ppf(tail) / stats.t.ppf(tail, max(rows - 1, 1))) ** 2
    heads, tails = share * tosses, (1 - share) * tosses
    low = stats.beta.ppf(tail, heads, tails + 1) if heads else 0.0
    return float(low), float(stats.beta.isf(tail, heads + 1, tails) if tails else 1.0)
