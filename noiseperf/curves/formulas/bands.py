"""Where one new trial's score is expected at each level: what inversion reads backwards.

An interval is only as good as the band is at that very level, and a formula of five constants is
off by more than a seed's scatter along whole stretches of a flat. So the formula is the mean of a
Gaussian process, which takes up what the formula misses where the points show it, and doubts the
formula where they are few.
"""

from dataclasses import dataclass, replace

import numpy as np

from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.points import Origin
from noiseperf.curves.formulas.result import Fit
from noiseperf.sampling.intervals import critical_value

GRID = 1001
# Priors, which matter in small studies only: the scatter on a flat, in points, and the number of
# trials that this guess is worth; jitter / scatter; and the formula's misfit / scatter.
FLOOR, FLOOR_WEIGHT = 0.6, 2
JITTERS, JITTER_PRIOR = np.array([0.003, 0.008, 0.02, 0.05]), np.array([2, 3, 3, 2])
MISFITS, MISFIT_PRIOR = np.array([0.3, 1, 3, 9]), np.array([2, 3, 3, 1])
BUMPS = 14
SHIFT = 0.05
UNRESOLVED = (0.4, 0.95)
NEARBY, NEARBY_WEIGHT = 0.07, 3
# Entities share sentences and names, so they vary more than independent draws would; see
# benchmarks/score_sampling.py.
CLUSTERING = 1.8


@dataclass(frozen=True, eq=False)
class Band:
    """At each of `levels`, the expected score and the limits for a single trial."""

    origin: Origin
    levels: Floats
    mean: Floats
    low: Floats
    high: Floats

    def scaled(self, factor: float) -> "Band":
        mean, low, high = (factor * edge for edge in (self.mean, self.low, self.high))
        return replace(self, mean=mean, low=low, high=high)

    def widened(self, margin: Floats | float) -> "Band":
        """With another, independent source of error."""
        low = self.mean - np.hypot(self.mean - self.low, margin)
        return replace(self, low=low, high=self.mean + np.hypot(self.high - self.mean, margin))


def sampling_deviation(scores: Floats, size: float) -> Floats:
    """The standard error of F1 on `size` entities, with about as many predicted (delta method)."""
    share = (scores / 100).clip(0.5 / size, 1 - 0.5 / size)
    return 100 * np.sqrt(CLUSTERING * share * (1 - share) * (2 - share) / (2 * size))


def band_of(fit: Fit, confidence: float) -> Band:
    grid = np.linspace(*fit.reach, GRID)
    if fit.published:
        mean, margin = (
            fit.predict(grid),
            critical_value(confidence, np.inf) * fit.spread.scatter.floor,
        )
        return Band(fit.origin, grid, mean, mean - margin, mean + margin)
    mean, scatter, doubt = _posterior(fit, grid)
    quantile = critical_value(confidence, _freedom(len(fit.points), len(fit.constants)))
    margin, least = quantile * np.hypot(scatter, doubt), quantile * scatter
    ends = _gap_ends(grid, fit.points.levels)
    # A gap that holds most of the curve's fall does not show where in it the fall is.
    fall = np.ptp(np.interp(ends, grid, mean), axis=0) / max(np.ptp(mean), 20 * FLOOR)
    blur = np.ptp(ends, axis=0) * np.interp(fall, UNRESOLVED, (0, 0.5))
    nearby = np.interp(np.clip([grid - blur, grid + blur], *ends), grid, mean)
    low = np.minimum(mean - margin, nearby.min(axis=0) - least)
    high = np.maximum(mean + margin, nearby.max(axis=0) + least)
    # Yet however little is known inside a gap, the curve stays between its values at the ends.
    lowest = np.minimum(np.interp(ends, grid, mean - margin).min(axis=0), mean - least)
    highest = np.maximum(np.interp(ends, grid, mean + margin).max(axis=0), mean + least)
    low, high = np.maximum(low, lowest), np.minimum(high, highest)
    return Band(fit.origin, grid, mean, -_trimmed(grid, -mean, -low), _trimmed(grid, mean, high))


def _trimmed(grid: Floats, mean: Floats, high: Floats) -> Floats:
    """A cliff's scatter is a shift along the levels, so it lifts no trial above the cliff's top."""
    beside = np.interp([grid - SHIFT, grid + SHIFT], grid, high).max(axis=0)
    return np.minimum(high, np.maximum(beside, mean + np.median(high - mean)))


def _gap_ends(grid: Floats, levels: Floats) -> Floats:
    """(2, grid): the measured levels on either side."""
    knots = np.unique([grid[0], *levels, grid[-1]])
    right = np.searchsorted(knots, grid).clip(1, len(knots) - 1)
    return knots[np.array([right - 1, right])]


def _posterior(fit: Fit, grid: Floats) -> tuple[Floats, Floats, Floats]:
    """On the grid: the mean, a trial's scatter about it, and the doubt about the mean itself.

    Each pair of jitter and misfit is a conjugate linear model; they are averaged by evidence.
    """
    count = len(fit.points)
    levels = np.concatenate([fit.points.levels, grid])
    curve, jacobian = fit.shape.linearise(fit.constants, levels)
    slopes = fit.shape.slope(fit.constants, levels)
    along = np.interp(levels, grid, _arc_length(curve[count:]))
    bumps = np.exp(-(((along - np.linspace(0, 1, BUMPS)[:, None]) * (BUMPS - 1)) ** 2) / 2) / 1.33
    leeway = jacobian * np.maximum(np.abs(fit.constants), 10)[:, None] / FLOOR
    residuals = fit.points.scores - curve[:count]
    share = curve.clip(1, 99) / 100
    models, priors = [], np.outer(JITTER_PRIOR, MISFIT_PRIOR).ravel()
    for jitter in JITTERS:
        shape = np.sqrt(np.minimum(1, 6 * share * (1 - share)) + (jitter * slopes) ** 2)
        for misfit in MISFITS:
            models.append(_regress(np.vstack([leeway, misfit * bumps]), shape, residuals))
    evidence, shifts, scatters, doubts, surprises = map(np.array, zip(*models, strict=True))
    weights = priors * np.exp(evidence - evidence.max())
    weights /= weights.sum()
    shift = weights @ shifts
    local = _local_factor(along[:count], along[count:], weights @ surprises)
    doubt = weights @ (doubts + (shifts - shift) ** 2)
    mean = (curve[count:] + shift).clip(0, 100)
    return mean, np.sqrt(local * (weights @ scatters)), np.sqrt(local * doubt)


def _arc_length(curve: Floats) -> Floats:
    """A position from 0 to 1 that runs fast on the cliff, where the curve has finer detail."""
    steps = np.hypot(1 / len(curve), np.diff(curve, prepend=curve[0]) / max(np.ptp(curve), 10))
    return np.cumsum(steps) / steps.sum()


def _regress(features: Floats, shape: Floats, residuals: Floats) -> tuple:
    """Bayesian regression on (features, points then grid) with unit priors and noise of `shape`.

    Gives the log evidence; on the grid the mean and the variances of scatter and of the mean; and
    at each point the squared leave-one-out error over its variance.
    """
    count = len(residuals)
    known, target = features[:, :count] / shape[:count], residuals / shape[:count]
    root = np.linalg.cholesky(known @ known.T + np.eye(len(features)))
    whiten = np.linalg.inv(root)
    known, wanted = whiten @ known, whiten @ features[:, count:]
    projected = known @ target
    squares = FLOOR_WEIGHT * FLOOR**2 + target @ target - projected @ projected
    leverage = (known**2).sum(axis=0)
    variance = squares / _freedom(count, len(features) - BUMPS)
    evidence = -np.log(np.diag(root)).sum() - np.log(shape[:count]).sum()
    evidence -= (FLOOR_WEIGHT + count) / 2 * np.log(squares)
    surprises = (target - projected @ known) ** 2 / np.maximum(1 - leverage, 1e-3) / variance
    scatter, doubt = variance * shape[count:] ** 2, variance * (wanted**2).sum(axis=0)
    return evidence, projected @ wanted, scatter, doubt, surprises


def _freedom(points: int, constants: int) -> int:
    return FLOOR_WEIGHT + max(points - constants, 0)


def _local_factor(points: Floats, grid: Floats, surprises: Floats) -> Floats:
    """How much more, or less, the points near each place scatter than the model says."""
    closeness = np.exp(-(((grid[::10, None] - points) / NEARBY) ** 2) / 2)
    factor = (closeness @ surprises + NEARBY_WEIGHT) / (closeness.sum(axis=1) + NEARBY_WEIGHT)
    return np.interp(grid, grid[::10], factor)
