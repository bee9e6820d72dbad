"""Cutting items into folds, or into splits, with the copies of a text kept together."""

from collections.abc import Sequence

import numpy as np

from noiseperf.corpus.arrays import Indices, numbered
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import marks_of
from noiseperf.errors import InputError

HELD_OUT_SHARE = 0.1  # for dev, and again for test

Cut = dict[str, Indices]  # the rows of each split, in the file's order


def cut_folds(groups: Indices, count: int, seed: int = 0, *, passages: int = 0) -> Indices:
    """The fold of each item, from 0 to `count` − 1. A group, as in `Items.groups`, is never parted.

    Groups are dealt out at random. With `passages`, the corpus is cut into that many runs of
    neighbours, which are dealt out in turn, so that most documents stay in one fold too.
    A fold is empty only if there are fewer groups than folds.
    """
    groups = numbered(groups.tolist())
    size = groups.max(initial=0) + 1
    if passages:
        return groups * min(passages, size) // size % count
    return np.random.default_rng(seed).permutation(size)[groups] % count


def cut_rows(groups: Indices, held_out: Sequence[str], seed: int, source: object) -> Cut:
    """Random rows for each held-out split and the rest for train. No group of rows is parted."""
    if seed < 0:
        raise InputError(f"seed is {seed}; give 0 or more")
    order = np.random.default_rng(seed).permutation(len(groups))
    size = max(1, round(HELD_OUT_SHARE * len(order)))
    owner = np.full(len(order), len(held_out))
    owner[order[: size * len(held_out)]] = np.repeat(range(len(held_out)), size)[: len(order)]
    _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
    if (owner != owner[firsts][groups]).any():
        owner = _by_group(order[np.isin(order, firsts)], groups, counts, size, len(held_out))
    names = [*held_out, "train"]
    rows = {name: np.flatnonzero(owner == names.index(name)) for name in ("train", *held_out)}
    if not all(map(len, rows.values())):
        raise InputError(
            f"{source}: {len(counts)} different texts are too few to cut into splits; add more"
        )
    return rows


def _by_group(order: Indices, groups: Indices, counts: Indices, size: int, splits: int) -> Indices:
    """Whole groups are drawn until each split is full. One that would flood a split trains."""
    drawn = groups[order]
    drawn = drawn[counts[drawn] <= max(size, np.median(counts))]
    owner = np.full(len(counts), splits)
    for split in range(splits):
        taken = np.searchsorted(np.cumsum(counts[drawn]), size) + 1
        owner[drawn[:taken]], drawn = split, drawn[taken:]
    return owner[groups]


def disputed_texts(split: Labels) -> int:
    """How many texts occur again, word for word, with other labels."""
    first: dict[tuple[str, ...], object] = {}
    pairs = zip(split.items.words(), marks_of(split), strict=True)
    return len({key for key, label in pairs if first.setdefault(key, label) != label})


def shared_texts(train: Labels, test: Labels) -> int:
    """How many of the test's items are in the training text, whatever their case and spacing."""
    tested = [" ".join(key).casefold() for key in test.items.words()]
    shared = set(tested).intersection(" ".join(key).casefold() for key in train.items.words())
    return sum(text in shared for text in tested)
