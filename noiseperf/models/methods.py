"""From a method's name to its criterion and plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import stgn
from noiseperf.corpus.scoring import unit_noise
from noiseperf.corpus.splits import Split, TaggedSplit
from noiseperf.errors import InputError
from noiseperf.models.loop import Method
from noiseperf.models.method_names import parse_methods
from noiseperf.models.plans import MissedEntitiesPlan, NoiseModelPlan, OutsideBias
from noiseperf.models.recipes import RECIPES, Recipe
from noiseperf.noise.matrix import TransitionMatrix

CLEAN_UNITS = 400  # the Noise Model's published sample


@dataclass(frozen=True)
class Setting:
    """What a method may be told about its trial."""

    given: Split  # the labels that it trains on
    true: Split | None  # known only where the noise was injected
    matrix: TransitionMatrix | None  # likewise, and only for matrix noise
    recipe: Recipe
    seed: int

    @property
    def tagging(self) -> bool:
        return isinstance(self.given, TaggedSplit)

    @property
    def units_per_batch(self) -> float:
        rows, size = len(self.given), self.recipe.batch_size
        if self.recipe.model not in RECIPES:
            return min(size, rows) * len(self.given.classes) / rows
        if isinstance(self.given, TaggedSplit):
            return min(size, len(self.given.classes))
        words = sum(len(text.split()) for text in self.given.texts)
        return float(np.clip(size * rows / max(words, 1), 1, rows))

    def truth(self, method: str, flag: str) -> Split:
        if self.true is None:
            raise InputError(f"{method} needs {flag} where the noise is not injected")
        return self.true


def build_method(name: str, options: Mapping[str, Any], setting: Setting) -> Method:
    """`options` may hold `noise_rate`, `matrix` and `clean`; the truth stands in for each."""
    (parsed,) = parse_methods([name], setting.given.task)
    kind = parsed.kind
    values = {kind.knob: kind.grid[0], **options, **parsed.settings}
    method = _method(parsed.name, values, setting)
    method.rate_factor = values.get("rate_factor", 1.0)
    return method


def _method(name: str, values: dict[str, Any], setting: Setting) -> Method:
    match name:
        case "gce":
            return Method(stgn.GCE(values["q"]))
        case "gnmp":
            return Method(stgn.GNMP(_sigma(values, 1e-3), seed=setting.seed))
        case "gnmo":
            sigma = _sigma(values, 0.05 * 32 / setting.units_per_batch)
            return Method(stgn.GNMO(sigma, seed=setting.seed))
        case "sln":
            return Method(stgn.SLN(_sigma(values, 0.5), seed=setting.seed))
        case "stgn":
            return Method(_stgn(values, setting, None))
        case "gce-stgn":
            return Method(_stgn(values, setting, stgn.GCE(values.get("q", 0.2))))
        case "forward":
            return Method(stgn.ForwardCorrection(values.get("matrix") or _true_matrix(setting)))
        case "noise-model":
            units, classes = map(np.array, values.get("clean") or _draw_clean(setting))
            return NoiseModelPlan(setting.given, units, classes, values.get("subset", 15))
        case "o-bias":
            return OutsideBias(values["bias"])
        case "missed" if isinstance(setting.given, TaggedSplit):
            return MissedEntitiesPlan(setting.given, values["purity"])
    return Method()


def _sigma(values: dict[str, Any], default: float) -> float:
    return values["strength"] * values.get("sigma", default)


def _stgn(values: dict[str, Any], setting: Setting, base: stgn.Criterion | None) -> stgn.STGN:
    """The published σ₀ × batch size: NoisyNER's for tokens, and SST-5's for texts."""
    rate = values.get("noise_rate")
    if rate is None:
        rate = unit_noise(setting.truth("stgn", "--noise-rate"), setting.given) / 100
    published = 5e-4 * 100 if setting.tagging else 1e-2 * 32
    return stgn.STGN(
        len(setting.given.classes),
        rate,
        _sigma(values, published / setting.units_per_batch),
        base=base,
        use_loss=bool(values.get("use_loss", True)),
        use_forgetting=bool(values.get("use_forgetting", True)),
        forgetting_threshold=round(values.get("forgetting", 2)),
        clip=values.get("clip", 20),
        divide_by_probability=bool(values.get("divide", not setting.tagging)),
        seed=setting.seed,
        warn=False,  # the default is fitted to the corpus, and a stronger one was asked for
    )


def _true_matrix(setting: Setting) -> torch.Tensor:
    if setting.matrix is not None:
        return torch.tensor(setting.matrix.probabilities)
    true = setting.truth("forward", "--matrix")
    pairs = torch.tensor(true.classes), torch.tensor(setting.given.classes)
    return stgn.NoiseModel(*pairs, len(true.labels)).matrix


def _draw_clean(setting: Setting) -> tuple[Any, Any]:
    """At most a tenth of the units, or a small corpus would simply be given its true labels."""
    true = setting.truth("noise-model", "--clean-sample").classes
    size = min(CLEAN_UNITS, len(true) // 10 + 1)
    units = np.random.default_rng(setting.seed).choice(len(true), size, replace=False)
    return units, true[units]
