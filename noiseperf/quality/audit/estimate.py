"""The noise of a whole corpus from its reviewed sample, with Korn and Graubard's interval."""

import numpy as np

from noiseperf.corpus.arrays import Floats
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.metrics import unmatched
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.audit.sampling import Frame, frame_of
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.intervals import IntervalEstimate, korn_graubard


def reviewed_noise(reviews: Reviews, issues: LabelIssues, confidence: float) -> IntervalEstimate:
    """Of the given labels of the rows that the reviews cover."""
    found = audited_noise(*covered_frame(reviews, issues), reviews.true, confidence)
    return IntervalEstimate(found.value, *reviews.widened(found.low, found.high))


def covered_frame(reviews: Reviews, issues: LabelIssues) -> tuple[Frame, Sample]:
    """The rows that the reviews cover, and the sample as it lies among them."""
    sample, rows = reviews.sample, np.flatnonzero(reviews.covered)
    if len(rows) == len(issues.given):
        return frame_of(issues), sample
    return Frame(issues.select(rows)), Sample(np.searchsorted(rows, sample.rows), sample.weights)


def audited_noise(
    frame: Frame, sample: Sample, true: Labels, confidence: float
) -> IntervalEstimate:
    """`true` holds the corrected sentences, in the sample's order."""
    given, calibrated = frame.given.select(sample.rows), frame.calibrated(sample)
    weights, (errors, spans) = calibrated.weights, unmatched(true, given)
    total = max(float(weights @ spans), 1e-9)
    share = float(np.clip(weights @ errors / total, 0, 1))
    variance = calibrated.variance(errors - share * spans) / total**2
    low, high = share_interval(share, variance, sample.weights, spans, true, confidence)
    if (sample.weights < 1).any():  # a later round's items count for less, but their errors exist
        known = min(float(errors.sum()) / total, 1)
        share, low, high = (max(each, known) for each in (share, low, high))
    return IntervalEstimate(100 * share, 100 * low, 100 * high)


def share_interval(
    share: float,
    variance: float,
    weights: Floats,
    spans: Floats,
    true: Labels,
    confidence: float,
    caution: float = 0.5,
) -> tuple[float, float]:
    """A `caution` of a half gives Clopper and Pearson's limits, and none gives Jeffreys's."""
    most = _effective_items(weights, spans / 2, isinstance(true, SpanLabels), share)
    return korn_graubard(share, variance, most, len(true), confidence, caution)


def _effective_items(weights: Floats, counts: Floats, tagging: bool, share: float) -> float:
    """How many independent items the sample is worth at most; infinite for a whole corpus.

    With no error to judge by, the entities of a sentence are taken to go wrong together.
    """
    squares = counts if tagging and 0 < share < 1 else counts**2
    spread = (weights * (weights - 1).clip(0)) @ squares
    if np.allclose(weights, 1):
        return np.inf
    return float((weights @ counts) ** 2 / spread) if spread else 1e-3
