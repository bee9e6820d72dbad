"""One item's labels as the page holds them: (start, end, label). A text is one unit long."""

import re
from collections.abc import Sequence
from itertools import pairwise

from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.corpus.marks import Marks
from noiseperf.errors import InputError

NEW_LABEL = re.compile(r"\w[^\x00-\x1f\x7f]{0,59}")  # so no spreadsheet takes it for a formula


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
