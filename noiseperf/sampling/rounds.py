"""Several draws from one population, each perhaps only partly observed, as one weighted sample."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from noiseperf.sampling.draw import Indices, Sample
from noiseperf.sampling.intervals import Floats


@dataclass(frozen=True, eq=False)
class Draw:
    drawn: Sample  # in random order, so that any first part of it is a sample too
    done: NDArray[np.bool_]  # which of them were observed
    after: Sequence["Draw"] = field(default=(), kw_only=True)  # none of their items could be drawn

    @property
    def rows(self) -> Indices:
        return self.drawn.rows[self.done]

    def weights(self, population: int) -> Floats:
        """For each row of the population: its weight in this draw's own estimate of a total.

        Earlier draws' items are known, and stand for themselves (Des Raj, 1956).
        """
        weights = np.zeros(population)
        for each in self.after:
            weights[each.rows] = 1 / each.done.mean()
        weights[self.rows] = self.drawn.weights[self.done] / self.done.mean()
        return weights

    def variance(self, population: int) -> float:
        """Of that estimate, up to a factor, were its sample a simple random one."""
        weights = self.weights(population)
        unknown = population - np.count_nonzero(weights == 1)
        at_random = self.drawn.weights > 1  # chosen items say nothing of the others
        sampled = np.count_nonzero(self.done & at_random if at_random.any() else self.done) or 1e-9
        return unknown * max(unknown - sampled, 0) / sampled


def combined(draws: Sequence[Draw], population: int) -> Sample:
    """The observed rows, in order. Each draw's estimate is unbiased, and so is a mean of them."""
    rows = np.unique(np.concatenate([each.rows for each in draws]))
    if len(rows) == population:
        return Sample(rows, np.ones(population))
    precisions = [1 / (each.variance(population) + 1e-9) for each in draws]
    weights = [each.weights(population)[rows] for each in draws]
    return Sample(rows, np.average(weights, axis=0, weights=precisions))
