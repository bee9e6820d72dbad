"""Training methods by name, with settings: `stgn:strength=3:forgetting=1`. Needs no torch."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

from noiseperf.corpus.splits import Corpus
from noiseperf.errors import InputError, NoiseperfWarning

Settings = dict[str, float]

MAX_CANDIDATES = 5  # the length of every grid
EPOCHS_TO_ADAPT = 10  # STGN moves σ by a tenth of its start at each visit
MAX_CLASSES_TO_DIVIDE = 10  # STGN's 1 / softmax grows with the classes, and at 20 stops learning

# Each setting's least and greatest value.
RANGES = {
    "rate_factor": (1e-6, 1e6),
    "strength": (0, 1e6),
    "sigma": (0, 1e6),
    "q": (1e-6, 1),
    "noise_rate": (0, 1),
    "forgetting": (0, 1e6),
    "clip": (1e-6, 1e12),
    "use_loss": (0, 1),
    "use_forgetting": (0, 1),
    "divide": (0, 1),
    "subset": (1, 1e12),
    "purity": (1e-6, 1),
    "bias": (0, 30),
}


@dataclass(frozen=True)
class Kind:
    knob: str  # the one setting that tuning varies
    grid: tuple[float, ...]  # its default first
    others: tuple[str, ...] = ()
    needs: str | None = None  # "rate", "matrix" or "clean"
    tagging_only: bool = False

    @property
    def settings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.knob, *self.others, "rate_factor")))


_FACTORS = (1, 0.3, 3, 0.1, 10)
_STGN = ("sigma", "noise_rate", "forgetting", "clip", "use_loss", "use_forgetting", "divide")
METHODS = {
    "ce": Kind("rate_factor", _FACTORS),
    "gce": Kind("q", (0.7, 0.4, 0.2, 1, 0.1)),
    "gnmp": Kind("strength", _FACTORS, ("sigma",)),
    "gnmo": Kind("strength", _FACTORS, ("sigma",)),
    "sln": Kind("strength", _FACTORS, ("sigma",)),
    "stgn": Kind("strength", _FACTORS, _STGN, needs="rate"),
    "gce-stgn": Kind("strength", _FACTORS, (*_STGN, "q"), needs="rate"),
    "noise-model": Kind("rate_factor", _FACTORS, ("subset",), needs="clean"),
    "forward": Kind("rate_factor", _FACTORS, needs="matrix"),
    "o-bias": Kind("bias", (2.3, 1.2, 3.5, 0.6, 4.6), tagging_only=True),
    "missed": Kind("purity", (0.9, 0.75, 1, 0.6, 0.45), tagging_only=True),
}


@dataclass(frozen=True)
class MethodName:
    name: str
    settings: Settings = field(default_factory=dict)

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{k}={v:g}" for k, v in sorted(self.settings.items()))])

    @property
    def kind(self) -> Kind:
        return METHODS[self.name]

    def defaults_for(self, corpus: Corpus) -> Settings:
        """Where the published settings would not suit a corpus."""
        divides = "divide" in self.kind.others and "divide" not in self.settings
        too_many = corpus.task != "tagging" and len(corpus.labels) > MAX_CLASSES_TO_DIVIDE
        return {"divide": 0} if divides and too_many else {}

    def at_rate_of(self, baseline: "MethodName") -> "MethodName":
        """With the baseline's tuned learning rate, unless the method sets or tunes its own."""
        if self.kind.knob == "rate_factor":
            return self
        return MethodName(self.name, baseline.settings | self.settings)

    def candidates(self, count: int) -> list["MethodName"]:
        """What tuning tries. A knob that the user has set stays as it is."""
        knob, grid = self.kind.knob, self.kind.grid
        if knob in self.settings:
            return [self]
        return [self, *(MethodName(self.name, self.settings | {knob: v}) for v in grid[1:count])]


def parse_method(text: str) -> MethodName:
    name, *parts = (part.strip() for part in text.lower().split(":"))
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; use {', '.join(METHODS)}")
    return MethodName(name, dict(_setting(name, part) for part in parts))


def parse_methods(methods: str | Iterable[str], task: str) -> list[MethodName]:
    """Distinct methods, from a list or from names joined by commas."""
    texts = methods.strip(", ").split(",") if isinstance(methods, str) else list(methods) or [""]
    distinct = {str(method): method for method in map(parse_method, texts)}
    for method in distinct.values():
        if method.kind.tagging_only and task != "tagging":
            raise InputError(f"{method.name} is for tagging; leave it out for this corpus")
    return list(distinct.values())


def warn_if_too_short(methods: Iterable[MethodName], epochs: int) -> None:
    if epochs < EPOCHS_TO_ADAPT and any(method.name.endswith("stgn") for method in methods):
        warnings.warn(
            f"the run is too short for STGN: its σ needs {EPOCHS_TO_ADAPT} visits to a sample "
            f"to adapt, and gets {epochs}; give --epochs {EPOCHS_TO_ADAPT} or more",
            NoiseperfWarning,
            stacklevel=3,
        )


def _setting(method: str, text: str) -> tuple[str, float]:
    key, _, value = text.partition("=")
    key, known = key.strip().replace("-", "_"), METHODS[method].settings
    if key not in known:
        raise InputError(f"{method} has no setting {key!r}; it has {', '.join(known)}")
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    low, high = RANGES[key]
    if not low <= number <= high:
        raise InputError(f"{method}: {key} is {value!r}; give a number from {low:g} to {high:g}")
    return key, number
