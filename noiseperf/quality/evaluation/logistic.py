"""Cross-fitted multinomial logistic regression, for a few hundred reviewed items.

Every weight has a standard normal prior, so the scale of a feature says how much it may matter.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.quality.correction.descent import minimise

FOLDS = 10
STEPS = 15
MOST_WEIGHTS = 30_000  # in one model; past it, the features that the fewest examples have are cut


@dataclass(frozen=True, eq=False)
class Examples:
    prior: NDArray[np.float32]  # (examples, classes): the scores before anything is learned
    tied: NDArray[np.float32]  # (examples, classes, few): evidence for a class, one weight for all
    features: sparse.csr_array  # (examples, many): each has a weight for each class


class CrossFit:
    """One model without each fold, and a last that learns from all. They are fitted at once."""

    def __init__(self, examples: Examples, true: Indices, folds: Indices) -> None:
        count, classes, ties = examples.tied.shape
        uses = np.bincount(examples.features.indices, minlength=examples.features.shape[1])
        kept = min(np.count_nonzero(uses), MOST_WEIGHTS // classes)
        self._columns = np.sort(np.argsort(-uses, kind="stable")[:kept])
        features = examples.features[:, self._columns].astype(np.float32)
        # Classes come first, so that sums over them run along whole rows.
        tied = examples.tied.transpose(1, 0, 2).reshape(classes * count, ties)
        transposed, models = features.T.tocsr(), FOLDS + 1
        seen = (folds[:, None] != np.arange(models)).astype(np.float32)
        wanted = np.equal.outer(np.arange(classes), true).astype(np.float32)[:, :, None]
        prior = examples.prior.T[:, :, None]

        def unpacked(flat: NDArray) -> tuple[NDArray, NDArray]:
            shared, own = np.split(flat, [ties * models])
            return shared.reshape(ties, models), own.reshape(kept, classes * models)

        def scores(flat: NDArray) -> NDArray:
            """(classes, examples, models), as log probabilities."""
            shared, own = unpacked(flat)
            found = (tied @ shared).reshape(classes, count, models) + prior
            found += (features @ own).reshape(count, classes, models).transpose(1, 0, 2)
            found -= found.max(axis=0)
            return found - np.log(np.exp(found).sum(axis=0))

        def loss(flat: NDArray) -> tuple[float, NDArray]:
            logs = scores(flat)
            errors = (np.exp(logs) - wanted) * seen
            shared = tied.T @ errors.reshape(classes * count, models)
            own = transposed @ errors.transpose(1, 0, 2).reshape(count, classes * models)
            value = float(flat @ flat) / 2 - float((logs * wanted * seen).sum())
            return value, np.concatenate([shared, own], axis=None) + flat

        doubt = 0.2 / classes  # p(1 − p) of a class, roughly
        curvatures = [
            np.repeat((tied**2).sum(axis=0), models),
            np.repeat((features**2).sum(axis=0), classes * models),
        ]
        flat = minimise(loss, 1 + doubt * np.concatenate(curvatures, dtype=np.float32), STEPS)
        shared, own = unpacked(flat)
        self._shared, self._own = shared[:, -1], own.reshape(kept, classes, models)[:, :, -1]
        self.held_out: Floats = np.exp(scores(flat)[:, np.arange(count), folds].T, dtype=float)

    def predict(self, examples: Examples) -> Floats:
        """(examples, classes), by the model that learned from all."""
        own = examples.features[:, self._columns] @ self._own
        return special.softmax(examples.prior + examples.tied @ self._shared + own, axis=1)


def indicators(values: Indices, scale: float = 1.0, width: int | None = None) -> sparse.csr_array:
    """One column for each value."""
    cells = np.full(len(values), scale, np.float32), values, np.arange(len(values) + 1)
    return sparse.csr_array(cells, (len(values), width or values.max(initial=0) + 1))
