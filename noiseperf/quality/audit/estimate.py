"""The noise of a whole corpus from its reviewed sample, with Korn and Graubard's interval."""

from dataclasses import replace

import numpy as np

from noiseperf.corpus.items import Floats
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.metrics import unmatched
from noiseperf.noise.error_kinds import confusion, errors_by_class
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.audit.sampling import Frame
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.intervals import korn_graubard


def reviewed_noise(reviews: Reviews, issues: LabelIssues, confidence: float) -> NoiseEstimate:
    """Of the given labels of the rows that the reviews cover."""
    sample, rows = reviews.sample, np.flatnonzero(reviews.covered)
    if len(rows) < len(issues.given):
        values = issues.probabilities[issues.given.units_of(rows)]
        issues = LabelIssues(issues.given.select(rows), issues.suggested.select(rows), values)
        sample = Sample(np.searchsorted(rows, sample.rows), sample.weights)
    found = audited_noise(Frame(issues), sample, reviews.true, confidence)
    low, high = reviews.widened(found.low, found.high)
    return replace(found, low=low, high=high)


def audited_noise(frame: Frame, sample: Sample, true: Labels, confidence: float) -> NoiseEstimate:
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
    by_unit = weights.clip(0)[true.items.unit_rows]
    return NoiseEstimate(
        noise=100 * share,
        low=100 * low,
        high=100 * high,
        lower_bound=False,
        errors=errors_by_class(true, given, by_unit),
        joint=confusion(true, given, by_unit),
        row_noise=float(np.clip(100 * weights @ (errors > 0) / len(frame.given), 0, 100)),
    )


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
