"""The settings behind the published results."""

from typing import Any

from stgn.losses import GCE, require
from stgn.tailored import STGN

_FIELDS = ("noise_rate", "sigma", "forgetting_threshold", "clip", "divide_by_probability", "q")
_PRESETS = {
    "sst5-20": (0.2, 5e-3, 2, 10, True, None),
    "sst5-40": (0.4, 1e-2, 1, 20, True, None),
    "sst5-60": (0.6, 1e-2, 3, 20, True, None),
    "sst5-gce-20": (0.2, 5e-3, 2, 10, True, 0.2),
    "sst5-gce-40": (0.4, 1e-2, 2, 10, True, 0.2),
    "sst5-gce-60": (0.6, 5e-3, 2, 20, True, 0.4),
    "noisyner": (0.3, 5e-4, 10, 20, False, None),
    "wikihow": (0.15, 5e-4, 0, 30, True, None),
}


def preset(name: str, num_samples: int, **changes: Any) -> STGN:
    """STGN as published for a task; `changes` are any of its keyword arguments.

    Each sigma belongs to its batch size: 32 texts for sst5, 100 tokens for noisyner and 48
    questions for wikihow.
    """
    require(name in _PRESETS, f"no preset is named {name!r}; choose from {', '.join(_PRESETS)}")
    settings: dict[str, Any] = dict(zip(_FIELDS, _PRESETS[name], strict=True))
    if q := settings.pop("q"):
        settings["base"] = GCE(q)
    return STGN(num_samples, **settings | changes)
