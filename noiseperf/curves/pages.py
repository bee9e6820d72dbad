"""The reports of curves: a study's, those that `fit` was given, and forecast ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.curves.forecasts.forecast import Forecast
from noiseperf.curves.formulas.analysis import FitAnalysis
from noiseperf.curves.formulas.bands import Band
from noiseperf.curves.formulas.forms import FORMS
from noiseperf.curves.formulas.plots import Panel, draw_contours, draw_sizes, panels_of
from noiseperf.curves.formulas.points import checked_points, metric_of_all, titles
from noiseperf.curves.formulas.result import Fits
from noiseperf.curves.formulas.surfaces import Surfaces
from noiseperf.curves.formulas.table import SCORES, at_largest_size, curves_of, read_columns
from noiseperf.curves.inversion.invert import bands
from noiseperf.curves.inversion.levels import turning_points
from noiseperf.curves.studies.findings import (
    ScoreLoss,
    loss_finding,
    loss_table,
    worth_table,
    worths,
)
from noiseperf.errors import holding_warnings
from noiseperf.noise.families import Noise, meaning
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.report.figures import Plot
from noiseperf.report.page import Page

SHOWN_LEVEL = 0.3
LEVELS = (
    "A level says how strong the noise is, from 0 to 1. F1 is on 0-100: span F1 for tagging, "
    "and accuracy for texts."
)


def study_page(
    curves: pd.DataFrame, fits: Fits, noises: Sequence[Noise], surfaces: Surfaces | None = None
) -> Page:
    """With several sizes, all but the section on size is of the largest."""
    trials, curves = len(curves), at_largest_size(curves)
    first, noisy = curves.iloc[0], curves_of(read_columns(curves), "noisy")
    scored = {replace(curve.origin, scored_on="clean"): curve.points for curve in noisy}
    panels = [replace(panel, noisy=scored.get(panel.origin)) for panel in panels_of(fits)]
    page = _measured_page(
        f"What label noise costs on {first['corpus']}",
        f"{trials} measured trials; {first['recipe']}",
        panels,
    )
    if any(points.distinct < len(FORMS["universal"].bounds) for _, points in fits.unfitted):
        page.next_step = "For a formula, measure more levels. This lets each curve pick its own."
        page.rerun_with = {"levels": None}
    elif fits and curves["seed"].nunique() == 1:
        page.next_step = "To see how much is chance, add seeds. Finished trials are reused."
        page.rerun_with = {"seeds": 3}
    _add_noises(page, curves["noise"])
    if surfaces:
        _add_sizes(page, surfaces)
    if fits:
        page.lookup(_bands(curves))
    _add_curves(page, panels, fits)
    matrices = {n.name: n.matrix(SHOWN_LEVEL) for n in noises if isinstance(n, MatrixNoise)}
    if matrices:
        page.heading(f"The noise at level {SHOWN_LEVEL}")
        page.text("Each row shows what becomes of one true label.")
        page.matrices(matrices)
    return page


def fit_page(analysis: FitAnalysis, name: str) -> Page:
    panels = panels_of(analysis.fits)
    subtitle = f"{_metric(panels)} in terms of the noise level ε"
    page = _measured_page(f"Formulas for {name}", subtitle, panels)
    _add_noises(page, [panel.origin.noise or "" for panel in panels])
    if analysis.surfaces:
        _add_sizes(page, analysis.surfaces)
    _add_curves(page, panels, analysis.fits)
    if tests := [*analysis.symmetry, *filter(None, [analysis.shared])]:
        page.heading("Symmetry and shared formulas")
        page.bullets(map(str, tests))
    return page


def forecast_page(result: Forecast) -> Page:
    curves = result.by_noise
    losses = [
        ScoreLoss.of(name, checked_points(rows["level"], rows["f1"]))
        for name, rows in curves.items()
    ]
    page = Page(
        f"Forecast of what label noise costs on {result.corpus}",
        loss_finding(losses, result.metric),
        result.recipe,
        sureness="These scores are simulated from a few trainings, not measured, and are least "
        "sure where a curve is steep. A study measures them.",
    )
    page.heading(f"Forecast {result.metric}, by level")
    page.table(loss_table(losses))
    page.text(f"A level says how strong the noise is, from 0 to 1; {result.metric} is on 0-100.")
    page.heading("Curves")
    page.text("The line is the forecast. The band holds one training's score 9 times in 10.")
    _add_figures(page, {name: partial(result.draw, name) for name in curves})
    _add_noises(page, curves)
    return page


def _measured_page(title: str, subtitle: str, panels: list[Panel]) -> Page:
    """Several formulas of one curve have the same trials, which count once."""
    curves = {panel.origin: panel.points for panel in panels if len(panel.points)}
    names = titles(list(curves))
    losses = [ScoreLoss.of(*each) for each in zip(names, curves.values(), strict=True)]
    repeated = all(len(points) >= 2 * points.distinct for points in curves.values())
    sureness = "This is read off the trials, not off the formulas. " + (
        "Scores are means over the trials at each level."
        if repeated
        else "With one trial a level, chance alone can move a score by a point or more."
    )
    page = Page(title, loss_finding(losses, _metric(panels)), subtitle, sureness=sureness)
    page.heading(f"Measured {_metric(panels)}, by level")
    page.table(loss_table(losses))
    page.text(LEVELS)
    return page


def _add_noises(page: Page, names: Iterable[str]) -> None:
    if said := [f"{name}: {text}" for name in dict.fromkeys(names) if (text := meaning(name))]:
        page.heading("The kinds of noise")
        page.bullets(said)


def _metric(panels: list[Panel]) -> str:
    return metric_of_all(panel.origin for panel in panels)


def _add_sizes(page: Page, surfaces: Surfaces) -> None:
    metric = metric_of_all(each.origin for each in surfaces)
    page.heading("Cleaner labels, or more of them?")
    if found := worths(surfaces):
        page.bullets(each.sentence(metric) for each in found)
        page.table(worth_table(surfaces))
        page.text(
            "These are read off the formulas below, at the largest size, with 90% intervals. Clean "
            "means with no noise added. The gain from twice as many items is extrapolated."
        )
    page.text(
        "Each contour joins the levels and sizes that score alike; above the dashed line it is "
        "extrapolated. Beside them is each size's curve, with a 90% band for the mean."
    )
    figures: dict[str, Figure] = {}
    for surface, title in surfaces.titled():
        for kind, draw in (("Contours", draw_contours), ("Curves", draw_sizes)):
            figures[f"{kind} of {title} by size"] = _figure(partial(draw, surface, title))
    page.figures(figures)
    rows = [
        (title, each.short_formula.replace("eps", "ε"), each.rmse, each.test_rmse)
        for each, title in surfaces.titled()
    ]
    page.table(pd.DataFrame(rows, columns=["noise", f"{metric} =", "RMSE", "test RMSE"]))
    page.text(
        "n is the number of training items. Test RMSE is the error at the largest size of a fit "
        "to the smaller ones alone; it takes three sizes."
    )


def _add_curves(page: Page, panels: list[Panel], fits: Fits) -> None:
    page.heading("Curves")
    page.text(
        "Dots are trials, and the solid line is the formula. The narrower band around it holds the "
        "mean score with 90% confidence, and the wider band one more trial."
        if fits
        else "Dots are trials. They are too few, or too alike, for a formula.",
        "Crosses are the same models, scored on test labels as noisy as their training labels."
        * any(panel.noisy for panel in panels),
    )
    _add_figures(page, {panel.title: panel.draw for panel in panels})
    if fits:
        rows = [
            (title, fit.short_formula.replace("eps", "ε"), fit.mse, fit.test_mse)
            for fit, title in fits.titled()
        ]
        page.heading("Formulas")
        page.table(pd.DataFrame(rows, columns=["noise", f"{_metric(panels)} =", "MSE", "test MSE"]))
        page.text(" ".join(["MSE is the mean squared error, in points.", *fits.protocols()]))


def _add_figures(page: Page, drawings: dict[str, Callable[[Axes], None]]) -> None:
    page.figures(
        {f"The score against the level of {name}": _figure(draw) for name, draw in drawings.items()}
    )


def _figure(draw: Callable[[Axes], None]) -> Figure:
    figure = Plot(figsize=(3.35, 2.6), layout="constrained")
    draw(figure.add_subplot())
    return figure


def _bands(curves: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """For the page's box that turns a score into levels."""

    def fields(title: str, band: Band) -> dict[str, Any]:
        edges = {x: getattr(band, x).round(3).tolist() for x in ("levels", "mean", "low", "high")}
        return {"title": title, "turns": turning_points(band)} | edges

    with holding_warnings():  # told when fitting
        return {on: [fields(*each) for each in bands(curves, on).items()] for on in SCORES}
