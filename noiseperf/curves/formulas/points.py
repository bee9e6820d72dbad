"""The measured points of one curve, and where they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.errors import InputError, warn
from noiseperf.report.result import Result
from noiseperf.sampling.intervals import Floats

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

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        """From a stored formula."""
        names = [each.name for each in fields(cls) if record.get(each.name) is not None]
        known: dict[str, Any] = {x: (float if x == "size" else str)(record[x]) for x in names}
        return cls(**known)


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


class HasOrigin(Protocol):
    @property
    def origin(self) -> Origin: ...


Formula = TypeVar("Formula", bound=HasOrigin)


class ByNoise(Result, list[Formula]):
    """A list that a noise's name also indexes, or a whole title such as "uni, stgn"."""

    def titled(self) -> list[tuple[Formula, str]]:
        return list(zip(self, titles([each.origin for each in self]), strict=True))

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        found = [each for each, title in self.titled() if key in (title, *title.split(", "))]
        found = [each for each in self if each.origin.noise == key] or found
        if len(found) != 1:
            names = [title for _, title in self.titled()]
            raise KeyError(f"{len(found)} formulas are named {key!r}; there are {names}")
        return found[0]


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

    def missed_by(self, mse: float) -> bool:
        """Whether a formula with this error does hardly better than a flat line."""
        return bool(mse > 0.9 * self.scores.var())


def reach_of(levels: Floats) -> tuple[float, float]:
    """The range that these sorted levels speak for. With none, as in a published formula, all."""
    low, high = levels[[0, -1]].tolist() if len(levels) else (0, 1)
    return 0.0 if low <= REACH else low, 1.0 if high >= 1 - REACH else high


def checked_levels(levels: ArrayLike, reach: tuple[float, float] = (0, 1)) -> Floats:
    """As an array. Any beyond a formula's `reach` bring a warning."""
    at, (low, high) = np.asarray(levels, dtype=float), reach
    if len(wrong := at[(at < 0) | (at > 1)]):
        raise InputError(f"level {wrong[0]:g} is outside 0-1; divide levels in percent by 100")
    if ((at < low) | (at > high)).any():
        warn(f"extrapolating: the formula was fitted at levels {low:g} to {high:g}")
    return at


def checked_points(
    levels: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None
) -> Points:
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
    checked_levels(x)
    if len(wrong := y[(y < 0) | (y > 100)]):
        raise InputError(f"score {wrong[0]:g} is outside 0-100")
    if not (np.isfinite(w) & (w > 0)).all():
        raise InputError("weights must be positive and finite")
    order = np.lexsort((y, x))
    return Points(x, y, w)[order[~np.isnan(x + y)[order]]]
