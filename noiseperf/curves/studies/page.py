"""The reports of curves: a study's, those that `fit` was given, and forecast ones."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.curves.formulas.analysis import Analysis
from noiseperf.curves.formulas.bands import Band
from noiseperf.curves.formulas.forms import FORMS
from noiseperf.curves.formulas.plots import Panel, curve_grid, frame_curve, label_edges, panels_of
from noiseperf.curves.formulas.points import checked_points, metric_of_all, titles
from noiseperf.curves.formulas.printing import protocol_notes
from noiseperf.curves.formulas.result import Fits
from noiseperf.curves.formulas.surface_plots import draw_contours, draw_sizes
from noiseperf.curves.formulas.surfaces import Surfaces
from noiseperf.curves.inversion.branches import turning_points
from noiseperf.curves.inversion.invert import bands
from noiseperf.curves.studies.losses import Loss, loss_finding, loss_table
from noiseperf.curves.studies.shares import at_largest_size
from noiseperf.curves.studies.worth import worth_table, worths
from noiseperf.errors import holding_warnings
from noiseperf.noise.families import Noise
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.report.figures import BLUE, Plot, shared_legend
from noiseperf.report.page import Page

if TYPE_CHECKING:
    from noiseperf.curves.studies.forecast import Forecast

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
    first, panels = curves.iloc[0], panels_of(fits)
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


def fit_page(analysis: Analysis, name: str) -> Page:
    panels = panels_of(analysis.fits)
    subtitle = f"{_metric(panels)} in terms of the noise level ε"
    page = _measured_page(f"Formulas for {name}", subtitle, panels)
    if analysis.surfaces:
        _add_sizes(page, analysis.surfaces)
    _add_curves(page, panels, analysis.fits)
    if tests := [*analysis.symmetry, *filter(None, [analysis.shared])]:
        page.heading("Symmetry and shared formulas")
        page.bullets(map(str, tests))
    return page


def forecast_page(result: "Forecast") -> Page:
    curves = _forecast_curves(result)
    losses = [
        Loss.of(name, checked_points(rows["level"], rows["f1"], None))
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
    if "low" in result.points:
        page.text("The line is the forecast. The band holds one training's score 9 times in 10.")
    draw = partial(_draw_forecast, result.metric)
    _add_figures(page, {name: partial(draw, name, rows) for name, rows in curves.items()})
    return page


def plot_forecast(result: "Forecast") -> Figure:
    curves = _forecast_curves(result)
    figure, axes = curve_grid(len(curves))
    for (name, rows), ax in zip(curves.items(), axes, strict=True):
        _draw_forecast(result.metric, name, rows, ax)
    label_edges(axes)
    shared_legend(figure, axes)
    return figure


def _forecast_curves(result: "Forecast") -> dict[str, pd.DataFrame]:
    groups = result.points.groupby("noise", sort=False)
    return {str(name): rows.sort_values("level") for name, rows in groups}


def _draw_forecast(metric: str, name: str, rows: pd.DataFrame, ax: Axes) -> None:
    ax.plot(rows["level"], rows["f1"], ".--", color=BLUE, ms=3, label="forecast")
    if "low" in rows:
        edges = rows["level"], rows["low"], rows["high"]
        ax.fill_between(*edges, color=BLUE, alpha=0.2, lw=0, label="90% of trainings")
    frame_curve(ax, name)
    ax.set_ylabel(f"forecast {metric}")


def _measured_page(title: str, subtitle: str, panels: list[Panel]) -> Page:
    """Several formulas of one curve have the same trials, which count once."""
    curves = {panel.origin: panel.points for panel in panels if len(panel.points)}
    names = titles(list(curves))
    losses = [Loss.of(*each) for each in zip(names, curves.values(), strict=True)]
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
        "Dots are trials and the line is the formula. The dark band holds the mean score with 90% "
        "confidence, and the light band one more trial."
        if fits
        else "Dots are trials. They are too few, or too alike, for a formula."
    )
    _add_figures(page, {panel.title: panel.draw for panel in panels})
    if fits:
        rows = [
            (
                each.title,
                each.fit.short_formula.replace("eps", "ε"),
                each.fit.mse,
                each.fit.test_mse,
            )
            for each in panels
            if each.fit
        ]
        page.heading("Formulas")
        page.table(pd.DataFrame(rows, columns=["noise", f"{_metric(panels)} =", "MSE", "test MSE"]))
        page.text(" ".join(["MSE is the mean squared error, in points.", *protocol_notes(fits)]))


def _add_figures(page: Page, drawings: dict[str, Callable[[Axes], None]]) -> None:
    page.figures(
        {f"The score against the level of {name}": _figure(draw) for name, draw in drawings.items()}
    )


def _figure(draw: Callable[[Axes], None]) -> Figure:
    figure = Plot(figsize=(3.35, 2.6), layout="constrained")
    draw(figure.add_subplot())
    return figure


def _bands(curves: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    with holding_warnings():  # told when fitting
        found = {scored_on: bands(curves, scored_on) for scored_on in ("clean", "noisy")}
    return {on: [_band_fields(*each) for each in its.items()] for on, its in found.items()}


def _band_fields(title: str, band: Band) -> dict[str, Any]:
    edges = {
        name: getattr(band, name).round(3).tolist() for name in ("levels", "mean", "low", "high")
    }
    return {"title": title, "turns": turning_points(band)} | edges
