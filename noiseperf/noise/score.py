"""Compare two labellings of one text: scores, kinds of error, and the transition matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noiseperf.corpus.metrics import Counts, count, count_by_class, entity_noise, unit_noise
from noiseperf.formats.source_file import listing
from noiseperf.noise.error_kinds import confusion, errors_by_class, row_shares
from noiseperf.noise.labellings import read_labellings
from noiseperf.noise.matrix import TransitionMatrix, matrix_fields
from noiseperf.noise.matrix_file import write_matrix
from noiseperf.noise.spans import KINDS, TYPE
from noiseperf.options import READING, Dataset, Reading, public
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

MOST_ROWS = 25  # of classes, printed
MOST_IN_MATRIX = 15
CONFUSIONS = 10  # printed in place of a larger matrix


@dataclass(frozen=True)
class Score:
    """Scores and noise are on 0-100. For texts, all three scores are the accuracy."""

    overall: Counts
    classes: dict[str, Counts]
    errors_by_class: dict[str, dict[str, int]]  # texts have only errors of type
    noise: dict[str, float]  # entity_noise and token_noise, or label_noise
    matrix: TransitionMatrix
    not_estimable: tuple[str, ...]  # absent from the gold file: their rows are the identity's
    strict: bool

    @property
    def precision(self) -> float:
        return self.overall.precision

    @property
    def recall(self) -> float:
        return self.overall.recall

    @property
    def f1(self) -> float:
        return self.overall.f1

    @property
    def errors(self) -> dict[str, int]:
        rows = self.errors_by_class.values()
        return {kind: sum(row.get(kind, 0) for row in rows) for kind in KINDS}

    def to_dict(self) -> dict[str, Any]:
        classes = {
            label: _fields(counts) | {"errors": self.errors_by_class[label]}
            for label, counts in self.classes.items()
        }
        return (
            _fields(self.overall)
            | {"classes": classes, "errors": self.errors, "strict": self.strict}
            | self.noise
            | matrix_fields(self.matrix, self.not_estimable)
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [_fields(self.classes[name]) | row for name, row in self.errors_by_class.items()]
        whole = _fields(self.overall) | self.errors
        frame = pd.DataFrame([*rows, whole], index=[*self.classes, "(all)"])
        return frame if "entity_noise" in self.noise else frame.drop(columns=list(KINDS))

    def __str__(self) -> str:
        noise = ", ".join(f"{key.replace('_', ' ')} {x:.2f}%" for key, x in self.noise.items())
        unit = "token" if "token_noise" in self.noise else "text"
        lines = [self._worst().to_string(float_format="%.2f")]
        if len(self.classes) > MOST_ROWS:
            lines.append(
                f"These are the {MOST_ROWS} of {len(self.classes):,} classes with the most "
                "errors; --json has them all."
            )
        lines.append(f"\nTaking the first labelling as true: {noise}.")
        if len(self.matrix.labels) <= MOST_IN_MATRIX:
            lines += [f"\nP(given | true), by {unit}:", repr(self.matrix)]
        elif confusions := self._confusions():
            lines.append(f"\nThe largest of P(given | true), by {unit}; --matrix writes them all:")
            lines += confusions
        if self.not_estimable:
            lines.append(f"Not estimable, never being true: {listing(self.not_estimable)}")
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self._worst().to_html(float_format="%.2f")

    def _worst(self) -> pd.DataFrame:
        frame = self.to_frame()
        if len(self.classes) <= MOST_ROWS:
            return frame
        errors = (frame["gold"] + frame["predicted"] - 2 * frame["correct"]).to_numpy()[:-1]
        return frame.iloc[[*np.argsort(-errors, kind="stable")[:MOST_ROWS], -1]]

    def _confusions(self) -> list[str]:
        labels, shares = self.matrix.labels, self.matrix.probabilities
        wrong = shares - np.diag(np.diag(shares))
        largest = np.argsort(-wrong, axis=None, kind="stable")[:CONFUSIONS]
        cells = zip(*np.unravel_index(largest, wrong.shape), strict=True)
        return [f"{wrong[i, j]:.3f}  {labels[i]} → {labels[j]}" for i, j in cells if wrong[i, j]]


def _fields(counts: Counts) -> dict[str, Any]:
    names = ("precision", "recall", "f1", "gold", "predicted", "correct")
    return {name: getattr(counts, name) for name in names}


@public(READING)
def score(
    gold: PathLike | Dataset,
    predicted: PathLike | Dataset | None = None,
    *,
    predicted_column: str | int | None = None,
    matrix: PathLike | None = None,
    force: bool = False,
    **shared: Any,
) -> Score:
    """Score predicted (or noisy) labels against true ones.

    Each is a file, data from Python, or bare labels: a list of them, or of lists of tags. Without
    `predicted`, they are in `gold`: in `predicted_column`, or last as in conlleval's input.
    With `matrix`, the transition matrix is also written there, as a CSV file that `noise` takes.
    The other options are those of `load_corpus` that say how to read a file.
    """
    outputs = Outputs("score", [matrix], inputs=[gold, predicted], force=force)
    true, given = read_labellings(gold, predicted, predicted_column, Reading(**shared))
    classes, joint = count_by_class(true, given), confusion(true, given)
    table = dict(zip(true.labels, errors_by_class(true, given).astype(int).tolist(), strict=True))
    if true.task == "tagging":
        errors = {label: dict(zip(KINDS, table[label], strict=True)) for label in classes}
        noise = {"entity_noise": entity_noise(true, given), "token_noise": unit_noise(true, given)}
    else:
        errors = {label: {KINDS[TYPE]: table[label][TYPE]} for label in classes}
        noise = {"label_noise": unit_noise(true, given)}
    transitions = TransitionMatrix(true.labels, row_shares(joint))
    if matrix is not None:
        with outputs.writing():
            write_matrix(transitions, matrix)
    absent = tuple(label for label, row in zip(true.labels, joint, strict=True) if not row.any())
    strict = bool(shared.get("strict"))
    return Score(count(true, given), classes, errors, noise, transitions, absent, strict)
