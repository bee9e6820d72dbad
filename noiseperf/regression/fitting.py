"""Fit a form to one curve, or to every curve of a table."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves import IDENTITY, Source, read_curves, score_column
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.regression import validation
from noiseperf.regression.forms import FORMS, Form, form_named
from noiseperf.regression.points import Origin, Points, checked_points, titles
from noiseperf.regression.result import Fit, Fits
from noiseperf.regression.solver import solve
from noiseperf.regression.uncertainty import undetermined

if TYPE_CHECKING:
    import pandas as pd


class UnfitCurveError(InputError):
    """These points cannot carry this formula, though other curves of the table may."""


def fit(
    levels: ArrayLike,
    scores: ArrayLike,
    form: str = "universal",
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
) -> Fit:
    """Fit scores (0-100) against levels (0-1) by bounded least squares from several starts.

    `form` is line, symmetric, universal, type1, type2 or auto. `weights` multiply the squared
    errors, and `seed` draws the 80/20 split.
    """
    points = checked_points(levels, scores, weights)
    if missing := np.size(levels) - len(points):
        message = f"{missing} of the points lack a level or a score, and are left out"
        warnings.warn(message, NoiseperfWarning, stacklevel=2)
    result = fit_points(points, form, seed, Origin())
    _warn_of_steps(result, "the curve")
    return result


def fit_curves(
    curves: Source, form: str = "universal", *, scored_on: str = "clean", seed: int = 0
) -> Fits:
    """One fit for each noise and method of a table, a file or a study's folder.

    A curve with too few levels, or with constant scores, is left out with a warning.
    """
    fits = Fits()
    for title, origin, points in each_curve(read_curves(curves), scored_on):
        try:
            fits.append(fit_points(points, form, seed, origin))
        except UnfitCurveError as error:
            warnings.warn(f"no formula for {title}: {error}", NoiseperfWarning, stacklevel=2)
        else:
            _warn_of_steps(fits[-1], title)
    return fits


def each_curve(table: "pd.DataFrame", scored_on: str) -> Iterator[tuple[str, Origin, Points]]:
    column = score_column(table, scored_on)
    groups = dict(iter(table.groupby(list(IDENTITY), sort=False)))
    origins = [Origin(*(name or None for name in key), scored_on=scored_on) for key in groups]
    for title, origin, rows in zip(titles(origins), origins, groups.values(), strict=True):
        yield title, origin, checked_points(rows["level"], rows[column], None)


def fit_points(points: Points, form: str, seed: int, origin: Origin) -> Fit:
    shape = _choose(points) if form == "auto" else form_named(form)
    require_enough(points, len(shape.bounds), f"the {shape.name} form")
    protocol, held = validation.paper_protocol(shape, points, seed)
    used = np.vstack([np.ones(len(points)), ~held])
    constants = solve(shape, points.levels, points.scores, points.weights * used)
    predicted = shape.value(constants, points.levels)
    mse = float(np.mean((predicted[0].clip(0, 100) - points.scores) ** 2))
    tested = validation.judge(protocol, points, held, predicted[1:])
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


def _choose(points: Points) -> Form:
    require_enough(points, 4, "choosing a form")
    forms = [form for form in FORMS.values() if len(form.bounds) + 2 <= points.distinct]
    errors = [points.weights * validation.cross_validate(form, points) for form in forms]
    return forms[validation.simplest_as_good(errors)]


def _warn_of_steps(result: Fit, title: str) -> None:
    if names := undetermined(result.shape, result.constants, result.points):
        warnings.warn(
            f"{title}: too few points lie on the slope, so its steepness ({', '.join(names)}) is "
            "not determined; measure more levels where the score drops",
            NoiseperfWarning,
            stacklevel=3,
        )
