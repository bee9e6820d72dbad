"""The training methods by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from noiseperf.corpus.splits import Split
from noiseperf.errors import InputError
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.training.loop import Method
from noiseperf.training.recipes import Recipe

METHODS = ("ce",)


@dataclass(frozen=True)
class Setting:
    """What a method may be told about its trial."""

    given: Split  # the labels that it trains on
    true: Split | None  # known only where the noise was injected
    matrix: TransitionMatrix | None  # likewise, and only for matrix noise
    recipe: Recipe
    seed: int


def check_method(name: str) -> None:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; use {', '.join(METHODS)}")


def build_method(name: str, options: Mapping[str, Any], setting: Setting) -> Method:
    check_method(name)
    return Method()
