"""The spans that any labelling proposes, and who proposes each.

A text's class is a span of one unit. Spans of one group and class that the same labellings propose
form a cell, and every score is a function of how many spans in each cell are true.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.labels import Labels


class Candidates:
    """`labellings` share their items and label set. `groups` numbers each item's group from 0."""

    def __init__(self, labellings: Sequence[Labels], groups: Indices | None = None) -> None:
        self.labellings, self.given = labellings, labellings[0]
        self.groups = np.zeros(len(self.given), np.int64) if groups is None else groups
        self.class_count, self.group_count = len(self.given.labels), int(self.groups.max()) + 1
        self.unit_rows = self.given.items.unit_rows
        self._longest = int(np.bincount(self.unit_rows).max())

        keys = [self._keys(each.spans()) for each in labellings]
        merged = np.sort(np.concatenate(keys), kind="stable")  # quick, as each part is in order
        self._sorted_keys = merged[np.diff(merged, prepend=-1) > 0]
        del merged
        self.votes = np.zeros((len(labellings), len(self._sorted_keys)), bool)
        for votes, each in zip(self.votes, keys, strict=True):
            votes[np.searchsorted(self._sorted_keys, each)] = True
        places, self.classes = np.divmod(self._sorted_keys, self.class_count)
        self.starts, extra = np.divmod(places, self._longest)
        self.ends, self.rows = self.starts + extra + 1, self.unit_rows[self.starts]

        # The first cells, one for each group and class, hold the spans that nobody proposes.
        unproposed = self.group_count * self.class_count
        cells = plain = self.unproposed_cells(self.rows, self.classes)
        for votes in self.votes:
            cells = _renumbered(2 * cells + votes)
        self.cells = cells + unproposed
        members = np.zeros(cells.max(initial=-1) + 1, np.int64)
        members[cells] = np.arange(len(cells))
        self.cell_groups, self.cell_classes = np.divmod(
            np.append(np.arange(unproposed), plain[members]), self.class_count
        )
        self.cell_votes = np.pad(self.votes[:, members], ((0, 0), (unproposed, 0)))
        self.cell_count = len(self.cell_classes)

    def __len__(self) -> int:
        return len(self.cells)

    def unproposed_cells(self, rows: Indices, classes: Indices) -> Indices:
        return self.groups[rows] * self.class_count + classes

    def find(self, spans: Indices) -> Indices:
        """Which candidate each row of (start, end, class) is; -1 for none."""
        keys = self._keys(spans)
        at = np.searchsorted(self._sorted_keys, keys)
        return np.where(np.append(self._sorted_keys, -1)[at] == keys, at, -1)

    def cells_of(self, spans: Indices) -> Indices:
        found = self.find(spans)
        cells = self.unproposed_cells(self.unit_rows[spans[:, 0]], spans[:, 2])
        cells[found >= 0] = self.cells[found[found >= 0]]
        return cells

    @cached_property
    def counts(self) -> sparse.csr_array:
        """(items, cells): how many candidates each item has in each cell."""
        shape = len(self.given), self.cell_count
        return sparse.csr_array((np.ones(len(self)), (self.rows, self.cells)), shape)

    def _keys(self, spans: Indices) -> Indices:
        starts, ends, classes = spans.T
        return (starts * self._longest + ends - starts - 1) * self.class_count + classes


def _renumbered(values: Indices) -> Indices:
    """From 0 with no gaps, and without the sort that `np.unique` takes."""
    return (np.cumsum(np.bincount(values) > 0) - 1)[values]
