"""Who gave which labels to which item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels, SpanLabels

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Votes:
    """An answer is one annotator's labels for one sentence or text; a vote, for one unit of it.

    Items are numbered in order of first appearance. Nobody answers an item twice.
    """

    answers: Labels
    item: Indices  # of each answer
    annotator: Indices  # of each answer
    names: tuple[str, ...]

    @cached_property
    def text(self) -> Labels:
        """Each item once, with the labels of its first answer."""
        return self.answers.select(np.unique(self.item, return_index=True)[1])

    @property
    def tagging(self) -> bool:
        return isinstance(self.answers, SpanLabels)

    @cached_property
    def unit(self) -> Indices:
        """For each vote, the unit of `text` that it is about."""
        return self.text.units_of(self.item)

    @cached_property
    def answer(self) -> Indices:
        """For each vote, the answer that it is part of."""
        return self.answers.rows_of(np.arange(len(self.unit)))

    @cached_property
    def voter(self) -> Indices:
        return self.annotator[self.answer]

    @cached_property
    def overlap(self) -> Indices:
        """The number of answers to each item."""
        return np.bincount(self.item)

    def tally(self, weights: Floats | None = None) -> Floats:
        """(units, classes): the votes for each. `weights` are one for each vote."""
        return _table(self.unit, self.answers.classes, weights, len(self.answers.labels))

    @cached_property
    def usage(self) -> Floats:
        """(annotators, classes): how often each gave each."""
        return _table(self.voter, self.answers.classes, None, len(self.answers.labels))


def _table(rows: Indices, columns: Indices, weights: Floats | None, width: int) -> Floats:
    cells = np.bincount(rows * width + columns, weights, (rows.max() + 1) * width)
    return cells.reshape(-1, width).astype(float)


def shares(table: Floats) -> Floats:
    return table / table.sum(axis=-1, keepdims=True)


def incidence(rows: Indices, columns: Indices, values: Floats | None = None) -> csr_array:
    """A sparse table of counts, or of the sums of `values`."""
    return csr_array((np.ones(len(rows)) if values is None else values, (rows, columns)))
