"""Arrays that can be made again, kept with a checksum so that damage is never used."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from noiseperf.errors import warn
from noiseperf.store.files import cache_folder, replacing

Arrays = dict[str, np.ndarray]


def cached_arrays(kind: str, key: str, make: Callable[[], Arrays]) -> Arrays:
    """The file is a SHA-256 digest followed by the arrays in the safetensors format."""
    path = cache_folder(kind) / f"{key}.arrays"
    if path.exists() and (arrays := _read(path)):
        return arrays
    arrays = make()
    content = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    with replacing(path) as scratch:
        scratch.write_bytes(hashlib.sha256(content).digest() + content)
    return arrays


def _read(path: Path) -> Arrays | None:
    with path.open("rb") as stream:
        checksum, content = stream.read(hashlib.sha256().digest_size), stream.read()
    if hashlib.sha256(content).digest() == checksum:
        return {name: array.copy() for name, array in load(content).items()}  # writable, for torch
    warn(f"{path} is damaged; making it again")
    return None
