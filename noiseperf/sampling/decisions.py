"""From estimates to decisions: which differences are real, and how much more would settle one."""

import math

import numpy as np
from numpy.typing import NDArray

from noiseperf.sampling.intervals import Floats

FEWEST_MORE = 10


def holm(p_values: Floats, confidence: float) -> NDArray[np.bool_]:
    """Which hypotheses to reject, so that all are rightly rejected at this confidence (1979)."""
    order = np.argsort(p_values)
    passed = p_values[order] <= (1 - confidence) / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(passed)
    return rejected


def more_items(shrink: float, sampled: int, population: int) -> int:
    """About how many more would shrink an interval to this share of its width.

    It narrows as √(1 / sampled − 1 / population).
    """
    more = 1 / (shrink**2 * (1 / sampled - 1 / population) + 1 / population) - sampled
    step = 10 ** max(1, int(math.log10(max(more, 1))) - 1)  # two digits are all that is known
    return min(max(FEWEST_MORE, math.ceil(more / step) * step), population - sampled)
