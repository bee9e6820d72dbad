"""Weights that make a sample reproduce what is known of the whole population.

This is the generalised regression estimator of Särndal, Swensson and Wretman. The auxiliary
variables only make it sharper: it holds however poor they are.
"""

from dataclasses import dataclass

import numpy as np

from noiseperf.sampling.draw import Sample
from noiseperf.sampling.intervals import Floats

ROWS_PER_AUXILIARY = 10  # more auxiliaries than this allows would fit the sample's accidents


@dataclass(frozen=True, eq=False)
class Calibrated:
    sample: Sample
    weights: Floats
    auxiliaries: Floats  # (sampled rows, auxiliaries)
    solve: Floats  # (auxiliaries, sampled rows): from a value for each row to its regression

    def variance(self, values: Floats) -> float:
        """Of the weighted total, from leave-one-out residuals."""
        leverage = (self.auxiliaries * self.solve.T).sum(axis=1).clip(max=0.9)
        residuals = (values - self.auxiliaries @ (self.solve @ values)) / (1 - leverage)
        return float(((self.weights * residuals) ** 2) @ (1 - 1 / self.sample.weights.clip(1)))


def calibrate(sample: Sample, auxiliaries: Floats, sizes: Floats) -> Calibrated:
    """Change the weights as little as will make them give each auxiliary's population total.

    `auxiliaries` is (population, auxiliaries), the most telling first. An item's variance is taken
    to grow with its entry in `sizes`.
    """
    auxiliaries = auxiliaries[:, : max(1, len(sample.rows) // ROWS_PER_AUXILIARY)]
    known, trust = auxiliaries[sample.rows], sample.weights / sizes[sample.rows]
    solve = np.linalg.pinv((known.T * trust) @ known, 1e-10, hermitian=True) @ (known.T * trust)
    weights = sample.weights + (auxiliaries.sum(axis=0) - sample.weights @ known) @ solve
    return Calibrated(sample, weights, known, solve)
