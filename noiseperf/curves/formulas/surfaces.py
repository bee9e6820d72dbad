"""Fitting a surface to each noise of a table with several sizes, and storing them."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from noiseperf.curves.formulas.curves import Source, locate, read_columns
from noiseperf.curves.formulas.document import FORMAT_VERSION, from_json, to_json
from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.fitting import UnfitCurveError, each_curve, require_enough
from noiseperf.curves.formulas.forms import Form
from noiseperf.curves.formulas.points import Origin, checked_points, origin_of, titles
from noiseperf.curves.formulas.size_forms import CURVES, SIZE_FORMS, places, solve_surface
from noiseperf.curves.formulas.surface import Needed, Surface
from noiseperf.errors import InputError, warn
from noiseperf.formats.raw_file import read_bytes
from noiseperf.options import public
from noiseperf.store.files import PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SURFACES_FILE = "surfaces.json"


@dataclass(frozen=True)
class Needs:
    """What each surface needs for one score at one level, by title."""

    f1: float
    level: float
    confidence: float
    needs: dict[str, Needed]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"needs": [asdict(each) for each in self.needs.values()]}

    def __repr__(self) -> str:
        heading = (
            f"Training items for a mean score of {self.f1:g} at level {self.level:g}, "
            f"with {100 * self.confidence:g}% intervals:"
        )
        return "\n".join([heading, *(f"{title}: {each}" for title, each in self.needs.items())])


class Surfaces(list[Surface]):
    """A list of surfaces that prints well. `surfaces["uni"]` is the one of that noise."""

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        found = [each for each, title in self.titled() if key in (each.noise, title)]
        if len(found) != 1:
            names = [title for _, title in self.titled()]
            raise KeyError(f"{len(found)} surfaces are named {key!r}; there are {names}")
        return found[0]

    def titled(self) -> list[tuple[Surface, str]]:
        return list(zip(self, titles([each.origin for each in self]), strict=True))

    def items_for(self, score: float, level: float, confidence: float = 0.9) -> Needs:
        needs = {title: each.items_for(score, level, confidence) for each, title in self.titled()}
        return Needs(score, level, confidence, needs)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "surfaces": [each.to_dict() for each in self]}

    def save(self, path: PathLike) -> None:
        write_text(path, to_json([each.to_dict() for each in self]))

    def plot(self) -> "Figure":
        """The contours of each."""
        from noiseperf.curves.formulas.surface_plots import plot_surfaces

        return plot_surfaces(self)

    def __repr__(self) -> str:
        lines = [f"{title}: {each}" for each, title in self.titled()]
        legend = "eps is the noise level and n the number of training items."
        return "\n".join([*lines, legend]) if lines else "No surfaces."


@public()
def fit_surfaces(curves: Source) -> Surfaces:
    """One formula in the level and the size, for each noise and method of a table or a study.

    The table counts training items in `train_items`, or else in `size`. A noise with too few
    trials is left out with a warning.
    """
    groups: dict[Origin, list[Floats]] = {}
    for _, origin, _, rows in each_curve(read_columns(curves), "clean"):
        items = rows.get("train_items", rows.get("size", np.nan * rows["level"]))
        if items.dtype == object:
            raise InputError("the sizes are text; give counts of training items in train_items")
        trials = np.array([rows["level"], items, rows["f1"]])
        groups.setdefault(replace(origin, size=None), []).append(trials)
    surfaces = Surfaces()
    for title, (origin, parts) in zip(titles(list(groups)), groups.items(), strict=True):
        try:
            surfaces.append(_fit(parts, origin))
        except UnfitCurveError as error:
            message = f"no formula in the size for {title}: {error}"
            warn(message)
    return surfaces


def _fit(curves: list[Floats], origin: Origin) -> Surface:
    """Each curve is (3, trials): levels, items and scores."""
    trials = np.hstack(curves)
    trials = trials[:, ~np.isnan(trials[2])]
    levels, items, scores = trials[:, np.lexsort(trials[::-1])]
    if len(np.unique(items)) < 2:
        raise UnfitCurveError("it has one size; run `noiseperf study --sizes 0.25,0.5,1`")
    if not (items >= 1).all():
        raise UnfitCurveError("some trials have no count of items; add a train_items column")
    require_enough(checked_points(levels, scores, None), 2, "it")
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
    file, remedy = locate(path, SURFACES_FILE), "run `noiseperf study --sizes 0.25,0.5,1`"
    if not file.is_file():
        raise InputError(f"{file}: no such file; {remedy}")
    text = read_bytes(file).decode("utf-8-sig", errors="replace")
    return Surfaces(from_json(text, str(file), _surface_of, remedy))


def _surface_of(record: dict[str, Any]) -> Surface:
    if (form := SIZE_FORMS.get(record["form"])) is None:
        raise InputError(f"its form, {record['form']!r}, has no size in it")
    constants = np.array([float(record["params"][name]) for name in form.bounds])
    trials = np.array([record["points"][name] for name in ("levels", "items", "scores")], float)
    levels, items, scores = trials
    checked_points(levels, scores, None)
    finite = np.isfinite([*constants, *trials.ravel()]).all()
    if not (finite and (items >= 1).all() and _carries(form, levels, items)):
        raise InputError("its constants or trials are missing or impossible")
    test_rmse = np.nan if record.get("test_rmse") is None else float(record["test_rmse"])
    return Surface(form, constants, levels, items, scores, origin_of(record), test_rmse)
