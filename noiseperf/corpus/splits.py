"""The corpus types.

Every split has `labels` (the class names) and `classes` (one index per unit). A unit is a token
in tagging and a whole example otherwise, so noise and training treat all tasks alike.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
class TaggedSplit:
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
class TextSplit:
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


Split = TaggedSplit | TextSplit


def concatenate(splits: Sequence[Split]) -> Split:
    """Splits of one task and label set, end to end."""
    labels = splits[0].labels
    classes = np.concatenate([split.classes for split in splits])
    if tagged := [split for split in splits if isinstance(split, TaggedSplit)]:
        lengths = np.concatenate([np.diff(split.offsets) for split in tagged])
        tokens = [token for split in tagged for token in split.tokens]
        begins = np.concatenate([split.begins for split in tagged])
        return TaggedSplit(labels, tokens, np.append(0, np.cumsum(lengths)), classes, begins)
    plain = [split for split in splits if isinstance(split, TextSplit)]
    choices = [options for split in plain for options in split.choices or []]
    texts = [text for split in plain for text in split.texts]
    return TextSplit(labels, texts, classes, choices or None)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Train, dev and test splits over one label set."""

    name: str
    train: Split
    dev: Split | None = None
    test: Split | None = None
    clean: frozenset[str] = frozenset()  # splits that the user vouched for: "dev", "test"
    notes: tuple[str, ...] = ()  # what was read: sizes, scheme, repairs
    generated: bool = False  # its words are invented, so pretrained models know nothing of them

    @property
    def task(self) -> str:
        return self.train.task

    @property
    def labels(self) -> tuple[str, ...]:
        return self.train.labels

    @property
    def splits(self) -> dict[str, Split]:
        named = {"train": self.train, "dev": self.dev, "test": self.test}
        return {name: split for name, split in named.items() if split is not None}

    @cached_property
    def digest(self) -> str:
        """Depends on the text and labels alone: not on file names, format or tag scheme."""
        content = {name: split.content() for name, split in self.splits.items()}
        clean = sorted(self.clean)
        return hashlib.sha256(json.dumps([self.labels, clean, content]).encode()).hexdigest()[:16]


def rows_of(split: Split, units: Indices) -> Indices:
    return split.sentence_of_token[units] if isinstance(split, TaggedSplit) else units


def with_spans(split: TaggedSplit, spans: Indices) -> TaggedSplit:
    """The same text with these entities: rows of (start, end, class) that do not overlap."""
    steps = np.zeros(len(split.tokens) + 1, dtype=np.int64)
    steps[spans[:, 0]] += spans[:, 2]
    steps[spans[:, 1]] -= spans[:, 2]
    begins = np.zeros(len(split.tokens), dtype=bool)
    begins[spans[:, 0]] = True
    return split.relabel(np.cumsum(steps)[:-1], begins)


def item_keys(split: Split) -> list[tuple[str, ...]]:
    """Each sentence's or text's words: equal for one item, whatever its file's format."""
    if isinstance(split, TaggedSplit):
        return [tuple(words) for words in split.sentences()]
    pairs = zip(split.texts, split.choices or [()] * len(split), strict=True)
    return [tuple(" ".join([text, *choices]).split()) for text, choices in pairs]
