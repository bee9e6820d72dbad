"""Compare two labellings of one text: scores, kinds of error, and the transition matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from noiseperf.corpus.labels import concatenate
from noiseperf.corpus.metrics import Counts, count, count_by_class, entity_noise, unit_noise
from noiseperf.formats.source_file import listing
from noiseperf.noise.error_kinds import confusion, errors_by_class, row_shares
from noiseperf.noise.labellings import read_splits
from noiseperf.noise.matrix import TransitionMatrix, matrix_fields, write_matrix
from noiseperf.noise.spans import KINDS, TYPE
from noiseperf.options import READING, Dataset, Reading, public
from noiseperf.quality.loading import merged_by_votes
from noiseperf.report.result import Line, Result, TextTable
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

MOST_ROWS = 25  # of classes, printed
MOST_IN_MATRIX = 15
CONFUSIONS = 10  # printed in place of a larger matrix


@dataclass(frozen=True, repr=False)
class Score(Result):
    """Scores and noise are on 0-100. For texts, all three scores are the accuracy."""

    overall: Counts
    classes: dict[str, Counts]
    errors_by_class: dict[str, dict[str, int]]  # texts have only errors of type
    noise: dict[str, float]  # entity_noise and token_noise, or label_noise
    matrix: TransitionMatrix
    not_estimable: tuple[str, ...]  # absent from the gold file: their rows are the identity's
    strict: bool
    splits: dict[str, Counts] = field(default_factory=dict)  # where two folders have several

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
            | ({"splits": {x: _fields(c) for x, c in self.splits.items()}} if self.splits else {})
            | matrix_fields(self.matrix, self.not_estimable)
        )

    def to_frame(self) -> pd.DataFrame:
        rows = [_fields(self.classes[name]) | row for name, row in self.errors_by_class.items()]
        whole = _fields(self.overall) | self.errors
        frame = pd.DataFrame([*rows, whole], index=[*self.classes, "(all)"])
        return frame if "entity_noise" in self.noise else frame.drop(columns=list(KINDS))

    def lines(self) -> Iterator[Line]:
        noise = ", ".join(f"{key.replace('_', ' ')} {x:.2f}%" for key, x in self.noise.items())
        unit, metric = ("token", "F1") if "token_noise" in self.noise else ("text", "Accuracy")
        worst = self._worst().map(lambda x: f"{x:.2f}" if isinstance(x, float) else str(x))
        yield TextTable({"": list(worst.index)} | {str(x): list(worst[x]) for x in worst})
        if len(self.classes) > MOST_ROWS:
            yield (
                f"These are the {MOST_ROWS} of {len(self.classes):,} classes with the most "
                "errors; --json has them all."
            )
        if by_split := ", ".join(f"{name} {x.f1:.2f}" for name, x in self.splits.items()):
            yield f"\n{metric} by split: {by_split}."
        yield f"\nTaking the first labelling as true: {noise}."
        if len(self.matrix.labels) <= MOST_IN_MATRIX:
            yield f"\nP(given | true), by {unit}:\n{self.matrix!r}"
        elif confusions := self._confusions():
            yield f"\nThe largest of P(given | true), by {unit}; --matrix writes them all:"
            yield from confusions
        if self.not_estimable:
            yield f"Not estimable, never being true: {listing(self.not_estimable)}"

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

    Each is a file, a folder of splits, data from Python, or a list of labels or of lists of tags.
    Without `predicted`, both are in `gold`: see `predicted_column`, or as conlleval takes them.
    With `matrix`, the transition matrix is also written there, as a CSV file that `noise` takes.
    The other options are those of `load_corpus` that say how to read a file.
    """
    outputs = Outputs("score", [matrix], inputs=[gold, predicted], force=force)
    pairs = read_splits(gold, predicted, predicted_column, Reading(merge=merged_by_votes, **shared))
    true, given = (concatenate(side) for side in zip(*pairs.values(), strict=True))
    classes, joint = count_by_class(true, given), confusion(true, given)
    table = dict(zip(true.labels, errors_by_class(true, given).astype(int).tolist(), strict=True))
    if true.tagging:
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
    splits = {name: count(*pair) for name, pair in pairs.items() if len(pairs) > 1}
    return Score(count(true, given), classes, errors, noise, transitions, absent, strict, splits)
