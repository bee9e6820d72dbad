"""What a working model is told of a review, and what it expects the true labels to be.

It only sharpens an estimate, which holds however poor the model is. The scales of the models'
features were chosen on the development sets of the evaluation scorecard.
"""

from dataclasses import dataclass
from typing import Protocol

from scipy import sparse

from noiseperf.corpus.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class ReviewedSpans:
    rows: Indices
    spans: Indices  # the true ones, as (start, end, class) in the units of the whole corpus
    folds: Indices  # of every item of the corpus; -1 for the unreviewed
    weights: Floats  # that each unreviewed item would have had in the sample; 0 for the reviewed


@dataclass(frozen=True, eq=False)
class Expectation:
    """Of the number of true spans in each cell of the candidates."""

    held_out: sparse.csr_array  # (reviewed items, cells), by models that did not learn from them
    unreviewed: Floats  # (cells,): in all the other items together
    covariance: sparse.csr_array  # (cells, cells): of those items' counts, by their weights


class WorkingModel(Protocol):
    def expect(self, reviewed: ReviewedSpans) -> Expectation: ...


def scale_of_each(labellings: int) -> float:
    """For features that each labelling has: many labellings together weigh as three do."""
    return min(1, 3 / labellings) ** 0.5
