"""A fitted formula, and a set of them."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas import expressions, uncertainty
from noiseperf.curves.formulas.document import FORMAT_VERSION, from_json, to_json
from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.forms import SYMBOLIC, Form, form_named, form_of_formula
from noiseperf.curves.formulas.points import (
    Origin,
    Points,
    checked_points,
    origin_of,
    reach_of,
    titles,
)
from noiseperf.curves.formulas.printing import describe
from noiseperf.curves.formulas.rounding import rounded
from noiseperf.curves.formulas.validation import Validation
from noiseperf.errors import InputError, warn

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Search:
    """What a symbolic-regression engine found: `kind` is type1, type2, line or other.

    `front` has the best formula of each size: size, formula, train_mse, cv_mse and test_mse.
    """

    engine: str
    kind: str
    front: list[dict[str, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A formula for the score (0-100) in terms of the level `eps` (0-1).

    The constants and `mse` come from all the points; `train_mse`, `test_mse` and `r2` from a
    second fit that held some out. A published formula has no points.
    """

    shape: Form
    constants: Floats
    points: Points
    mse: float
    validation: Validation = field(default_factory=Validation)
    origin: Origin = field(default_factory=Origin)
    search: Search | None = None

    form = property(lambda self: self.shape.name)
    noise = property(lambda self: self.origin.noise)
    method = property(lambda self: self.origin.method)
    size = property(lambda self: self.origin.size)
    train_mse = property(lambda self: self.validation.train_mse)
    test_mse = property(lambda self: self.validation.test_mse)
    r2 = property(lambda self: self.validation.r2)

    @property
    def params(self) -> dict[str, float]:
        return dict(zip(self.shape.bounds, self.constants.tolist(), strict=True))

    @property
    def formula(self) -> str:
        return self.shape.formula(self.constants)

    @property
    def short_formula(self) -> str:
        """For reading: with as few digits as keep it within 0.1 points of `formula`."""
        return rounded(self.formula, self.reach)

    @property
    def published(self) -> bool:
        return not len(self.points)

    @property
    def reach(self) -> tuple[float, float]:
        """The levels that the formula speaks for."""
        return reach_of(self.points.levels)

    def predict(self, levels: ArrayLike) -> Any:
        """The score at one level, or an array for several: the formula, kept within 0-100."""
        at = self._checked(levels)
        scores = self.shape.value(self.constants, at.ravel()).clip(0, 100).reshape(at.shape)
        return scores if at.ndim else float(scores)

    def _checked(self, levels: ArrayLike) -> Floats:
        at, (low, high) = np.asarray(levels, dtype=float), self.reach
        if len(wrong := at[(at < 0) | (at > 1)]):
            raise InputError(f"level {wrong[0]:g} is outside 0-1; divide levels in percent by 100")
        if ((at < low) | (at > high)).any():
            message = f"extrapolating: the formula was fitted at levels {low:g} to {high:g}"
            warn(message)
        return at

    def invert(self, score: float) -> float:
        """The one level at which the formula gives `score`. `estimate_noise` adds an interval."""
        grid = np.linspace(*self.reach, 20_001)
        curve = self.predict(grid)
        found = crossings(grid, curve, score)
        if not len(found):
            raise InputError(
                f"a score of {score:g} is off the curve, which spans {curve.min():.2f} to "
                f"{curve.max():.2f} at levels {grid[0]:g} to {grid[-1]:g}"
            )
        if len(found) > 1:
            raise InputError(
                f"several levels, from {found[0]:.3f} to {found[-1]:.3f}, give a score of "
                f"{score:g}; estimate_noise lists them"
            )
        return float(found[0])

    @cached_property
    def spread(self) -> uncertainty.Spread:
        mse = self.test_mse if np.isnan(self.mse) else self.mse
        return uncertainty.spread_of(self.shape, self.constants, self.points, mse)

    def intervals(self, confidence: float = 0.9) -> dict[str, tuple[float, float]]:
        """An interval for each constant; NaN where the points do not determine it."""
        return self.spread.intervals(confidence)

    def confidence_band(self, levels: ArrayLike, confidence: float = 0.9) -> tuple[Floats, Floats]:
        """Low and high limits for the mean score at each level."""
        return self.spread.band(self._checked(levels), confidence, single_trial=False)

    def prediction_band(self, levels: ArrayLike, confidence: float = 0.9) -> tuple[Floats, Floats]:
        """Low and high limits for the score of one new trial at each level."""
        return self.spread.band(self._checked(levels), confidence, single_trial=True)

    def sympy(self) -> Any:
        return expressions.to_sympy(expressions.parse(self.formula))

    def latex(self, digits: int = 4) -> str:
        import sympy

        formula = self.sympy()
        shorter = {number: sympy.Float(number, digits) for number in formula.atoms(sympy.Float)}
        names = {sympy.Symbol(expressions.VARIABLE): r"\varepsilon"}
        return sympy.latex(formula.xreplace(shorter), symbol_names=names)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The points, the formula and its 90% bands."""
        from noiseperf.curves.formulas.plots import plot_fit

        return plot_fit(self, ax)

    def summary(self) -> dict[str, Any]:
        return asdict(self.origin) | {
            "form": self.form,
            "params": self.params,
            "formula": self.formula,
            "validation": self.validation.protocol,
            "train_mse": self.train_mse,
            "test_mse": self.test_mse,
            "r2": self.r2,
            "mse": self.mse,
            "published": self.published,
        }

    def to_dict(self) -> dict[str, Any]:
        return self.summary() | {
            "intervals": {name: list(ends) for name, ends in self.intervals().items()},
            "scatter": asdict(self.spread.scatter),
            "search": asdict(self.search) if self.search else None,
            "points": {name: values.tolist() for name, values in asdict(self.points).items()},
        }

    def to_json(self) -> str:
        return to_json([self.to_dict()])

    @staticmethod
    def from_json(text: str) -> "Fit":
        fits = from_json(text, "the JSON text", fit_of)
        if len(fits) != 1:
            raise InputError(f"the JSON text holds {len(fits)} formulas; load_fits reads several")
        return fits[0]

    def __repr__(self) -> str:
        return str(Fits([self]))

    def _repr_latex_(self) -> str:
        name = "F_1" if self.origin.metric == "F1" else r"\mathrm{accuracy}"
        return f"${name} = {self.latex()}$"


class Fits(list[Fit]):
    """A list of fits that prints well. `fits["uni"]` is the one fit of that noise."""

    unfitted: tuple[tuple[Origin, Points], ...] = ()  # curves with no formula, which plots show

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        found = [fit for fit, title in self.titled() if key in (fit.noise, title)]
        if len(found) != 1:
            names = [title for _, title in self.titled()]
            raise KeyError(f"{len(found)} fits are named {key!r}; there are {names}")
        return found[0]

    def titled(self) -> list[tuple[Fit, str]]:
        return list(zip(self, titles([fit.origin for fit in self]), strict=True))

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "fits": [fit.to_dict() for fit in self]}

    def to_frame(self) -> "pd.DataFrame":
        """One row a fit, with a column for each constant."""
        import pandas as pd

        rows = [fit.summary() | fit.params for fit in self]
        return pd.DataFrame(rows).drop(columns="params", errors="ignore")

    def plot(self) -> "Figure":
        from noiseperf.curves.formulas.plots import plot_fits

        return plot_fits(self)

    def __repr__(self) -> str:
        return describe(self)

    def _repr_html_(self) -> str:
        shown = ["noise", "method", "form", "formula", "validation", "test_mse", "r2", "mse"]
        if len({fit.size for fit in self}) > 1:
            shown.insert(2, "size")
        frame = self.to_frame().assign(formula=[fit.short_formula for fit in self])
        return frame.reindex(columns=shown).to_html(index=False, float_format="%.3f")


def crossings(grid: Floats, curve: Floats, score: float) -> Floats:
    """Every level at which the curve, straight between grid points, equals `score`."""
    gap = curve - score
    gap[np.abs(gap) < 1e-9] = 0
    left = np.flatnonzero(gap[:-1] * gap[1:] < 0)
    between = grid[left] + np.diff(grid)[left] * gap[left] / (gap[left] - gap[left + 1])
    return np.sort(np.concatenate([grid[gap == 0], between]))


def fit_of(record: dict[str, Any]) -> Fit:
    if record["form"] == SYMBOLIC:
        shape, constants = form_of_formula(str(record["formula"]))
    else:
        shape = form_named(record["form"])
        constants = np.array([float(record["params"][name]) for name in shape.bounds])
    with np.errstate(all="ignore"):
        if not np.isfinite(shape.value(constants, np.linspace(0, 1, 101))).all():
            raise InputError("it has no finite value at some level")
    stored = record.get("points") or {"levels": [], "scores": [], "weights": []}
    points = checked_points(stored["levels"], stored["scores"], stored["weights"])
    mse, *errors = (
        np.nan if record.get(name) is None else float(record[name])
        for name in ("mse", "train_mse", "test_mse", "r2")
    )
    tested = Validation(str(record.get("validation", "none")), *errors)
    if not 0 <= (tested.test_mse if np.isnan(mse) else mse) <= 1e4:
        raise InputError("its mse is missing or impossible")
    search = _search_of(record["search"]) if record.get("search") else None
    return Fit(shape, constants, points, mse, tested, origin_of(record), search)


def _search_of(record: dict[str, Any]) -> Search:
    front = [
        {"size": int(row["size"]), "formula": str(row["formula"])}
        | {name: float(row[name]) for name in ("train_mse", "cv_mse", "test_mse")}
        for row in record["front"]
    ]
    return Search(str(record["engine"]), str(record["kind"]), front)
