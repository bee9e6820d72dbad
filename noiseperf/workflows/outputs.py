"""What the workflows on a user's own labels share when they hand back results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.files import PathLike
from noiseperf.noise.matrix import TransitionMatrix


def refuse_to_overwrite(out: PathLike | None, inputs: Iterable[PathLike]) -> None:
    if out is None or not Path(out).exists():
        return
    if Path(out).is_dir():
        raise InputError(f"{out} is a folder; name a file to write")
    if any(Path(path).exists() and Path(path).samefile(out) for path in inputs):
        raise InputError(f"{out} is an input, and would be lost; name another file to write")


def matrix_fields(matrix: TransitionMatrix, not_estimable: Iterable[str]) -> dict[str, Any]:
    """In JSON, matrix[true][given], so that the axes cannot be mixed up."""
    return {"matrix": matrix.to_frame().to_dict("index"), "not_estimable": list(not_estimable)}
