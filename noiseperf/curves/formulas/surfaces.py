"""Fitting a surface to each noise of a table with several sizes, and storing them."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from noiseperf.curves.formulas.document import FORMAT_VERSION, read_document, to_json
from noiseperf.curves.formulas.fitting import UnfitCurveError, require_enough, where_possible
from noiseperf.curves.formulas.forms import Form
from noiseperf.curves.formulas.points import ByNoise, Origin, checked_points, titles
from noiseperf.curves.formulas.surface import (
    CURVES,
    SIZE_FORMS,
    Needed,
    Surface,
    places,
    solve_surface,
)
from noiseperf.curves.formulas.table import Columns, Curve, Source, curves_of, read_columns
from noiseperf.errors import InputError
from noiseperf.options import public
from noiseperf.report.result import Line, Result
from noiseperf.sampling.intervals import Floats
from noiseperf.store.files import PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURFACES_FILE = "surfaces.json"


@dataclass(frozen=True, repr=False)
class Needs(Result):
    """What each surface needs for one score at one level, by title."""

    f1: float
    level: float
    confidence: float
    needs: dict[str, Needed]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"needs": [asdict(each) for each in self.needs.values()]}

    def lines(self) -> Iterator[Line]:
        yield (
            f"Training items for a mean score of {self.f1:g} at level {self.level:g}, "
            f"with {100 * self.confidence:g}% intervals:"
        )
        yield from (f"{title}: {each}" for title, each in self.needs.items())


class Surfaces(ByNoise[Surface]):
    """A list of surfaces. `surfaces["uni"]` is the one of that noise."""

    def items_for(self, score: float, level: float, confidence: float = 0.9) -> Needs:
        needs = {title: each.items_for(score, level, confidence) for each, title in self.titled()}
        return Needs(score, level, confidence, needs)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "surfaces": [each.to_dict() for each in self]}

    def save(self, path: PathLike) -> None:
        write_text(path, to_json([each.to_dict() for each in self]))

    def plot(self) -> "Figure":
        """The contours of each."""
        from noiseperf.curves.formulas.plots import plot_surfaces

        return plot_surfaces(self)

    def lines(self) -> Iterator[Line]:
        yield from (f"{title}: {each}" for each, title in self.titled())
        legend = "eps is the noise level and n the number of training items."
        yield legend if self else "No surfaces."


@public()
def fit_surfaces(curves: Source) -> Surfaces:
    """One formula in the level and the size, for each noise and method of a table or a study.

    The table counts training items in `train_items`, or else in `size`. A noise with too few
    trials is left out with a warning.
    """
    return surfaces_of(curves_of(read_columns(curves), "clean"))


def surfaces_of(curves: list[Curve], required: bool = False) -> Surfaces:
    groups: dict[Origin, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(replace(curve.origin, size=None), []).append(curve)
    titled = zip(titles(list(groups)), groups.values(), strict=True)
    return Surfaces(where_possible(_fit, titled, "no formula in the size for {}", required))


def _trials(rows: Columns) -> Floats:
    """(3, trials): levels, items and scores."""
    items = rows.get("train_items", rows.get("size", np.nan * rows["level"]))
    if items.dtype == object:
        raise InputError("the sizes are text; give counts of training items in train_items")
    return np.array([rows["level"], items, rows["f1"]])


def _fit(curves: list[Curve]) -> Surface:
    origin = replace(curves[0].origin, size=None)
    trials = np.hstack([_trials(curve.rows) for curve in curves])
    trials = trials[:, ~np.isnan(trials[2])]
    levels, items, scores = trials[:, np.lexsort(trials[::-1])]
    if len(np.unique(items)) < 2:
        raise UnfitCurveError("it has one size; run `noiseperf study --sizes 0.25,0.5,1`")
    if not (items >= 1).all():
        raise UnfitCurveError("some trials have no count of items; add a train_items column")
    require_enough(checked_points(levels, scores), 2, "it")
    form = next((form for form in SIZE_FORMS.values() if _carries(form, levels, items)), None)
    if form is None:
        raise UnfitCurveError(f"{len(scores)} trials are too few; measure more levels or sizes")
    at, smaller = places(levels, items, items.max()), items < items.max()
    test_rmse = np.nan
    if _carries(form, levels[smaller], items[smaller]):
        predicted = form.value(solve_surface(form, at[smaller], scores[smaller]), at[~smaller])
        test_rmse = float(np.sqrt(np.mean((predicted.clip(0, 100) - scores[~smaller]) ** 2)))
    return Surface(form, solve_surface(form, at, scores), levels, items, scores, origin, test_rmse)


def _carries(form: Form, levels: Floats, items: Floats) -> bool:
    return (
        len(np.unique(levels)) >= len(CURVES[form.name].bounds)
        and len(np.unique(items)) >= 2
        and len(levels) >= len(form.bounds) + 2
    )


@public()
def load_surfaces(path: PathLike) -> Surfaces:
    """From a file or a study's folder. Damaged ones are left out with a warning."""
    remedy = "run `noiseperf study --sizes 0.25,0.5,1`"
    return Surfaces(read_document(path, SURFACES_FILE, _surface_of, remedy))


def _surface_of(record: dict[str, Any]) -> Surface:
    if (form := SIZE_FORMS.get(record["form"])) is None:
        raise InputError(f"its form, {record['form']!r}, has no size in it")
    constants = np.array([float(record["params"][name]) for name in form.bounds])
    trials = np.array([record["points"][name] for name in ("levels", "items", "scores")], float)
    levels, items, scores = trials
    checked_points(levels, scores)
    finite = np.isfinite([*constants, *trials.ravel()]).all()
    if not (finite and (items >= 1).all() and _carries(form, levels, items)):
        raise InputError("its constants or trials are missing or impossible")
    test_rmse = np.nan if record.get("test_rmse") is None else float(record["test_rmse"])
    return Surface(form, constants, levels, items, scores, Origin.of(record), test_rmse)
