"""Copies of one text whose labels differ: noise that takes no model to see."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels, SpanLabels


@dataclass(frozen=True)
class Conflicts:
    rows: int  # that have a copy with other labels
    least_noise: float  # a fraction; it holds if one text has one right labelling


def find_conflicts(given: Labels, groups: Indices) -> Conflicts:
    """`groups` are of exact copies. At best, the majority of each is right."""
    labelled, sizes = given.spans(), np.bincount(groups)
    rows = given.rows_of(labelled[:, 0])
    starts = given.offsets[rows] if isinstance(given, SpanLabels) else rows
    places = np.column_stack([groups[rows], labelled[:, :2] - starts[:, None], labelled[:, 2]])
    votes = Counter(map(tuple, places[sizes[groups[rows]] > 1].tolist()))
    disputed = [(item[0], n) for item, n in votes.items() if n < sizes[item[0]]]
    involved = int(sum(sizes[group] for group in {group for group, _ in disputed}))
    if isinstance(given, SpanLabels):
        lacking = sum(sizes[group] - n for group, n in disputed if 2 * n >= sizes[group])
        extra = sum(n for group, n in disputed if 2 * n < sizes[group])
        total = max(2 * len(labelled) + lacking - extra, 1)
        return Conflicts(involved, float((lacking + extra) / total))
    majorities = dict(sorted(disputed))  # the largest count of each group comes last
    return Conflicts(involved, (involved - sum(majorities.values())) / len(given))
