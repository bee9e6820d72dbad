"""Samples in which every item has a known probability of being drawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noiseperf.sampling.intervals import Floats

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Sample:
    rows: Indices
    weights: Floats  # how many items each stands for: 1 / its inclusion probability

    def shuffled(self, rng: np.random.Generator) -> "Sample":
        """In random order, so that any first part of it is a sample too."""
        order = rng.permutation(len(self.rows))
        return Sample(self.rows[order], self.weights[order])


def inclusion_probabilities(sizes: Floats, count: int) -> Floats:
    """In proportion to size, but none above 1; they sum to `count`."""
    chances = count * sizes / sizes.sum()
    while (chances > 1).any():
        sure = chances >= 1
        rest = np.where(sure, 0, sizes)
        chances = np.where(sure, 1.0, (count - sure.sum()) * rest / (rest.sum() or 1))
    return chances


def systematic_sample(
    sizes: Floats,
    strata: NDArray,
    count: int,
    rng: np.random.Generator,
    among: Indices | None = None,
) -> Sample:
    """Draw `count` of the rows `among` (by default, all), with probabilities in proportion to size.

    It takes even steps along the items in order of `strata`, so each stratum gets its share
    (Madow, 1949).
    """
    among = np.arange(len(sizes)) if among is None else among
    chances = inclusion_probabilities(sizes[among], count)
    order = np.lexsort([rng.random(len(chances)), strata[among]])
    steps = np.searchsorted(np.cumsum(chances[order]), np.arange(count) + rng.random())
    rows = np.sort(order[steps.clip(max=len(order) - 1)])
    return Sample(among[rows], 1 / chances[rows])
