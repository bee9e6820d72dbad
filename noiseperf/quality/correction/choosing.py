"""Which items to review next: doubtful ones, whose doubt many others share."""

import numpy as np
from scipy import sparse

from noiseperf.corpus.corpus import Flags, Indices, Labels, SpanLabels, item_keys, numbered, rows_of
from noiseperf.quality.correction.chain import Floats
from noiseperf.quality.correction.learning import Lesson

SHARED_POWER = 0.7  # a review settles less of its kin's doubt the more there is
STILL_UNKNOWN = 0.1  # of that doubt, once one of the kin is chosen
LONGEST = 1.28  # times the corpus's mean length, for the round's mean
LENGTH_PRICES = (0, 0.2, 0.4, 0.6, 0.8, 1)  # the share of an item's cost that is its length


def most_worth_reviewing(lesson: Lesson, open_rows: Flags, size: int) -> Indices:
    """`size` of the open rows."""
    given, kin = lesson.clues.given, lesson.clues.kin
    rows = rows_of(given, np.arange(len(kin)))
    doubts = sparse.csr_array((lesson.belief.doubts * open_rows[rows], (rows, kin)))
    shared = doubts.copy()
    shared.data *= (doubts.sum(axis=0)[doubts.indices] - doubts.data).clip(0) ** SHARED_POWER
    lengths, copies = lengths_of(given), numbered(item_keys(given))
    for price in LENGTH_PRICES:
        costs = 1 - price + price * lengths / lengths.mean()
        chosen = _greedily(
            np.where(open_rows, doubts.sum(axis=1), -np.inf), shared, costs, copies, size
        )
        if lengths[chosen].sum() <= LONGEST * size * lengths.mean():
            break
    return chosen


def lengths_of(split: Labels) -> Floats:
    """How much there is to read."""
    if isinstance(split, SpanLabels):
        return np.diff(split.offsets).astype(float)
    return np.array([len(text) + 1.0 for text in split.texts])


def _greedily(
    own: Floats, shared: sparse.csr_array, costs: Floats, copies: Indices, size: int
) -> Indices:
    """Once an item is chosen, little is left to learn of its kin, and nothing of its copies."""
    unknown, chosen = np.ones(shared.shape[1]), []
    for _ in range(size):
        row = int(np.argmax((own + shared @ unknown) / costs))
        chosen.append(row)
        own[copies == copies[row]] -= 1e6
        own[row] = -np.inf
        unknown[shared.indices[shared.indptr[row] : shared.indptr[row + 1]]] *= STILL_UNKNOWN
    return np.array(chosen, np.int64)
