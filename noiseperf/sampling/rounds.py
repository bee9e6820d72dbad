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
    among: NDArray[np.bool_] | None = field(
        default=None, kw_only=True
    )  # its part of the population

    @property
    def rows(self) -> Indices:
        return self.drawn.rows[self.done]

    @property
    def _done_share(self) -> float:
        return float(self.done.mean()) if self.done.any() else 1.0

    def part(self, population: int) -> NDArray[np.bool_]:
        """The rows that it stands for."""
        whole = np.ones(population, bool) if self.among is None else self.among
        return whole & self.done.any()

    def weights(self, population: int) -> Floats:
        """For each row of the population: its weight in this draw's own estimate of a total.

        Earlier draws' items are known, and stand for themselves (Des Raj, 1956).
        """
        weights = np.zeros(population)
        for each in self.after:
            weights[each.rows] = 1 / each._done_share
        weights[self.rows] = self.drawn.weights[self.done] / self._done_share
        return weights * self.part(population)

    def variance(self, population: int) -> float:
        """Of that estimate, by row and up to a factor, were its sample a simple random one."""
        weights = self.weights(population)
        size = int(self.part(population).sum())
        unknown = size - np.count_nonzero(weights == 1)
        at_random = self.drawn.weights > 1  # chosen items say nothing of the others
        sampled = np.count_nonzero(self.done & at_random if at_random.any() else self.done) or 1e-9
        return unknown * max(unknown - sampled, 0) / sampled / max(size, 1)


def combined(draws: Sequence[Draw], population: int) -> Sample:
    """The observed rows, in order. Each draw's estimate is unbiased, and so is a mean of them.

    Where the draws stand for different parts, each row takes the mean of those that stand for it.
    """
    rows = np.unique(np.concatenate([each.rows for each in draws]))
    parts = np.array([each.part(population) for each in draws])
    if len(rows) == parts.any(axis=0).sum():
        return Sample(rows, np.ones(len(rows)))
    precisions = parts[:, rows] / [[each.variance(population) + 1e-12] for each in draws]
    weights = [each.weights(population)[rows] for each in draws]
    return Sample(rows, np.average(weights, axis=0, weights=precisions))
