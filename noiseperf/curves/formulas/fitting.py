"""Fit a form to one curve, or to every curve of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas import validation
from noiseperf.curves.formulas.curves import (
    IDENTITY,
    LEVEL_WEIGHT,
    Columns,
    Source,
    read_columns,
    rows_where,
    score_column,
)
from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.forms import FORMS, Form, form_named
from noiseperf.curves.formulas.points import Origin, Points, checked_points, titles
from noiseperf.curves.formulas.result import Fit, Fits
from noiseperf.curves.formulas.solver import solve
from noiseperf.curves.formulas.uncertainty import undetermined
from noiseperf.errors import InputError, warn
from noiseperf.options import public


class UnfitCurveError(InputError):
    """These points cannot carry this formula, though other curves of the table may."""


@public()
def fit(
    levels: ArrayLike,
    scores: ArrayLike,
    form: str = "universal",
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
) -> Fit:
    """Fit scores (0-100) against levels (0-1) by bounded least squares from several starts.

    `form` is line, symmetric, universal, type1, type2, combined, noisy or auto. `weights`
    multiply the squared errors, and `seed` draws the 80/20 split.
    """
    points = checked_points(levels, scores, weights)
    if missing := np.size(levels) - len(points):
        message = f"{missing} of the points lack a level or a score, and are left out"
        warn(message)
    result = fit_points(points, form, seed, Origin())
    _warn_of_steps(result, "the curve")
    return result


@public()
def fit_curves(
    curves: Source, form: str = "universal", *, scored_on: str = "clean", seed: int = 0
) -> Fits:
    """One fit for each noise, method and size of a table, a file or a study's folder.

    A curve with too few levels, or with constant scores, is left out with a warning.
    """
    fits = Fits()
    for title, origin, points, _ in each_curve(read_columns(curves), scored_on):
        try:
            fits.append(fit_points(points, form, seed, origin))
        except UnfitCurveError as error:
            warn(f"no formula for {title}: {error}")
            fits.unfitted += ((origin, points),)
        else:
            _warn_of_steps(fits[-1], title)
    return fits


def each_curve(table: Columns, scored_on: str) -> Iterator[tuple[str, Origin, Points, Columns]]:
    """The title, origin, points and rows of each curve."""
    column = score_column(scored_on)
    if column not in table:
        raise InputError(
            f"these curves have no {column} column, so they say nothing of scores on {scored_on} "
            "labels; `noiseperf study` records both kinds"
        )
    groups: dict[Origin, list[int]] = {}
    for row in range(len(table["level"])):
        groups.setdefault(_origin_at(table, row, scored_on), []).append(row)
    for title, (origin, chosen) in zip(titles(list(groups)), groups.items(), strict=True):
        rows = rows_where(table, chosen)
        points = checked_points(rows["level"], rows[column], _weights(rows))
        if 0 < (missing := len(chosen) - len(points)) < len(chosen):
            message = f"{title}: {missing} row(s) with no {column} left out"
            warn(message)
        yield title, origin, points, rows


def _weights(rows: Columns) -> Floats | None:
    """A curve that has been joined with other trials lacks some, and then takes none."""
    weights = rows.get(LEVEL_WEIGHT, np.array([np.nan]))
    return None if weights.dtype == object or np.isnan(weights).any() else weights


def _origin_at(table: Columns, row: int, scored_on: str) -> Origin:
    names: dict[str, Any] = {name: table[name][row] or None for name in IDENTITY}
    if "size" in table and table["size"].dtype != object and table["size"][row] > 0:
        names["size"] = float(table["size"][row])
    if "metric" in table and table["metric"][row] == "accuracy":
        names["metric"] = "accuracy"
    return Origin(**names, scored_on=scored_on)


def quick_fit(points: Points, form: str, origin: Origin) -> Fit:
    """A fit with no held-out test."""
    shape = form_named(form)
    constants = solve(shape, points.levels, points.scores, points.weights[None])[0]
    return Fit(
        shape, constants, points, mean_squared_error(shape, constants, points), origin=origin
    )


def mean_squared_error(form: Form, constants: Floats, points: Points) -> float:
    return float(np.mean((form.value(constants, points.levels).clip(0, 100) - points.scores) ** 2))


def fit_points(points: Points, form: str, seed: int, origin: Origin) -> Fit:
    shape = _choose(points, origin.scored_on) if form == "auto" else form_named(form)
    require_enough(points, len(shape.bounds), f"the {shape.name} form")
    protocol, held = validation.paper_protocol(shape, points, seed)
    used = np.vstack([np.ones(len(points)), ~held])
    constants = solve(shape, points.levels, points.scores, points.weights * used)
    mse = mean_squared_error(shape, constants[0], points)
    tested = validation.judge(protocol, points, held, shape.value(constants[1:], points.levels))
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
    errors = [validation.cross_validate(form, points) for form in forms]
    return forms[validation.best_for_its_size(errors, [len(f.bounds) for f in forms], points)]


def _warn_of_steps(result: Fit, title: str) -> None:
    if names := undetermined(result.shape, result.constants, result.points):
        warn(
            f"{title}: too few points lie on the slope, so its steepness ({', '.join(names)}) is "
            "not determined; measure more levels where the score drops"
        )
