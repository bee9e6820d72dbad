"""The report of a study."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noiseperf.errors import NoiseperfWarning
from noiseperf.formulas.bands import Band
from noiseperf.formulas.result import Fit, Fits
from noiseperf.inversion.branches import turning_points
from noiseperf.inversion.invert import bands
from noiseperf.noise.families import Noise
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.report.page import Page

DROP = 5  # F1 points
SHOWN_LEVEL = 0.3


def study_page(curves: pd.DataFrame, fits: Fits, noises: Sequence[Noise]) -> Page:
    first = curves.iloc[0]
    subtitle = f"{len(curves)} measured trials; {first['recipe']}"
    page = Page(f"What label noise costs on {first['corpus']}", _finding(fits), subtitle)
    if fits:
        _add_formulas(page, curves, fits)
    else:
        page.table(curves[["noise", "method", "level", "seed", "f1", "noisy_f1"]])
    matrices = {n.name: n.matrix(SHOWN_LEVEL) for n in noises if isinstance(n, MatrixNoise)}
    if matrices:
        page.heading(f"The noise at level {SHOWN_LEVEL}")
        page.text("Each row shows what becomes of one true label.")
        page.matrices(matrices)
    return page


def _add_formulas(page: Page, curves: pd.DataFrame, fits: Fits) -> None:
    with warnings.catch_warnings(action="ignore", category=NoiseperfWarning):  # told when fitting
        found = {scored_on: bands(curves, scored_on) for scored_on in ("clean", "noisy")}
    page.lookup({on: [_band_fields(*each) for each in its.items()] for on, its in found.items()})
    page.heading("Curves")
    page.text(
        "Dots are trials and the line is the formula. The dark band holds the mean score with 90% "
        "confidence, and the light band one more trial."
    )
    page.figures({f"F1 against the level of {title}": _panel(fit) for fit, title in fits.titled()})
    page.heading("Formulas")
    rows = [
        (title, fit.formula.replace("eps", "ε"), fit.mse, fit.test_mse, _level_of_drop(fit))
        for fit, title in fits.titled()
    ]
    columns = ["noise", "F1 =", "MSE", "held-out MSE", f"{DROP} points lost at ε"]
    page.table(pd.DataFrame(rows, columns=columns))


def _panel(fit: Fit) -> Figure:
    figure = Figure(figsize=(3.4, 2.5))
    figure.subplots_adjust(left=0.17, right=0.97, bottom=0.19, top=0.89)
    fit.plot(figure.add_subplot())
    figure.axes[0].legend().remove()
    return figure


def _level_of_drop(fit: Fit) -> float | None:
    levels = np.linspace(*fit.reach, 201)
    scores = fit.predict(levels)
    lost = levels[scores <= scores[0] - DROP]
    return float(lost[0]) if len(lost) else None


def _finding(fits: Fits) -> str:
    if not fits:
        return "These trials are too few, or too alike, for a formula. Measure more levels."
    # mult starts out noisy, so its curve does not show the first points lost.
    titled = [(fit, title) for fit, title in fits.titled() if fit.noise != "mult"] or fits.titled()
    start = np.mean([fit.points.scores[0] for fit, _ in titled])
    opening = f"At the lowest level measured, the model scores {start:.1f} F1."
    drops = sorted((level, title) for fit, title in titled if (level := _level_of_drop(fit)))
    if not drops:
        return f"{opening} No level measured costs it {DROP} points."
    ends = [f"{level:.2f} under {title}" for level, title in dict.fromkeys([drops[0], drops[-1]])]
    return f"{opening} It has lost {DROP} points by level {', and by '.join(ends)}."


def _band_fields(title: str, band: Band) -> dict[str, Any]:
    edges = {
        name: getattr(band, name).round(3).tolist() for name in ("levels", "mean", "low", "high")
    }
    return {"title": title, "turns": turning_points(band)} | edges
