"""The kinds of array that items and labels are held in."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges [start, start + length), end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def numbered(values: Iterable[Hashable]) -> Indices:
    """Equal values get one number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)
