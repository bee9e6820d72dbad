"""A text with one labelling of it.

Every split has `labels` (the class names) and `classes` (one index per unit). A unit is a token
in tagging and a whole example otherwise, so noise and training treat all tasks alike.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

OUTSIDE = "O"
CONLL_LABELS = (OUTSIDE, "PER", "ORG", "LOC", "MISC")


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges [start, start + length), end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


@dataclass(frozen=True, eq=False, repr=False)
class SpanLabels:
    """Sentences with entity spans, stored flat. Class 0 is O."""

    task: ClassVar[str] = "tagging"

    labels: tuple[str, ...]
    tokens: list[str]
    offsets: Indices  # sentence i is tokens[offsets[i]:offsets[i + 1]]; none is empty
    classes: Indices
    begins: Flags  # true exactly at the first token of each entity

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<{len(self):,} sentences, {self.begins.sum():,} entities>"

    @property
    def sentence_of_token(self) -> Indices:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def sentences(self) -> list[list[str]]:
        return [self.tokens[start:end] for start, end in pairwise(self.offsets)]

    def spans(self) -> Indices:
        """Rows of (start, end, class) in flat token positions, end exclusive."""
        inside = self.classes > 0
        continued = np.append(inside[1:] & ~self.begins[1:], False)
        starts = np.flatnonzero(self.begins)
        ends = np.flatnonzero(inside & ~continued) + 1
        return np.column_stack([starts, ends, self.classes[starts]])

    def continues_class(self, classes: Indices) -> Flags:
        """Entity tokens whose left neighbour in the sentence has the same class."""
        same = (classes > 0) & (classes == np.roll(classes, 1))
        same[self.offsets[:-1]] = False
        return same

    def relabel(self, classes: Indices, begins: Flags | None = None) -> Self:
        """The same text with other classes.

        An entity begins wherever the class changes, and also at `begins` (by default, where one
        began before), so neighbouring entities of one type stay apart.
        """
        kept = self.begins if begins is None else begins
        return replace(
            self, classes=classes, begins=(classes > 0) & (kept | ~self.continues_class(classes))
        )

    def units_of(self, rows: Indices) -> Indices:
        """Flat token positions of the given sentences, in that order."""
        return ranges(self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows])

    def select(self, rows: Indices) -> Self:
        units = self.units_of(rows)
        return replace(
            self,
            tokens=[self.tokens[unit] for unit in units],
            offsets=np.append(0, np.cumsum(np.diff(self.offsets)[rows])),
            classes=self.classes[units],
            begins=self.begins[units],
        )

    def content(self) -> list[object]:
        return [self.tokens, self.offsets.tolist(), self.spans().tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class ClassLabels:
    """Texts with one class each. In multiple choice a text is a prompt, and a class a position."""

    labels: tuple[str, ...]
    texts: list[str]
    classes: Indices
    choices: list[tuple[str, ...]] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<{len(self):,} examples, {len(self.labels)} classes>"

    @property
    def task(self) -> str:
        return "classification" if self.choices is None else "choice"

    def relabel(self, classes: Indices) -> Self:
        return replace(self, classes=classes)

    def units_of(self, rows: Indices) -> Indices:
        return rows

    def select(self, rows: Indices) -> Self:
        return replace(
            self,
            texts=[self.texts[row] for row in rows],
            classes=self.classes[rows],
            choices=None if self.choices is None else [self.choices[row] for row in rows],
        )

    def content(self) -> list[object]:
        return [self.texts, self.choices, self.classes.tolist()]


Labels = SpanLabels | ClassLabels
