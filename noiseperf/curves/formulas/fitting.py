"""Fit a form to one curve, or to every curve of a table."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas import solver
from noiseperf.curves.formulas.forms import FORMS, Form, form_named
from noiseperf.curves.formulas.points import Origin, Points, checked_points
from noiseperf.curves.formulas.result import Fit, Fits
from noiseperf.curves.formulas.solver import mean_squared_error, solve
from noiseperf.curves.formulas.table import (
    Curve,
    Source,
    curves_of,
    names_in,
    read_columns,
)
from noiseperf.curves.formulas.uncertainty import undetermined
from noiseperf.errors import InputError, warn
from noiseperf.options import public

Forms = str | Sequence[str]
Given = TypeVar("Given")
Made = TypeVar("Made")


class UnfitCurveError(InputError):
    """These points cannot carry this formula, though other curves of the table may."""


@public()
def fit(
    levels: ArrayLike,
    scores: ArrayLike,
    form: Forms = "universal",
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
) -> Any:
    """Fit scores (0-100) against levels (0-1) by bounded least squares, and give a `Fit`.

    `form` is line, symmetric, universal, type1, type2, combined, noisy or auto. Several, as in
    "type1,type2", give `Fits`. `weights` multiply the squared errors, and `seed` draws the 80/20
    split.
    """
    points = checked_points(levels, scores, weights)
    if missing := np.size(levels) - len(points):
        warn(f"{missing} of the points lack a level or a score, and are left out")
    fits = Fits(
        _with_warnings(fit_points(points, x, seed, Origin()), "the curve") for x in names_in(form)
    )
    return fits[0] if isinstance(form, str) and len(fits) == 1 else fits


@public()
def fit_curves(
    curves: Source, form: Forms = "universal", *, scored_on: str = "clean", seed: int = 0
) -> Fits:
    """A fit for each noise, method and size of a table, a file or a study's folder, in each form.

    A curve with too few levels, or with constant scores, is left out with a warning.
    """
    return fit_each(curves_of(read_columns(curves), scored_on), names_in(form), seed)


def fit_each(curves: list[Curve], forms: list[str], seed: int, required: bool = False) -> Fits:
    def fit_one(pair: tuple[Curve, str]) -> Fit:
        curve, form = pair
        return _with_warnings(fit_points(curve.points, form, seed, curve.origin), curve.title)

    pairs = [(curve.title, (curve, form)) for curve in curves for form in forms]
    fits = Fits(where_possible(fit_one, pairs, "no formula for {}", required))
    done = {fit.origin for fit in fits}
    fits.unfitted = tuple((x.origin, x.points) for x in curves if x.origin not in done)
    return fits


def where_possible(
    make: Callable[[Given], Made], titled: Iterable[tuple[str, Given]], failure: str, required: bool
) -> list[Made]:
    """What can be made of each curve, with a warning for the others. `failure` takes a title.

    If some result is `required` and there is none, the first reason is the error instead.
    """
    made, faults = [], []
    for title, given in titled:
        try:
            made.append(make(given))
        except UnfitCurveError as error:
            faults.append(f"{failure.format(title)}: {error}")
    if required and faults and not made:
        raise InputError(faults[0])
    for fault in faults:
        warn(fault)
    return made


def _with_warnings(found: Fit, title: str) -> Fit:
    points = found.points
    if points.missed_by(found.mse):
        falls_only = found.form in ("universal", "symmetric")
        advice = "--form auto tries the others"
        if falls_only and np.corrcoef(points.levels, points.scores)[0, 1] > 0.5:
            advice = (
                "the scores rise with the level, which it cannot follow. Check that the level is "
                "the share of wrong labels, or use --form auto"
            )
        warn(f"{title}: the {found.form} form fits no better than a flat line; {advice}")
    elif names := undetermined(found.shape, found.constants, points):
        warn(
            f"{title}: too few points lie on the slope, so its steepness ({', '.join(names)}) is "
            "not determined; measure more levels where the score drops"
        )
    elif found.r2 < 0:
        warn(
            f"{title}: the {found.form} form predicts held-out levels worse than a flat line "
            f"(R² {found.r2:.2f}); measure more levels, or use --form auto"
        )
    return found


def fit_points(points: Points, form: str, seed: int, origin: Origin) -> Fit:
    shape = _choose(points, origin.scored_on) if form == "auto" else form_named(form)
    require_enough(points, len(shape.bounds), f"the {shape.name} form")
    protocol, held = solver.paper_protocol(shape, points, seed)
    used = np.vstack([np.ones(len(points)), ~held])
    constants = solve(shape, points.levels, points.scores, points.weights * used)
    mse = mean_squared_error(shape, constants[0], points)
    tested = solver.judge(protocol, points, held, shape.value(constants[1:], points.levels))
    return Fit(shape, constants[0], points, mse, tested, origin)


def require_enough(points: Points, levels: int, purpose: str) -> None:
    if points.distinct < levels:
        raise UnfitCurveError(
            f"too few points: {purpose} needs {levels} distinct levels, and there are "
            f"{points.distinct}; measure more levels"
        )
    if np.ptp(points.scores) == 0:
        raise UnfitCurveError(
            f"the scores are constant ({points.scores[0]:g} at every level), so there is no curve"
        )


def _choose(points: Points, scored_on: str) -> Form:
    require_enough(points, 4, "choosing a form")
    forms = [
        form
        for form in FORMS.values()
        if len(form.bounds) + 2 <= points.distinct
        and (form.name != "noisy" or scored_on == "noisy")
    ]
    errors = [solver.cross_validate(form, points) for form in forms]
    return forms[solver.best_for_its_size(errors, [len(f.bounds) for f in forms], points)]
