"""The user's own out-of-fold probabilities: one row for each token or text, in corpus order."""

import io
import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noiseperf.corpus.corpus_file import listing
from noiseperf.corpus.splits import Split, TaggedSplit
from noiseperf.errors import InputError
from noiseperf.io.files import PathLike
from noiseperf.io.tables import Table, parse_table, read_bytes
from noiseperf.opinion.opinion import Floats

Probabilities: TypeAlias = PathLike | NDArray[np.floating] | pd.DataFrame

PREFIX = re.compile(r"^[BIESLU]-", re.IGNORECASE)
ROUNDING = 0.03


def read_probabilities(source: Probabilities, given: Split) -> Floats:
    """(units, classes). Named columns come in any order; B- and I- columns are added up.

    An array has no names, so its columns are the corpus's labels in order.
    """
    name, table = "the probabilities", None
    if isinstance(source, pd.DataFrame):
        columns = _columns([str(column) for column in source.columns], given, name)
        values = _by_class({index: source.iloc[:, index] for index in columns}, columns, given)
    elif isinstance(source, np.ndarray | list):
        values = np.asarray(source)
    elif (content := read_bytes(name := str(source))).startswith(b"\x93NUMPY"):
        values = _load_array(content, name)
    else:
        table = parse_table(content, Path(name), expect=given.labels)
        columns = _columns(table.header, given, name)
        values = _by_class({index: table.numbers(index) for index in columns}, columns, given)
    return _checked(values, given, name, table)


def _load_array(content: bytes, name: str) -> NDArray:
    try:
        return np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{name}: {error}; save one array of numbers with numpy.save") from None


def _columns(header: list[str], given: Split, name: str) -> dict[int, int]:
    """The class of each column that names one."""
    folded = {label.casefold(): index for index, label in enumerate(given.labels)}
    exact = {label: index for index, label in enumerate(given.labels)}
    tagging = isinstance(given, TaggedSplit)
    names = [PREFIX.sub("", text) if tagging and text not in exact else text for text in header]
    found = {
        column: exact.get(text, folded[text.casefold()])
        for column, text in enumerate(names)
        if text.casefold() in folded
    }
    if missing := [given.labels[i] for i in np.unique(given.classes) if i not in found.values()]:
        raise InputError(
            f"{name}: no column is named {listing(missing)} (found {listing(header)}); "
            f"give a header with the labels, such as {','.join(given.labels[:6])}"
        )
    return found


def _by_class(cells: dict, columns: dict[int, int], given: Split) -> Floats:
    numbers = np.column_stack([pd.to_numeric(each, errors="coerce") for each in cells.values()])
    return numbers @ np.eye(len(given.labels))[list(columns.values())]


def _checked(values: NDArray, given: Split, name: str, table: Table | None) -> Floats:
    unit = "token" if isinstance(given, TaggedSplit) else "text"
    if values.shape != (len(given.classes), len(given.labels)) or values.dtype.kind not in "fiu":
        raise InputError(
            f"{name}: found {' × '.join(map(str, values.shape))} values; give "
            f"{len(given.classes)} rows of numbers, one for each {unit} of the noisy splits "
            f"(train, then dev, then test), with the columns {listing(given.labels)}"
        )
    sums = values.sum(axis=1, dtype=float)
    for row in np.flatnonzero(~((abs(sums - 1) <= ROUNDING) & (values >= 0).all(axis=1))):
        where = table.where(int(row)) if table else f"{name}, row {row + 1}"
        found = "a value is missing" if np.isnan(sums[row]) else f"the values sum to {sums[row]:g}"
        raise InputError(
            f"{where}: {found}; give probabilities from 0 to 1 that sum to 1, not logits or percent"
        )
    return values / sums[:, None]
