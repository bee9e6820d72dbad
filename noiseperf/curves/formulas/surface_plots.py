"""Surfaces as pictures: contours of the score, and the curve of each size."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noiseperf.curves.formulas.plots import curve_grid, frame_curve, label_edges
from noiseperf.curves.formulas.points import titles
from noiseperf.report.figures import INK, Plot, wrapped

if TYPE_CHECKING:
    from noiseperf.curves.formulas.surface import Surface
    from noiseperf.curves.formulas.surfaces import Surfaces

BEYOND = 4  # times the most items measured
MOST_SHOWN = 5  # sizes


def plot_surfaces(surfaces: "Surfaces") -> Figure:
    figure, axes = curve_grid(len(surfaces))
    for (surface, title), ax in zip(surfaces.titled(), axes, strict=True):
        draw_contours(surface, title, ax)
    if axes:
        label_edges(axes)
        figure.supxlabel("Dots are trials. Above the dashed line, it is extrapolated.", size=9)
    return figure


def plot_surface(surface: "Surface") -> Figure:
    figure, title = Plot(figsize=(8, 3.4), layout="constrained"), titles([surface.origin])[0]
    draw_contours(surface, title, figure.add_subplot(1, 2, 1))
    draw_sizes(surface, title, figure.add_subplot(1, 2, 2))
    return figure


def draw_contours(surface: "Surface", title: str, ax: Axes) -> None:
    levels = np.linspace(*surface.reach, 101)
    items = np.geomspace(surface.items.min(), BEYOND * surface.most_items, 41)
    scores = surface.predict(levels, items[:, None])
    ax.set_yscale("log")
    steps = np.asarray(MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(scores.min(), scores.max()))
    ax.contourf(levels, items, scores, steps, cmap="Blues", vmin=0, vmax=200)
    lines = ax.contour(levels, items, scores, steps[steps > 0], colors=INK, linewidths=0.6)
    ax.clabel(lines, fmt="%g", fontsize=8)
    ax.axhline(surface.most_items, color=INK, lw=0.8, ls="--")
    ax.plot(surface.levels, surface.items, ".", color=INK, ms=3, clip_on=False)
    ticks = [*_shown_sizes(surface), BEYOND * surface.most_items]
    ax.set_yticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    ax.minorticks_off()
    name = wrapped(f"{title}: {surface.origin.metric}", 28)
    ax.set_title(name, parse_math=False, loc="left", fontsize=11)
    ax.set(xlabel="noise level ε", ylabel="training items n")


def draw_sizes(surface: "Surface", title: str, ax: Axes) -> None:
    levels, sizes = np.linspace(*surface.reach, 101), _shown_sizes(surface)[::-1]
    colours = colormaps["viridis"](np.linspace(0.05, 0.75, len(sizes)))
    for items, colour in zip(sizes, colours, strict=True):
        its = surface.items == items
        ax.plot(surface.levels[its], surface.scores[its], ".", color=colour, ms=4)
        ax.plot(levels, surface.predict(levels, items), color=colour, lw=1, label=f"{items:,.0f}")
        band = surface.confidence_band(levels, items)
        ax.fill_between(levels, *band, color=colour, alpha=0.2, lw=0)
    frame_curve(ax, title, metric=surface.origin.metric)
    ax.legend(title="items", frameon=False, fontsize=8, title_fontsize=8)


def _shown_sizes(surface: "Surface") -> list[float]:
    sizes = np.unique(surface.items)
    return sizes[np.unique(np.linspace(0, len(sizes) - 1, MOST_SHOWN).round().astype(int))].tolist()
