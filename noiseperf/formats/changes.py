"""What differs between two labellings of a text, item by item, as writers need it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.label_sets import unite
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.formats.offsets import Span

IO_JOINS = "IO tags cannot part neighbouring entities of one type, so some are joined"

Changes = Mapping[int, Any]  # by row: a sentence's Change, or a text's new label


class Change(NamedTuple):
    """A sentence's entities before and after, in order, in its own token positions."""

    old: list[Span]
    new: list[Span]

    @property
    def touching(self) -> bool:
        """Whether two of the new entities are neighbours of one type."""
        return any((a.end, a.label) == (b.start, b.label) for a, b in pairwise(self.new))

    def hides(self, span: Span) -> bool:
        """Whether a span that lost to one it overlaps, and so was not read, would lose again."""
        if any((s.start, s.end) == (span.start, span.end) for s in set(self.old) - set(self.new)):
            return False
        rivals = (new for new in self.new if new.start < span.end and span.start < new.end)
        return any(
            (s.start - s.end, s.start) <= (span.start - span.end, span.start) for s in rivals
        )


def changes_between(old: Labels, new: Labels) -> Changes:
    """A label that was missing and is given is a change. One that is missing in `new` is none."""
    if len(old.classes) != len(new.classes):
        raise ValueError("the labels to write must cover the whole file")
    old, new = unite([old, new])
    differs = old.classes != new.classes
    if isinstance(old, SpanLabels) and isinstance(new, SpanLabels):
        differing = old.by_row(np.flatnonzero(differs | (old.begins != new.begins))) > 0
        rows = np.flatnonzero(new.known & (differing | ~old.known))
        pairs = map(Change, _entities(old, rows), _entities(new, rows))
        return dict(zip(rows.tolist(), pairs, strict=True))
    rows = np.flatnonzero(new.known & (differs | ~old.known))
    return {row: new.labels[new.classes[row]] for row in rows.tolist()}


def with_changes(old: Labels, changes: Changes) -> Labels:
    """The reverse of `changes_between`."""
    firsts = np.searchsorted(old.items.unit_rows, list(changes))
    added = [
        (first + span.start, first + span.end, span.label)
        for first, change in zip(firsts, changes.values(), strict=True)
        for span in (change.new if isinstance(change, Change) else [Span(0, 1, change)])
    ]
    labels = tuple(dict.fromkeys([*old.labels, *(label for *_, label in added)]))
    spans = old.spans()
    kept = spans[~np.isin(old.rows_of(spans[:, 0]), list(changes))]
    new = [*kept, *((start, end, labels.index(label)) for start, end, label in added)]
    return old.over(labels).with_spans(np.array(new, np.int64).reshape(-1, 3))


def _entities(split: SpanLabels, rows: Indices) -> list[list[Span]]:
    spans = split.spans()
    owners = split.items.unit_rows[spans[:, 0]]
    spans[:, :2] -= split.offsets[owners, None]
    firsts, stops = np.searchsorted(owners, rows), np.searchsorted(owners, rows, side="right")
    listed = spans.tolist()
    return [
        [Span(start, end, split.labels[kind]) for start, end, kind in listed[first:stop]]
        for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True)
    ]
