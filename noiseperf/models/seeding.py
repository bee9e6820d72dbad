"""The process's generators and thread count, borrowed for one training."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

# They belong to the process, so its trainings take turns.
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
    """On a GPU, the quickest kernels add in any order. One with no repeatable twin only warns."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    cudnn, was_on = torch.backends.cudnn, torch.are_deterministic_algorithms_enabled()
    warned, timed = torch.is_deterministic_algorithms_warn_only_enabled(), cudnn.benchmark
    torch.use_deterministic_algorithms(True, warn_only=warned or not was_on)
    cudnn.benchmark = False
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=warned)
        cudnn.benchmark = timed
