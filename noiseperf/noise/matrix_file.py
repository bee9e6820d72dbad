"""A transition matrix as a table: given labels in the header, the true label first in each row."""

import csv
import io

import numpy as np

from noiseperf.errors import InputError
from noiseperf.formats.tables import as_text_cell, read_table
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.options import public
from noiseperf.store.files import PathLike, write_text


@public()
def read_matrix(path: PathLike, labels: tuple[str, ...] | None = None) -> TransitionMatrix:
    """Rows and columns may come in any order. With `labels`, the result is over those."""
    table = read_table(path)
    given = [_label(name, labels) for name in table.header[1:]]
    true = [_label(name, labels) for name in table.column(0)]
    if sorted(given) != sorted(true) or len(set(true)) != len(true) or not true:
        raise InputError(
            f"{path}, line {table.header_line}: the columns are {', '.join(given[:12])} but the "
            f"rows are {', '.join(true[:12])}; name each label once in both, as in "
            "',O,PER' / 'O,1,0' / 'PER,0.4,0.6'"
        )
    values = np.column_stack([table.numbers(1 + given.index(label)) for label in true])
    for row in np.flatnonzero(np.isnan(values).any(axis=1)):
        raise InputError(f"{table.where(int(row))}: a cell is empty; write 0 there")
    try:
        matrix = TransitionMatrix(tuple(true), values)
        return matrix if labels is None else matrix.over(labels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _label(name: str, labels: tuple[str, ...] | None) -> str:
    """The corpus's spelling of a label, where only the letter case differs."""
    alike = [label for label in labels or () if label.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def write_matrix(matrix: TransitionMatrix, path: PathLike) -> None:
    text = io.StringIO()
    names = [as_text_cell(label) for label in matrix.labels]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["", *names])
    for name, row in zip(names, matrix.probabilities, strict=True):
        writer.writerow([name, *(f"{value:.6g}" for value in row)])
    write_text(path, text.getvalue())
