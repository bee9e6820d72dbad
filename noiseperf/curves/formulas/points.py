"""The measured points of one curve, and where they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas.expressions import Floats
from noiseperf.errors import InputError

# A study from 0.01 to 0.99 speaks for 0 and 1 too.
REACH = 0.05
MAX_POINTS = 10_000


@dataclass(frozen=True)
class Origin:
    """What a formula belongs to. None where the points did not say."""

    noise: str | None = None
    method: str | None = None
    corpus: str | None = None
    model: str | None = None
    recipe: str | None = None
    scored_on: str = "clean"
    size: float | None = None  # of the training data; in a study, a share of it
    metric: str = "F1"  # or "accuracy"


def titles(origins: list[Origin]) -> list[str]:
    """Each curve's noise, followed by whatever else tells it from the others."""
    fields = ("method", "corpus", "model", "recipe", "scored_on")
    varying = [name for name in fields if len({getattr(each, name) for each in origins}) > 1]
    sized = len({origin.size for origin in origins}) > 1
    parts = [
        [getattr(origin, name) for name in ("noise", *varying)]
        + [f"size {origin.size:g}" if sized and origin.size else None]
        for origin in origins
    ]
    return [", ".join(filter(None, names)) or "curve" for names in parts]


def origin_of(record: dict[str, Any]) -> Origin:
    """From a stored formula."""
    names = [field.name for field in fields(Origin) if record.get(field.name) is not None]
    known: dict[str, Any] = {
        name: (float if name == "size" else str)(record[name]) for name in names
    }
    return Origin(**known)


def metric_of_all(origins: Iterable[Origin]) -> str:
    return "accuracy" if {origin.metric for origin in origins} == {"accuracy"} else "F1"


@dataclass(frozen=True, eq=False)
class Points:
    levels: Floats
    scores: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, chosen: np.ndarray) -> "Points":
        return Points(self.levels[chosen], self.scores[chosen], self.weights[chosen])

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each point's place among the distinct levels."""
        return np.unique(self.levels, return_inverse=True)[1]

    @property
    def distinct(self) -> int:
        return int(self.ranks.max(initial=-1)) + 1


def reach_of(levels: Floats) -> tuple[float, float]:
    """The range that these sorted levels speak for. With none, as in a published formula, all."""
    low, high = levels[[0, -1]].tolist() if len(levels) else (0, 1)
    return 0.0 if low <= REACH else low, 1.0 if high >= 1 - REACH else high


def checked_points(levels: ArrayLike, scores: ArrayLike, weights: ArrayLike | None) -> Points:
    """Points in order of level, so that no result depends on the order of the rows.

    Those that lack a level or a score are left out.
    """
    try:
        x, y = np.asarray(levels, dtype=float), np.asarray(scores, dtype=float)
        w = np.ones_like(x) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"levels, scores and weights must be numbers: {error}") from None
    if x.ndim != 1 or not x.shape == y.shape == w.shape:
        raise InputError(
            f"levels, scores and weights must be lists of one length; "
            f"their shapes are {x.shape}, {y.shape} and {w.shape}"
        )
    if len(x) > MAX_POINTS:
        raise InputError(
            f"a curve has {len(x):,} points, and the limit is {MAX_POINTS:,}; average the repeats"
        )
    if len(wrong := x[(x < 0) | (x > 1)]):
        raise InputError(f"level {wrong[0]:g} is outside 0-1; divide levels in percent by 100")
    if len(wrong := y[(y < 0) | (y > 100)]):
        raise InputError(f"score {wrong[0]:g} is outside 0-100")
    if not (np.isfinite(w) & (w > 0)).all():
        raise InputError("weights must be positive and finite")
    order = np.lexsort((y, x))
    return Points(x, y, w)[order[~np.isnan(x + y)[order]]]
