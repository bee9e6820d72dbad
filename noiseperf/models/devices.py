"""Where trainings run, how many at once, and how each is made to repeat."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import psutil
import torch

from noiseperf.errors import InputError
from noiseperf.models.recipes import Recipe

LSTM_BYTES = 2**30
ENCODER_BYTES = 8 * 2**30
HOST_BYTES = 2 * 2**30  # of a process that trains on a GPU


def usable_gpus() -> int:
    """`device_count` asks the driver's monitor, which also lists GPUs that torch cannot use."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_device(name: str | None) -> torch.device:
    gpus = usable_gpus()
    known = ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in range(gpus))]
    if name is not None and name not in known:
        raise InputError(f"there is no device {name!r} here; use {' or '.join(known)}")
    return torch.device(name or ("cuda" if gpus else "cpu"))


def take_turn_on_gpus(worker: int, device: str | None) -> None:
    """Make plain `cuda` mean another GPU in each of a machine's worker processes."""
    if device in (None, "cuda") and usable_gpus() > 1:
        torch.cuda.set_device(worker % usable_gpus())


def trials_that_fit(recipe: Recipe, device: str | None) -> int:
    """How many trials at once the memory holds, by a rough allowance for each.

    One small model cannot fill a GPU, so there too, several processes share it.
    """
    chosen, host = choose_device(device), psutil.virtual_memory().available
    each = ENCODER_BYTES if recipe.is_encoder else LSTM_BYTES
    if chosen.type == "cpu":
        return max(1, host // each)
    gpus = range(usable_gpus()) if chosen.index is None else [chosen.index]
    on_each = min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus) // each
    return max(1, min(on_each * len(gpus), host // HOST_BYTES))


# The generators and the thread count belong to the process, so its trainings take turns.
_TURN = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then run in one order, so results do not depend on the number of cores or jobs."""
    with _TURN:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the global generators, and then put them back.

    A user's code draws from Python's and NumPy's too, as `random_state=None` does.
    """
    gpus = [device] if device and device.type == "cuda" else []
    with one_thread(), torch.random.fork_rng(gpus), _deterministic() if gpus else nullcontext():
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(int(seed))
        np.random.seed(seed % 2**32)  # noqa: NPY002
        torch.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


@contextmanager
def _deterministic() -> Iterator[None]:
    """On a GPU, the quickest kernels add in any order.

    With `warn_only`, attention would keep its quick kernel, so that is left to a caller who set it.
    """
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    cudnn, was_on = torch.backends.cudnn, torch.are_deterministic_algorithms_enabled()
    warned, timed = torch.is_deterministic_algorithms_warn_only_enabled(), cudnn.benchmark
    torch.use_deterministic_algorithms(True, warn_only=warned)
    cudnn.benchmark = False
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=warned)
        cudnn.benchmark = timed
