"""An inversion as a picture: where the score meets each curve's band."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.curves.formulas.bands import Band
from noiseperf.curves.formulas.plots import curve_grid, frame_curve, label_edges
from noiseperf.curves.formulas.points import titles
from noiseperf.curves.inversion.result import Estimates
from noiseperf.report.figures import BLUE, INK, shared_legend


def plot_levels(result: Estimates, bands: Sequence[Band]) -> Figure:
    figure, axes = curve_grid(len(bands))
    for band, title, ax in zip(bands, titles([each.origin for each in bands]), axes, strict=True):
        _draw(result, band, ax)
        frame_curve(ax, title, result.scored_on, result.metric)
    label_edges(axes)
    shared_legend(figure, axes)
    return figure


def _draw(result: Estimates, band: Band, ax: Axes) -> None:
    share = f"{100 * result.confidence:g}%"
    ax.plot(band.levels, band.mean, color=BLUE, label="expected")
    ax.fill_between(
        band.levels, band.low, band.high, color=BLUE, alpha=0.2, lw=0, label=f"{share} band"
    )
    ax.axhline(result.f1, color=INK, lw=0.8, ls=":", label="your score")
    curve = band.origin.noise, band.origin.method
    for row in result.estimates:
        if (row.noise, row.method) == curve and row.level is not None:
            ends = np.array([row.low, row.high])
            ax.plot(ends, [result.f1] * 2, color=INK, lw=2, label="levels that fit")
            ax.plot(row.level, result.f1, "o", color=INK, ms=4)
