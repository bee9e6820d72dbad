"""Label a file with a trained model."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.options import READING, Reading, public
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs
from noiseperf.training.files.labelling import label_file
from noiseperf.training.model import TrainedModel, counted, load_model


@dataclass(frozen=True)
class Predictions:
    """What `predict` wrote. `items` are sentences, texts or questions."""

    items: int
    task: str
    out: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"Wrote {self.out}: {counted(self.items, self.task)}, labelled by the model"

    __repr__ = __str__


@public(READING)
def predict(
    model: TrainedModel | PathLike,
    file: PathLike,
    *,
    out: PathLike,
    device: str | None = None,
    force: bool = False,
    **shared: Any,
) -> Predictions:
    """Copy `file` to `out` with the model's labels, in place of any that it had.

    `model` is a saved model's folder, or what `load_model` or `train(...).model` gives.
    A corpus file keeps its format. Plain text, one item a line, takes that of `out`'s suffix.
    `label_column` may name a new column, so that the file's own labels stay.
    """
    if not isinstance(file, str | os.PathLike):
        kind = type(file).__name__
        raise InputError(f"file is a {kind}; give a path, or use load_model(...).predict(items)")
    if not isinstance(model, TrainedModel | str | os.PathLike):
        raise InputError(
            f"the model is a {type(model).__name__}; give a saved model's folder, or "
            "train(...).model. An estimator of your own labels with its own predict"
        )
    if not Path(file).is_file():
        fault = "is not an ordinary file; name one" if Path(file).exists() else "does not exist"
        raise InputError(f"{file} {fault}")
    saved = [] if isinstance(model, TrainedModel) else Path(model).glob("*")
    outputs = Outputs("predict", [out], inputs=[file, *saved], force=force)
    loaded = model if isinstance(model, TrainedModel) else load_model(model, device=device)
    with outputs.writing():
        items = label_file(loaded, Path(file), Path(out), Reading(**shared))
    return Predictions(items, loaded.task, str(out))
