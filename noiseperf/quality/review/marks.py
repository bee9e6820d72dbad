"""One item's labels as the page holds them: (start, end, label). A text is one unit long."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from noiseperf.corpus.label_sets import ordered
from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.errors import InputError

Marks = list[tuple[int, int, str]]

NEW_LABEL = re.compile(r"\w[^\x00-\x1f\x7f]{0,59}")  # so no spreadsheet takes it for a formula


def marks_of(split: Labels) -> list[Marks]:
    found = split.spans()
    rows = split.rows_of(found[:, 0].copy())
    found[:, :2] -= (split.offsets[rows] if isinstance(split, SpanLabels) else rows)[:, None]
    marks: list[Marks] = [[] for _ in range(len(split))]
    for row, (start, end, kind) in zip(rows.tolist(), found.tolist(), strict=True):
        marks[row].append((start, end, split.labels[kind]))
    return marks


def with_marks(split: Labels, row: int, marks: Marks) -> Labels:
    names = [*split.labels, *(label for _, _, label in marks)]
    split = split.over(ordered(names, tagging=isinstance(split, SpanLabels)))
    numbered = [(start, end, split.labels.index(label)) for start, end, label in marks]
    spans, rows = np.array(numbered, np.int64).reshape(-1, 3), np.array([row])
    item = split.select(rows)
    item = item.with_spans(spans) if isinstance(item, SpanLabels) else item.relabel(spans[:, 2])
    return split.put(rows, item)


def checked_marks(sent: object, item: Labels, known: Sequence[str]) -> Marks:
    """What a page sent as the labels of `item`, a split of one."""
    if not isinstance(sent, list) or not all(
        isinstance(each, list) and list(map(type, each)) == [int, int, str] for each in sent
    ):
        raise InputError("labels are a list of [start, end, label]")
    marks: Marks = sorted(map(tuple, sent))
    tagging = isinstance(item, SpanLabels)
    edges = [0, *(edge for mark in marks for edge in mark[:2]), len(item.classes)]
    if any(a > b for a, b in pairwise(edges)) or any(start == end for start, end, _ in marks):
        raise InputError("labels must lie within the item, and not overlap")
    if not (tagging or marks):
        raise InputError("a text needs a label")
    for _, _, label in marks:
        may_be_new = item.task != "choice" and not (tagging and label == OUTSIDE)
        if label not in known and not (may_be_new and NEW_LABEL.fullmatch(label)):
            raise InputError(
                f"{label[:60]!r} cannot be a label; choose one of the list, "
                "or a name of up to 60 characters that starts with a letter or digit"
            )
    return marks
