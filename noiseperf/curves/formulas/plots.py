"""Curves as pictures. One hue, with points, line and bands told apart by shape and lightness."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.curves.formulas.points import Origin, Points, titles
from noiseperf.report.figures import BLUE, GRID, INK, Plot, shared_legend, wrapped

if TYPE_CHECKING:
    from noiseperf.curves.formulas.result import Fit, Fits


@dataclass(frozen=True)
class Panel:
    """One curve, under a title that no other has."""

    title: str
    origin: Origin
    points: Points
    fit: "Fit | None"

    def draw(self, ax: Axes) -> None:
        levels, scores = self.points.levels, self.points.scores
        if len(levels):
            size = 3.5 if len(levels) > 25 else 6
            ax.plot(levels, scores, ".", color=INK, ms=size, label="trial", zorder=3)
        if self.fit:
            _draw_formula(self.fit, ax)
        frame_curve(ax, self.title, self.origin.scored_on, self.origin.metric)


def panels_of(fits: "Fits") -> list[Panel]:
    """One for each fit, and for each curve that got no formula."""
    curves: list[tuple[Origin, Points, Fit | None]]
    curves = [(fit.origin, fit.points, fit) for fit in fits]
    curves += [(origin, points, None) for origin, points in fits.unfitted]
    names = titles([origin for origin, _, _ in curves])
    uses = Counter(names)
    return [
        Panel(f"{name}, {_form(fit)}" if uses[name] > 1 else name, origin, points, fit)
        for name, (origin, points, fit) in zip(names, curves, strict=True)
    ]


def _form(fit: "Fit | None") -> str:
    return "no formula" if fit is None else fit.search.engine if fit.search else fit.form


def plot_fits(fits: "Fits") -> Figure:
    """One panel a curve, on common axes."""
    panels = panels_of(fits)
    figure, axes = curve_grid(len(panels))
    for panel, ax in zip(panels, axes, strict=True):
        panel.draw(ax)
    if panels:
        label_edges(axes)
        shared_legend(figure, axes)
    else:
        figure.text(0.5, 0.5, "No formulas", ha="center")
    return figure


def curve_grid(count: int) -> tuple[Figure, list[Axes]]:
    rows = max(1, math.ceil(count / max(4, math.isqrt(count))))
    columns = max(1, math.ceil(count / rows))
    figure = Plot(figsize=(max(6, 2.8 * columns), 2.3 * rows + 1), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def label_edges(axes: list[Axes]) -> None:
    """Of a `curve_grid`: name the axes only at the left and below."""
    columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    for number, ax in enumerate(axes):
        if number % columns:
            ax.set_ylabel("")
        if number + columns < len(axes):
            ax.set_xlabel("")


def plot_fit(fit: "Fit", ax: Axes | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # so that notebooks and pyplot.show() display it

        ax = pyplot.figure(FigureClass=Plot, layout="constrained").add_subplot()
    Panel(titles([fit.origin])[0], fit.origin, fit.points, fit).draw(ax)
    ax.legend(frameon=False)
    return ax


def _draw_formula(fit: "Fit", ax: Axes) -> None:
    levels = np.linspace(*fit.reach, 201)
    ax.plot(levels, fit.predict(levels), color=BLUE, lw=1.5, label="formula")
    for band, alpha, label in (
        (fit.confidence_band, 0.35, "90% for the mean"),
        (fit.prediction_band, 0.15, "90% for one trial"),
    ):
        ax.fill_between(levels, *band(levels), color=BLUE, alpha=alpha, lw=0, label=label)


def frame_curve(ax: Axes, title: str, scored_on: str = "clean", metric: str = "F1") -> None:
    """The axes of the score against the level."""
    ax.set_title(wrapped(title, 28), parse_math=False, loc="left", fontsize=11)
    ylabel = f"{metric} on {'noisy' if scored_on == 'noisy' else 'clean'} labels"
    ax.set(xlim=(-0.02, 1.02), ylim=(-2, 102), xlabel="noise level ε", ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GRID, lw=0.6)
    ax.set_axisbelow(True)
