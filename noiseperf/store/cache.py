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
    """The file is a SHA-256 digest followed by the arrays in the safetensors format.

    A cache that is full or read-only costs time at the next run, and nothing at this one.
    """
    path = cache_folder(kind) / f"{key}.arrays"
    if arrays := _read(path):
        return arrays
    arrays = make()
    content = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    try:
        with replacing(path, private=True) as scratch:
            scratch.write_bytes(hashlib.sha256(content).digest() + content)
    except OSError as error:
        warn(
            f"nothing could be kept in the cache ({error.strerror}), so the next run will do this "
            "work again; make room there, or name another folder in NOISEPERF_CACHE"
        )
    return arrays


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as stream:
            checksum, content = stream.read(hashlib.sha256().digest_size), stream.read()
    except OSError:
        return None
    if hashlib.sha256(content).digest() == checksum:
        return {name: array.copy() for name, array in load(content).items()}  # writable, for torch
    warn(f"{path.name} in the cache is damaged; making it again")
    return None
