"""One formula for the score in terms of the level `eps` and the number of training items `n`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas.bands import GRID, UNRESOLVED, Band
from noiseperf.curves.formulas.expressions import VARIABLE, tidied
from noiseperf.curves.formulas.forms import FORMS, STEEPEST, Form
from noiseperf.curves.formulas.points import Origin, Points, checked_levels, reach_of
from noiseperf.curves.formulas.solver import descend, guess
from noiseperf.curves.formulas.uncertainty import Bootstrap, bootstrapped
from noiseperf.errors import InputError
from noiseperf.report.result import Line, Result
from noiseperf.sampling.intervals import Floats, checked_confidence, critical_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Scarcity is √(most items measured / items): 1 at the largest size, 0 with no limit.
SCARCITY = "scarcity"
# Beyond the measured sizes, a 90% band also allows this many times the predicted change.
DRIFT = 1.0
# How many times the most items measured stands for no limit at all.
ENDLESS = 1e9


def _by_size(curve: Form) -> Form:
    """Scarce data scales the whole curve down, and very scarce data also acts as more noise."""
    shifted = curve.template.replace(VARIABLE, f"({VARIABLE} + {{eta}}*{SCARCITY}**4)")
    return Form(
        f"{curve.name}-by-size",
        f"({shifted})*(1 - {{delta}}*{SCARCITY})",
        curve.bounds | {"delta": (0, 0.9), "eta": (0, 1)},
        variables=(VARIABLE, SCARCITY),
    )


CURVES = {f"{name}-by-size": FORMS[name] for name in ("universal", "line")}  # richest first
SIZE_FORMS = {name: _by_size(curve) for name, curve in CURVES.items()}


def places(levels: Floats, items: Floats, most_items: float) -> Floats:
    """(points, 2): the values of a form's variables."""
    return np.column_stack([levels.ravel(), np.sqrt(most_items / items.ravel())])


def written(form: Form, constants: Floats, most_items: int) -> str:
    """The formula in `eps` and `n`."""
    text = tidied(form.formula(constants), form.variables)
    text = text.replace(f"{SCARCITY}**4", f"({most_items}/n)**2")
    return text.replace(SCARCITY, f"({most_items}/n)**0.5")


def solve_surface(form: Form, at: Floats, scores: Floats) -> Floats:
    """The best constants, starting from curves through the trials of all sizes."""
    weights = np.ones(len(scores))
    curves = guess(CURVES[form.name], at[:, 0], scores, weights[None])[0]
    starts = np.pad(curves, ((0, 0), (0, len(form.bounds) - curves.shape[1])))
    if "lambda" in form.bounds:  # a cliff narrower than the gaps between levels is only a guess
        steepest = min(STEEPEST, 4 / np.diff(np.unique(at[:, 0])).min())
        form = replace(form, bounds=form.bounds | {"lambda": (0, steepest)})
    found, losses = descend(form, starts, at, scores, weights, steps=100)
    # Starts run from gentle to steep: where the trials cannot tell them apart, take the gentlest.
    return found[(losses <= 1.0005 * losses.min() + 1e-9).argmax()]


@dataclass(frozen=True)
class Needed:
    """How many training items a score takes at a level, from `low` to `high`. None is never.

    A `low` of 0 is somewhere below the fewest measured.
    `status` is ok, extrapolated (past the most items measured), at_most (the fewest measured
    already do) or never.
    """

    noise: str | None
    method: str | None
    items: int | None
    low: int | None
    high: int | None
    status: str
    ceiling: float  # the formula's score with no limit on the items

    def __str__(self) -> str:
        if self.items is None:
            doubt = "" if self.low is None else ", though its band does not rule the score out"
            return f"never: the formula levels off at {self.ceiling:.1f}{doubt}"
        if self.status == "at_most":
            return f"{self.items:,} items, the fewest measured, or fewer"
        beyond = ", beyond the sizes measured" * (self.status == "extrapolated")
        return f"about {self.items:,} items ({self.interval}){beyond}"

    @property
    def interval(self) -> str:
        if self.high is None:
            return f"at least {self.low:,}, and perhaps never" if self.low else "perhaps never"
        return f"{self.low:,} to {self.high:,}" if self.low else f"at most {self.high:,}"


@dataclass(frozen=True, eq=False, repr=False)
class Surface(Result):
    """`levels`, `items` and `scores` are the trials that it was fitted to.

    `test_rmse` is the error at the largest size of a second fit, to the smaller sizes alone.
    """

    shape: Form
    constants: Floats
    levels: Floats
    items: Floats
    scores: Floats
    origin: Origin
    test_rmse: float = np.nan

    noise = property(lambda self: self.origin.noise)
    method = property(lambda self: self.origin.method)

    @property
    def params(self) -> dict[str, float]:
        return self.shape.named(self.constants)

    @property
    def most_items(self) -> int:
        return round(self.items.max())

    @property
    def reach(self) -> tuple[float, float]:
        """The levels that the formula speaks for."""
        return reach_of(np.sort(self.levels))

    @property
    def formula(self) -> str:
        return written(self.shape, self.constants, self.most_items)

    @property
    def short_formula(self) -> str:
        short = np.array([float(f"{each:.4g}") for each in self.constants.round(9)])
        return written(self.shape, short, self.most_items)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self._value(self.levels, self.items) - self.scores) ** 2)))

    def predict(self, levels: ArrayLike, items: ArrayLike) -> Any:
        """The score, kept within 0-100. Levels and counts of items broadcast together."""
        scores = self._value(*self._checked(levels, items))
        return scores if scores.ndim else float(scores)

    def confidence_band(
        self, levels: ArrayLike, items: ArrayLike, confidence: float = 0.9
    ) -> tuple[Floats, Floats]:
        """Low and high limits for the mean score."""
        return self._limits(*self._checked(levels, items), confidence, single_trial=False)

    def prediction_band(
        self, levels: ArrayLike, items: ArrayLike, confidence: float = 0.9
    ) -> tuple[Floats, Floats]:
        """Low and high limits for the score of one new trial."""
        return self._limits(*self._checked(levels, items), confidence, single_trial=True)

    def band_at(self, items: float, confidence: float = 0.9) -> Band:
        """The curve of one size, which `estimate_noise` reads backwards."""
        levels = np.linspace(*self.reach, GRID)
        limits = self.prediction_band(levels, items, confidence)
        return Band(self.origin, levels, self.predict(levels, items), *limits)

    def items_for(self, score: float, level: float, confidence: float = 0.9) -> Needed:
        """The fewest training items whose mean score reaches `score` at this level."""
        if not 0 <= score <= 100:
            raise InputError(f"the score must lie between 0 and 100; got {score:g}")
        grid = np.geomspace(self.items.min(), ENDLESS * self.most_items, 2 * GRID)
        levels, grid = self._checked(level, grid)
        mean, (low, high) = self._value(levels, grid), self._limits(levels, grid, confidence, False)
        fewest, items, most = (_first(grid, edge >= score) for edge in (high, mean, low))
        fewest = 0 if high[0] >= score else fewest
        if items is None:
            status = "never"
        elif low[0] >= score:
            status = "at_most"
        else:
            status = "ok" if items <= self.most_items else "extrapolated"
        return Needed(self.noise, self.method, items, fewest, most, status, float(mean[-1]))

    def _checked(self, levels: ArrayLike, items: ArrayLike) -> tuple[Floats, Floats]:
        at, counts = np.broadcast_arrays(
            checked_levels(levels, self.reach), np.asarray(items, float)
        )
        if len(wrong := counts[~(counts >= self.items.min() / 2)]):
            raise InputError(
                f"items is {wrong[0]:g}, under half of the fewest measured ({self.items.min():,.0f}"
                "); give a count of training items, or study smaller sizes"
            )
        return at, counts

    def _value(self, levels: Floats, items: Floats) -> Floats:
        at = places(levels, items, self.most_items)
        return self.shape.value(self.constants, at).clip(0, 100).reshape(levels.shape)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        at = places(self.levels, self.items, self.most_items)
        points = Points(at, self.scores, np.ones(len(at)))
        return bootstrapped(self.shape, self.constants, points, self.rmse**2)

    def _limits(
        self, levels: Floats, items: Floats, confidence: float, single_trial: bool
    ) -> tuple[Floats, Floats]:
        bootstrap, at = self._bootstrap, places(levels, items, self.most_items)
        mean = self._value(levels, items).ravel()
        errors = np.abs(self.shape.value(bootstrap.draws, at).clip(0, 100) - mean)
        margin = np.quantile(errors, checked_confidence(confidence), axis=0)
        nearest = self._value(levels, items.clip(self.items.min(), self.items.max())).ravel()
        drift = DRIFT * critical_value(confidence, np.inf) / critical_value(0.9, np.inf)
        margin = np.hypot(margin, drift * (mean - nearest))
        if single_trial:
            scatter = bootstrap.scatter.deviation(self.shape.slope(self.constants, at))
            margin = np.hypot(margin, critical_value(confidence, bootstrap.freedom) * scatter)
        ends = self._around_cliff(levels.ravel(), items.ravel())
        low, high = np.minimum(mean - margin, ends.min(0)), np.maximum(mean + margin, ends.max(0))
        return low.clip(0, 100).reshape(levels.shape), high.clip(0, 100).reshape(levels.shape)

    def _around_cliff(self, levels: Floats, items: Floats) -> Floats:
        """(2, points): in a gap between levels that holds much of the fall, the scores at its ends.

        The trials do not show where in it the fall is. Elsewhere, the score itself.
        """
        knots = np.unique(self.levels)
        scores = self._value(knots, np.full(len(knots), self.most_items))
        steep = np.abs(np.diff(scores)) > UNRESOLVED[0] * np.ptp(scores)
        ends = np.array([levels, levels])
        for left, right in zip(knots[:-1][steep], knots[1:][steep], strict=True):
            ends[:, (left < levels) & (levels < right)] = [[left], [right]]
        return np.array([self._value(end, items) for end in ends])

    def plot(self) -> "Figure":
        """Contours of the score, and beside them each measured size's curve and band."""
        from noiseperf.curves.formulas.plots import plot_surface

        return plot_surface(self)

    def to_dict(self) -> dict[str, Any]:
        trials = {name: getattr(self, name).tolist() for name in ("levels", "items", "scores")}
        return asdict(self.origin) | {
            "form": self.shape.name,
            "params": self.params,
            "formula": self.formula,
            "rmse": self.rmse,
            "test_rmse": self.test_rmse,
            "points": trials,
        }

    def lines(self) -> Iterator[Line]:
        sizes = f"{self.items.min():,.0f} to {self.most_items:,} items"
        facts = f"{len(self.scores)} trials on {sizes}; RMSE {self.rmse:.2f}"
        if not np.isnan(self.test_rmse):
            facts += f"; {self.test_rmse:.2f} at the largest size when fitted without it"
        yield f"{self.origin.metric} = {self.short_formula}"
        yield f"    {facts}"


def _first(items: Floats, reached: np.ndarray) -> int | None:
    """To two figures, which is all that the bands support; but the fewest measured is exact."""
    if not reached.any():
        return None
    found = items[reached.argmax()]
    return round(items[0]) if reached[0] else max(round(float(f"{found:.2g}")), round(items[0]))
