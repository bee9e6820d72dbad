"""Which levels to train next, given the scores so far."""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.formulas.expressions import Floats
from noiseperf.formulas.fitting import fit

GRID = np.arange(101) / 100
FIRST_LEVELS = (0.01, 0.25, 0.42, 0.58, 0.75, 0.95)
LEVELS_A_ROUND = 2
MAX_LEVELS = 12
# In F1 points, as the root mean square over the levels.
PINNED_DOWN = 0.3


def next_levels(levels: Sequence[float], scores: Sequence[float]) -> list[float]:
    """The next round's levels, or none once the curve is pinned down. Give points in run order."""
    tried = list(dict.fromkeys(levels))
    if not tried:
        return list(FIRST_LEVELS)
    if len(tried) >= MAX_LEVELS:
        return []
    points = tuple(zip(levels, scores, strict=True))
    curve = _fitted(points)
    if len(tried) > len(FIRST_LEVELS) + LEVELS_A_ROUND:
        earlier = tuple(point for point in points if point[0] in tried[:-LEVELS_A_ROUND])
        if np.sqrt(np.mean((curve - _fitted(earlier)) ** 2)) < PINNED_DOWN:
            return []
    return _fill_gaps(curve, tried)


@lru_cache  # each round asks for the last one's fit again
def _fitted(points: tuple[tuple[float, float], ...]) -> Floats:
    levels, scores = map(np.array, zip(*points, strict=True))
    try:
        with warnings.catch_warnings(action="ignore", category=NoiseperfWarning):
            return np.asarray(fit(levels, scores, form="universal").predict(GRID))
    except InputError:  # constant scores
        return np.full_like(GRID, scores.mean())


def _fill_gaps(curve: Floats, tried: list[float]) -> list[float]:
    """Halve the longest stretches without a point, measured along the curve: cliffs count more."""
    rise = np.diff(curve) / max(np.ptp(curve), 1.0)
    distance = np.append(0, np.cumsum(np.hypot(np.diff(GRID), rise)))
    chosen: list[float] = []
    for _ in range(LEVELS_A_ROUND):
        taken = np.interp([*tried, *chosen], GRID, distance)
        chosen.append(float(GRID[np.abs(distance[:, None] - taken).min(axis=1).argmax()]))
    return chosen
