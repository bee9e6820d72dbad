"""Which levels to train next, given the scores so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from noiseperf.curves.formulas.forms import FORMS
from noiseperf.curves.formulas.points import checked_points
from noiseperf.curves.formulas.solver import best_constants
from noiseperf.sampling.intervals import Floats

GRID = np.arange(101) / 100
LEVELS_A_ROUND = 2
# In F1 points, as the root mean square over the levels.
PINNED_DOWN = 0.3


@dataclass(frozen=True)
class Design:
    first: list[float]
    most: int
    weighted: bool  # its fits take `level_weights`
    shares_clean_trial: bool  # curves that start from the same labels have one trial at level 0

    def next_levels(self, levels: Sequence[float], scores: Sequence[float]) -> list[float]:
        """The next round's, or none once the curve is pinned down. Give points in run order."""
        tried = list(dict.fromkeys(levels))
        if not tried:
            return list(self.first)
        if len(tried) >= self.most:
            return []
        points = tuple(zip(levels, scores, strict=True))
        curve = _fitted(points)
        if len(tried) > len(self.first) + LEVELS_A_ROUND:
            earlier = tuple(point for point in points if point[0] in tried[:-LEVELS_A_ROUND])
            if np.sqrt(np.mean((curve - _fitted(earlier)) ** 2)) < PINNED_DOWN:
                return []
        return _fill_gaps(curve, tried)


DESIGN = Design([0.0, 0.3, 0.5, 0.7, 0.95], most=11, weighted=True, shares_clean_trial=True)


def level_weights(levels: Sequence[float]) -> Floats:
    """How much of 0-1 is nearest to each level, with a mean of 1 over the distinct ones.

    Picked levels crowd on the cliff. Unweighted, they would bend the formula away from the flats.
    """
    distinct, places = np.unique(levels, return_inverse=True)
    edges = np.concatenate([[0], (distinct[:-1] + distinct[1:]) / 2, [1]])
    return (len(distinct) * np.diff(edges))[places]


@lru_cache  # each round asks for the last one's fit again
def _fitted(points: tuple[tuple[float, float], ...]) -> Floats:
    levels, scores = map(np.array, zip(*points, strict=True))
    if not np.ptp(scores):
        return np.full_like(GRID, scores[0])
    form = FORMS["universal"]
    return form.value(best_constants(form, checked_points(levels, scores)), GRID).clip(0, 100)


def _fill_gaps(curve: Floats, tried: list[float]) -> list[float]:
    """Halve the longest stretches without a point, measured along the curve: cliffs count more."""
    rise = np.diff(curve) / max(np.ptp(curve), 1.0)
    distance = np.append(0, np.cumsum(np.hypot(np.diff(GRID), rise)))
    chosen: list[float] = []
    for _ in range(LEVELS_A_ROUND):
        taken = np.interp([*tried, *chosen], GRID, distance)
        chosen.append(float(GRID[np.abs(distance[:, None] - taken).min(axis=1).argmax()]))
    return chosen
