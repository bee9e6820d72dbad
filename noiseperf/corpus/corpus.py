"""A corpus, and work on whole splits."""

import hashlib
import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from noiseperf.corpus.labels import CONLL_LABELS as CONLL_LABELS
from noiseperf.corpus.labels import OUTSIDE as OUTSIDE
from noiseperf.corpus.labels import ClassLabels, Indices, Labels, SpanLabels
from noiseperf.corpus.labels import Flags as Flags
from noiseperf.corpus.labels import ranges as ranges
from noiseperf.formats.label_sense import sensible
from noiseperf.formats.records.objects import paired_records
from noiseperf.formats.records.texts import read_texts
from noiseperf.formats.records.token_lists import read_token_lists
from noiseperf.formats.source_file import Reading, announce


def concatenate(splits: Sequence[Labels]) -> Labels:
    """Splits of one task and label set, end to end."""
    labels = splits[0].labels
    classes = np.concatenate([split.classes for split in splits])
    if tagged := [split for split in splits if isinstance(split, SpanLabels)]:
        lengths = np.concatenate([np.diff(split.offsets) for split in tagged])
        tokens = [token for split in tagged for token in split.tokens]
        begins = np.concatenate([split.begins for split in tagged])
        return SpanLabels(labels, tokens, np.append(0, np.cumsum(lengths)), classes, begins)
    plain = [split for split in splits if isinstance(split, ClassLabels)]
    choices = [options for split in plain for options in split.choices or []]
    texts = [text for split in plain for text in split.texts]
    return ClassLabels(labels, texts, classes, choices or None)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Train, dev and test splits over one label set."""

    name: str
    train: Labels
    dev: Labels | None = None
    test: Labels | None = None
    clean: frozenset[str] = frozenset()  # splits that the user vouched for: "dev", "test"
    notes: tuple[str, ...] = ()  # what was read: sizes, scheme, repairs
    generated: bool = False  # its words are invented, so pretrained models know nothing of them
    unsplit: bool = False  # it is all in `train`, and is cut as one file would be

    @classmethod
    def from_tokens(
        cls,
        tokens: Iterable[Iterable[str]],
        tags: Iterable[Iterable[Any]],
        *,
        label_names: str | Sequence[str] | None = None,
        strict: bool = False,
        name: str = "corpus",
    ) -> Self:
        """From each sentence's tokens and tags. It serves wherever one file does.

        `label_names` are what tags 0, 1, ... stand for. `strict` is as in `load_corpus`.
        """
        records = paired_records(name, tokens=tokens, tags=tags)
        reading = Reading(label_names=label_names, strict=strict)
        file = announce(sensible(read_token_lists(records, ("tokens", "tags"), reading), reading))
        return cls(name, file.split, notes=file.notes, unsplit=True)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        labels: Iterable[Any],
        *,
        label_names: str | Sequence[str] | None = None,
        name: str = "corpus",
    ) -> Self:
        """From texts and their labels. It serves wherever one file does.

        `label_names` are what labels 0, 1, ... stand for. A text labelled None is left out.
        """
        records = paired_records(name, text=texts, label=labels)
        reading = Reading("label", "text", label_names)
        file = announce(sensible(read_texts(records, reading), reading))
        return cls(name, file.split, notes=file.notes, unsplit=True)

    @property
    def task(self) -> str:
        return self.train.task

    @property
    def labels(self) -> tuple[str, ...]:
        return self.train.labels

    @property
    def splits(self) -> dict[str, Labels]:
        named = {"train": self.train, "dev": self.dev, "test": self.test}
        return {name: split for name, split in named.items() if split is not None}

    @cached_property
    def digest(self) -> str:
        """Depends on the text and labels alone: not on file names, format or tag scheme."""
        content = {name: split.content() for name, split in self.splits.items()}
        clean = sorted(self.clean)
        return hashlib.sha256(json.dumps([self.labels, clean, content]).encode()).hexdigest()[:16]


def rows_of(split: Labels, units: Indices) -> Indices:
    return split.sentence_of_token[units] if isinstance(split, SpanLabels) else units


def mixed(base: Labels, other: Labels, taken: Flags) -> Labels:
    """`base`, with the labels of `other` at the `taken` units."""
    classes = np.where(taken, other.classes, base.classes)
    if isinstance(base, SpanLabels) and isinstance(other, SpanLabels):
        return base.relabel(classes, np.where(taken, other.begins, base.begins))
    return base.relabel(classes)


def with_spans(split: SpanLabels, spans: Indices) -> SpanLabels:
    """The same text with these entities: rows of (start, end, class) that do not overlap."""
    steps = np.zeros(len(split.tokens) + 1, dtype=np.int64)
    steps[spans[:, 0]] += spans[:, 2]
    steps[spans[:, 1]] -= spans[:, 2]
    begins = np.zeros(len(split.tokens), dtype=bool)
    begins[spans[:, 0]] = True
    return split.relabel(np.cumsum(steps)[:-1], begins)


def item_keys(split: Labels) -> list[tuple[str, ...]]:
    """Each sentence's or text's words: equal for one item, whatever its file's format."""
    if isinstance(split, SpanLabels):
        return [tuple(words) for words in split.sentences()]
    pairs = zip(split.texts, split.choices or [()] * len(split), strict=True)
    return [tuple(" ".join([text, *choices]).split()) for text, choices in pairs]


def numbered(values: Iterable[Hashable]) -> Indices:
    """Equal values get one number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int64)
