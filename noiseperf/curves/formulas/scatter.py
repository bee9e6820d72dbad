"""How far single trials fall from their curve."""

from dataclasses import dataclass

import numpy as np

from noiseperf.curves.formulas.expressions import Floats

# Scores are reported to two decimals, so no scatter is finer than this.
FINEST = 0.005


@dataclass(frozen=True)
class Scatter:
    """A seed moves a trial up or down by `floor` points, and along the levels by `jitter`.

    A shift along the levels costs nothing on a flat and most on a cliff.
    """

    floor: float
    jitter: float

    def deviation(self, slopes: Floats) -> Floats:
        return np.hypot(self.floor, self.jitter * slopes)


def fit_scatter(residuals: Floats, slopes: Floats) -> Scatter:
    """Averaged over the ratio jitter / floor by its likelihood; for each ratio the floor is exact.

    The few points on a cliff are followed closely by the fit, so the likeliest ratio is too low.
    """
    ratios = np.geomspace(1e-3, 0.1, 40)
    shapes = 1 + np.outer(ratios, slopes) ** 2
    floors = np.maximum((residuals**2 / shapes).mean(axis=1), FINEST**2)
    surprise = (np.log(floors) + np.log(shapes).mean(axis=1)) * len(residuals) / 2
    weights = np.exp(surprise.min() - surprise)
    variances = np.average([floors, floors * ratios**2], axis=1, weights=weights)
    return Scatter(*np.sqrt(variances).tolist())
