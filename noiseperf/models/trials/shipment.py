"""A Learner, packed for a worker that shares no disk with the caller."""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from noiseperf.models.devices import one_thread
from noiseperf.models.learner import Learner

# An optimiser's state, and weights for other frameworks.
NOT_LOADED = {".pt", ".pth", ".h5", ".msgpack", ".onnx", ".ot"}


class Shipment:
    """An encoder's files go along, since each trial loads its first weights from them."""

    def __init__(self, learner: Learner) -> None:
        recipe = learner.recipe
        self._files = _encoder_files(recipe.model) if recipe.is_encoder else {}
        parts = learner.corpus, recipe, learner.device
        self._packed = cloudpickle.dumps(parts if self._files else learner)
        self._learner: Learner | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Workers fetch it from each other, and each unpacks its own."""
        return {"_files": self._files, "_packed": self._packed, "_learner": None}

    def unpacked(self) -> Learner:
        with one_thread():
            self._learner = self._learner or self._unpack()
            return self._learner

    def _unpack(self) -> Learner:
        if not self._files:
            return pickle.loads(self._packed)
        self._folder = tempfile.TemporaryDirectory(prefix="noiseperf-")  # goes when this does
        for name, content in self._files.items():
            Path(self._folder.name, name).write_bytes(content)
        corpus, recipe, device = pickle.loads(self._packed)
        return Learner(corpus, replace(recipe, model=self._folder.name), device)


def _encoder_files(name: str) -> dict[str, bytes]:
    folder = Path(name)
    if not folder.is_dir():
        from transformers.utils import cached_file

        from noiseperf.models.encoders.loading import load_part

        load_part("AutoModel", name)  # brings its weights into the cache
        folder = Path(str(cached_file(name, "config.json"))).parent
    skipped = NOT_LOADED | ({".bin"} if any(folder.glob("*.safetensors")) else set())
    files = [file for file in folder.iterdir() if file.is_file() and file.suffix not in skipped]
    return {file.name: file.read_bytes() for file in files}
