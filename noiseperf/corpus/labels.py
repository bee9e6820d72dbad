"""Label sets: their order, and bringing several splits onto one."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from noiseperf.corpus.labelling import CONLL_LABELS, OUTSIDE, Split, TaggedSplit, TextSplit
from noiseperf.errors import InputError

MAX_LABELS = 1000

AnySplit = TypeVar("AnySplit", bound=Split)


def check_label_count(count: int, source: object) -> None:
    if count > MAX_LABELS:
        raise InputError(
            f"{source}: {count:,} different labels, over the limit of {MAX_LABELS:,}; "
            "if the wrong column was read, name the right one with --label-column"
        )


def ordered(names: Iterable[str], *, tagging: bool, source: object = "corpus") -> tuple[str, ...]:
    """For tagging: O, then CoNLL's types in their usual order, then the rest. 2 precedes 10."""
    present = set(names)
    check_label_count(len(present), source)
    first = [name for name in CONLL_LABELS if name == OUTSIDE or name in present] if tagging else []
    rest = present.difference(first)
    return (*first, *sorted(rest, key=lambda name: (name.isdecimal() and len(name), name)))


def label_key(name: str) -> str:
    """Equal for one label typed in two ways. Single letters keep their case: a is not A."""
    plain = unicodedata.normalize("NFKC", name).rstrip(".")
    return plain.casefold() if len(plain) > 1 else plain or name


def respellings(counts: Counter[str]) -> dict[str, str]:
    """Each stray spelling of a label (POS, pos.), with the commonest one."""
    usual: dict[str, str] = {}
    pairs = [(name, usual.setdefault(label_key(name), name)) for name, _ in counts.most_common()]
    return {name: common for name, common in pairs if name != common}


def text_split(texts: list[str], names: Sequence[str], source: object) -> TextSplit:
    labels = ordered(names, tagging=False, source=source)
    index = {label: position for position, label in enumerate(labels)}
    return TextSplit(labels, texts, np.array([index[name] for name in names], dtype=np.int64))


def with_labels(split: AnySplit, labels: Sequence[str]) -> AnySplit:
    """The same labelling, over a label set that includes the split's own."""
    if split.labels == tuple(labels):
        return split
    renumbered = np.array([labels.index(label) for label in split.labels], dtype=np.int64)
    return replace(split, labels=tuple(labels), classes=renumbered[split.classes])  # type: ignore[return-value]


def unite(splits: Sequence[AnySplit]) -> list[AnySplit]:
    """Splits of one task, over one label set."""
    names = [label for split in splits for label in split.labels]
    labels = ordered(names, tagging=isinstance(splits[0], TaggedSplit))
    return [with_labels(split, labels) for split in splits]
