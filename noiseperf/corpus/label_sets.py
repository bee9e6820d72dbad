"""Label sets: their order, and bringing several splits onto one."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from noiseperf.corpus.items import Texts
from noiseperf.corpus.labels import (
    CONLL_LABELS,
    OUTSIDE,
    AnyLabels,
    ClassLabels,
    SpanLabels,
)
from noiseperf.errors import InputError

MAX_LABELS = 1000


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


def text_split(texts: list[str], names: Sequence[str], source: object) -> ClassLabels:
    labels = ordered(names, tagging=False, source=source)
    index = {label: position for position, label in enumerate(labels)}
    return ClassLabels(
        labels, Texts(texts), np.array([index[name] for name in names], dtype=np.int64)
    )


def unite(splits: Sequence[AnyLabels]) -> list[AnyLabels]:
    """Splits of one task, over one label set."""
    names = [label for split in splits for label in split.labels]
    labels = ordered(names, tagging=isinstance(splits[0], SpanLabels))
    return [split.over(labels) for split in splits]
