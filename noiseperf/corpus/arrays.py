"""The kinds of array that items and labels are held in."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Vectors = NDArray[np.float32]
Keys = Sequence[Hashable | None]  # None matches nothing


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges [start, start + length), end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def numbered(values: Iterable[Hashable]) -> Indices:
    """Equal values get one number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)


def matched(size: int, passes: Iterable[Sequence[Keys]]) -> Indices:
    """For each of `size` wanted things, the index of the one found for it, or −1.

    Each pass has the keys of the wanted and of the found. It gives each wanted thing that is still
    without one the first free one of the same key.
    """
    places = np.full(size, -1)
    for wanted, found in passes:
        free, taken = defaultdict(list), set(places.tolist())
        for at in reversed(range(len(found))):
            if found[at] is not None and at not in taken:
                free[found[at]].append(at)
        for index in np.flatnonzero(places < 0).tolist():
            if same := free.get(wanted[index]):
                places[index] = same.pop()
        if places.min(initial=0) >= 0:
            break
    return places
