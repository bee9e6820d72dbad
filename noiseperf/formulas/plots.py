"""Curves as pictures. One hue, with points, line and bands told apart by shape and lightness."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.formulas.points import titles

if TYPE_CHECKING:
    from noiseperf.formulas.result import Fit

BLUE, INK = "#0072B2", "#222222"


def plot_fits(titled: list[tuple["Fit", str]]) -> Figure:
    """One panel a fit, on common axes."""
    rows = max(1, math.ceil(len(titled) / 4))
    columns = max(1, math.ceil(len(titled) / rows))
    figure = Figure(figsize=(max(6, 2.8 * columns), 2.3 * rows + 1), layout="constrained")
    for number, (fit, title) in enumerate(titled, start=1):
        ax = figure.add_subplot(rows, columns, number)
        _draw(fit, title, ax)
        if (number - 1) % columns:
            ax.set_ylabel("")
        if number + columns <= len(titled):
            ax.set_xlabel("")
    if titled:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False)
    else:
        figure.text(0.5, 0.5, "No formulas", ha="center")
    return figure


def plot_fit(fit: "Fit", ax: Axes | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # so that notebooks and pyplot.show() display it

        ax = pyplot.subplots(layout="constrained")[1]
    _draw(fit, titles([fit.origin])[0], ax)
    ax.legend(frameon=False)
    return ax


def _draw(fit: "Fit", title: str, ax: Axes) -> None:
    levels = np.linspace(*fit.reach, 201)
    if not fit.published:
        ax.plot(fit.points.levels, fit.points.scores, ".", color=INK, ms=3.5, label="trial")
    ax.plot(levels, fit.predict(levels), color=BLUE, lw=1.5, label="formula")
    for band, alpha, label in (
        (fit.confidence_band, 0.35, "90% for the mean"),
        (fit.prediction_band, 0.15, "90% for one trial"),
    ):
        ax.fill_between(levels, *band(levels), color=BLUE, alpha=alpha, lw=0, label=label)
    ax.set_title(title if len(title) <= 32 else f"{title[:31]}…", parse_math=False, loc="left")
    ylabel = f"F1 on {'noisy' if fit.origin.scored_on == 'noisy' else 'clean'} labels"
    ax.set(xlim=(-0.02, 1.02), ylim=(-2, 100), xlabel="noise level ε", ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.set_axisbelow(True)
