"""Finding a plan's items in a corpus that may have changed since they were drawn."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.arrays import Flags, Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import label_checksums, marks_of
from noiseperf.store.plans import Plan, checksums

Keys = Sequence[Hashable | None]  # None matches nothing

_checksums: WeakKeyDictionary[Labels, NDArray[np.void]] = WeakKeyDictionary()


def matched(size: int, passes: Iterable[tuple[Keys, Keys]]) -> Indices:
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


def rows_of(plan: Plan, corpus: Corpus) -> Indices:
    """Each item's row in `corpus.given`, or −1 if no item has its text any more.

    Copies of a text are told apart by the user's ids, or else by their places and labels.
    """
    given, wanted = corpus.given, set(plan.digests)
    rows = np.flatnonzero([digest in wanted for digest in given.items.digests])
    drawn = zip(plan.digests, plan.own_ids, plan.ids, map(str, plan.given), strict=True)
    found = [
        (given.items.digests[row], given.items.own_id(row), corpus.positions[row], str(marks))
        for row, marks in zip(rows.tolist(), marks_of(given.select(rows)), strict=True)
    ]
    sides = list(drawn), found
    keys = (
        lambda text, own_id, place, labels: own_id and (text, own_id, place),
        lambda text, own_id, place, labels: own_id and (text, own_id),
        lambda text, own_id, place, labels: (text, place, labels),
        lambda text, own_id, place, labels: (text, labels),
        lambda text, own_id, place, labels: (text, place),
        lambda text, own_id, place, labels: text,
    )
    passes = (([key(*x) for x in sides[0]], [key(*x) for x in sides[1]]) for key in keys)
    return np.append(rows, -1)[matched(len(plan), passes)]


def checksums_of(labels: Labels) -> NDArray[np.void]:
    """Each item's, as a plan's frame holds them."""
    if labels not in _checksums:
        _checksums[labels] = checksums(labels.items.digests, label_checksums(labels))
    return _checksums[labels]


def in_frame(plan: Plan, labels: Labels) -> Flags:
    """The items that the plan's weights stand for. A copy that was added since is not one."""
    texts, then = checksums_of(labels)["text"], np.sort(plan.frame["text"])
    order = np.argsort(texts, kind="stable")
    copy = np.empty(len(texts), np.int64)
    copy[order] = np.arange(len(texts)) - np.searchsorted(texts[order], texts[order])
    return copy < np.searchsorted(then, texts, "right") - np.searchsorted(then, texts)


def relabelled(plan: Plan, labels: Labels) -> Flags:
    """The items of the plan's frame whose labels have changed since it was drawn."""
    now, then = (
        each["text"].astype(np.int64) << 16 | each["labels"]
        for each in (checksums_of(labels), plan.frame)
    )
    return in_frame(plan, labels) & ~np.isin(now, then)
