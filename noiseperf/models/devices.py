"""Where trainings run, and how many at once."""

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
