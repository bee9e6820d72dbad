"""Compare two labellings of one text: scores, kinds of error, and the transition matrix."""

from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from noiseperf.corpus.options import ReadingOptions, spelled_out
from noiseperf.corpus.reading import read_pair
from noiseperf.corpus.scoring import Counts, count, count_by_class, entity_noise, unit_noise
from noiseperf.io.files import PathLike
from noiseperf.io.results import Outputs
from noiseperf.noise.error_kinds import confusion, errors_by_class, row_shares
from noiseperf.noise.matrix import TransitionMatrix, matrix_fields
from noiseperf.noise.matrix_file import write_matrix
from noiseperf.noise.spans import KINDS, TYPE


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
        lines = [
            self.to_frame().to_string(float_format="%.2f"),
            f"\nTaking the first file as true: {noise}.",
            f"\nP(given | true), by {'token' if 'token_noise' in self.noise else 'text'}:",
            repr(self.matrix),
        ]
        if self.not_estimable:
            lines.append(f"Not estimable, never being true: {', '.join(self.not_estimable)}")
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(float_format="%.2f")


def _fields(counts: Counts) -> dict[str, Any]:
    names = ("precision", "recall", "f1", "gold", "predicted", "correct")
    return {name: getattr(counts, name) for name in names}


@spelled_out
def score(
    gold: PathLike,
    predicted: PathLike,
    *,
    matrix: PathLike | None = None,
    force: bool = False,
    **reading: Unpack[ReadingOptions],
) -> Score:
    """Score a file of predicted (or noisy) labels against a file of true ones.

    With `matrix`, the transition matrix is also written there, as a CSV file that `noise` takes.
    `reading` are the options of `load_corpus` that say how to read a file.
    """
    outputs = Outputs("score", [matrix], inputs=[gold, predicted], force=force)
    true, given = (file.split for file in read_pair(gold, predicted, **reading))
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
    strict = bool(reading.get("strict"))
    return Score(count(true, given), classes, errors, noise, transitions, absent, strict)
