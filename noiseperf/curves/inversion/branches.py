"""Reading a band backwards: the levels at which a score is no surprise."""

from itertools import pairwise

import numpy as np

from noiseperf.curves.formulas.bands import Band
from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.points import Origin
from noiseperf.curves.formulas.result import crossings
from noiseperf.curves.inversion.result import Estimate

# A curve is flat where it moves by less than CLIFF points per unit of level and the band, taken to
# be at least THINNEST points high, spans more than BLUR in level.
CLIFF, THINNEST, BLUR = 50.0, 2.0, 0.1


def levels_that_fit(band: Band, score: float) -> list[Estimate]:
    """One row for each rising or falling branch of the curve that can give this score."""
    inside = (band.low <= score) & (score <= band.high)
    # On a cliff the band can pass a score between two grid points.
    inside[:-1] |= (band.mean[:-1] - score) * (band.mean[1:] - score) <= 0
    found: dict[float, tuple[float, float]] = {}
    for start, end in pairwise(turning_points(band)):
        fitting = start + np.flatnonzero(inside[start : end + 1])
        if len(fitting):
            span = slice(fitting[0], min(fitting[-1] + 1, end) + 1)
            level = _nearest(band.levels[span], band.mean[span], score)
            low, high = band.levels[fitting[[0, -1]]].tolist()
            # Two branches that only meet the score at their common turning point are one row.
            found[level] = found.get(level, (low,))[0], max(high, level)
    flat = len(found) == 1 and is_flat(band, next(iter(found)))
    return rows_of(band.origin, [(level, *ends) for level, ends in found.items()], flat)


def rows_of(origin: Origin, found: list[tuple[float, float, float]], flat: bool) -> list[Estimate]:
    """Estimates from (level, low, high), in order of level."""
    noise, method = origin.noise, origin.method
    if not found:
        return [Estimate(noise, method, None, None, None, "out_of_range")]
    status = "ambiguous" if len(found) > 1 else "flat" if flat else "ok"
    rounded = [[round(value, 4) for value in row] for row in found]
    return [Estimate(noise, method, level, low, high, status) for level, low, high in rounded]


def _nearest(levels: Floats, mean: Floats, score: float) -> float:
    exact = crossings(levels, mean, score)
    return float(np.median(exact) if len(exact) else levels[np.abs(mean - score).argmin()])


def turning_points(band: Band) -> list[int]:
    """The grid's ends, and each place where the curve turns back by more than the band's height."""
    mean, height = band.mean.tolist(), max(float(np.median(band.high - band.low)), THINNEST / 2)
    turns, direction, lowest, highest = [0], 0, 0, 0
    for index, value in enumerate(mean):
        lowest = index if value < mean[lowest] else lowest
        highest = index if value > mean[highest] else highest
        if direction <= 0 and value > mean[lowest] + height:
            turns += [lowest] if direction else []
            direction, highest = 1, index
        elif direction >= 0 and value < mean[highest] - height:
            turns += [highest] if direction else []
            direction, lowest = -1, index
    return [*turns, len(mean) - 1]


def steepness(band: Band, level: float) -> float:
    """Points per unit of level, over 0.02 to either side."""
    around = np.clip([level - 0.02, level + 0.02], band.levels[0], band.levels[-1])
    return float(abs(np.diff(np.interp(around, band.levels, band.mean)) / np.diff(around))[0])


def is_flat(band: Band, level: float) -> bool:
    height = max(float(np.interp(level, band.levels, band.high - band.low)), THINNEST)
    return steepness(band, level) < min(CLIFF, height / BLUR)
