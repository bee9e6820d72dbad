"""Transition matrices: entry (i, j) is P(given label j | true label i)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.arrays import Indices
from noiseperf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Rows typed with two decimals, such as 0.33 three times, are this far from 1.
ROUNDING = 0.0101


@dataclass(frozen=True, eq=False)
class TransitionMatrix:
    """Rows are true labels and sum to 1; columns are given labels."""

    labels: tuple[str, ...]
    probabilities: NDArray[np.float64]

    def __post_init__(self) -> None:
        values = np.asarray(self.probabilities, dtype=float)
        size = len(self.labels)
        if values.shape != (size, size):
            raise InputError(f"{size} labels need a {size} × {size} matrix, not {values.shape}")
        if not (values >= 0).all():
            raise InputError("the matrix has a negative or missing entry; give probabilities")
        sums = values.sum(axis=1)
        if (off := np.flatnonzero(abs(sums - 1) > ROUNDING)).size:
            remedy = "each row (a true label) must sum to 1"
            if (abs(values.sum(axis=0) - 1) <= ROUNDING).all():
                remedy = "the columns sum to 1, so transpose it: rows must be the true labels"
            raise InputError(f"row {self.labels[off[0]]} sums to {sums[off[0]]:g}; {remedy}")
        object.__setattr__(self, "labels", tuple(str(label) for label in self.labels))
        object.__setattr__(self, "probabilities", values / sums[:, None])

    def __repr__(self) -> str:
        return self.to_frame().round(3).to_string()

    def over(self, labels: tuple[str, ...]) -> "TransitionMatrix":
        """The same noise in a corpus's label order. Labels that it omits stay unchanged."""
        if unknown := [label for label in self.labels if label not in labels]:
            raise InputError(
                f"the matrix names {', '.join(unknown)}, which the corpus lacks; "
                f"use the corpus's labels: {', '.join(labels)}"
            )
        positions = [labels.index(label) for label in self.labels]
        values = np.eye(len(labels))
        values[np.ix_(positions, positions)] = self.probabilities
        return TransitionMatrix(labels, values)

    def sample(self, classes: Indices, rng: np.random.Generator) -> Indices:
        """Redraw each class once, independently, from its row."""
        drawn = np.empty_like(classes)
        for true, row in enumerate(self.probabilities):
            units = np.flatnonzero(classes == true)
            drawn[units] = rng.choice(len(row), size=len(units), p=row)
        return drawn

    def expected_noise(self, classes: Indices) -> float:
        """Percent of these units that are expected to change."""
        return float(100 * (1 - np.diag(self.probabilities)[classes]).mean())

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.probabilities, list(self.labels), list(self.labels))
        return frame.rename_axis(index="true", columns="given")


def matrix_fields(matrix: TransitionMatrix, not_estimable: Iterable[str]) -> dict[str, Any]:
    """In JSON, matrix[true][given], so that the axes cannot be mixed up."""
    return {"matrix": matrix.to_frame().to_dict("index"), "not_estimable": list(not_estimable)}
