"""Which items to review next: doubtful ones, whose doubt many others share."""

import numpy as np
from scipy import sparse

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.quality.correction.model import CorrectionModel

SHARED_POWER = 0.7  # a review settles less of its cluster's doubt the more there is
STILL_UNKNOWN = 0.1  # of that doubt, once one of the cluster is chosen
LONGEST = 1.28  # times the corpus's mean length, for the round's mean
LENGTH_PRICES = (0, 0.2, 0.4, 0.6, 0.8, 1)  # the share of an item's cost that is its length


def most_worth_reviewing(correction: CorrectionModel, open_rows: Flags, size: int) -> Indices:
    """`size` of the open rows."""
    given, clusters = correction.features.given, correction.features.clusters
    rows = given.items.unit_rows
    doubts = sparse.csr_array((correction.posterior.doubts * open_rows[rows], (rows, clusters)))
    shared = doubts.copy()
    shared.data *= (doubts.sum(axis=0)[doubts.indices] - doubts.data).clip(0) ** SHARED_POWER
    lengths, copies = given.items.lengths, given.items.exact_groups
    for price in LENGTH_PRICES:
        costs = 1 - price + price * lengths / lengths.mean()
        chosen = _greedily(
            np.where(open_rows, doubts.sum(axis=1), -np.inf), shared, costs, copies, size
        )
        if lengths[chosen].sum() <= LONGEST * size * lengths.mean():
            break
    return chosen


def _greedily(
    own: Floats, shared: sparse.csr_array, costs: Floats, copies: Indices, size: int
) -> Indices:
    """Once an item is chosen, little is left to learn of its clusters, and nothing of copies."""
    unknown, chosen = np.ones(shared.shape[1]), []
    for _ in range(size):
        row = int(np.argmax((own + shared @ unknown) / costs))
        chosen.append(row)
        own[copies == copies[row]] -= 1e6
        own[row] = -np.inf
        unknown[shared.indices[shared.indptr[row] : shared.indptr[row + 1]]] *= STILL_UNKNOWN
    return np.array(chosen, np.int64)
