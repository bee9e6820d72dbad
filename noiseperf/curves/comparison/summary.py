"""A whole comparison in one figure."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.curves.comparison.findings import BASELINE, CONFIDENCE, MethodResult
from noiseperf.curves.comparison.plots import method_styles
from noiseperf.curves.comparison.table import Conditions, row_names
from noiseperf.curves.formulas.plots import curve_grid, frame_curve, label_edges
from noiseperf.report.figures import BLUE, GRID, INK, Plot, shared_legend, wrapped

LEVELS_FOR_CURVES = 3
COLUMNS = 5


def plot_summary(conditions: Conditions) -> Figure:
    """Each method's gain under each noise; or, with several levels, each noise's curves."""
    results = [result for each in conditions.values() for result in each]
    if len({result.level for result in results}) >= LEVELS_FOR_CURVES:
        return _curves(results)
    methods = list(dict.fromkeys(result.method for result in results))
    rivals = [method for method in methods if method != BASELINE]
    if len(conditions) == 1 or not rivals:
        return _scores(conditions)
    by_method = {method: [r for r in results if r.method == method] for method in rivals}
    return _gains(*row_names(conditions), by_method)


def _curves(results: Sequence[MethodResult]) -> Figure:
    noises = list(dict.fromkeys(result.noise for result in results))
    styles = method_styles(dict.fromkeys(result.method for result in results))
    figure, axes = curve_grid(len(noises))
    for noise, ax in zip(noises, axes, strict=True):
        for method, style in styles.items():
            its = sorted(
                (r.level, r.score, min(r.scores), max(r.scores))
                for r in results
                if (r.noise, r.method) == (noise, method)
            )
            levels, means, lowest, highest = zip(*its, strict=True)
            ax.plot(levels, means, **style)
            ax.fill_between(levels, lowest, highest, color=style["color"], alpha=0.15, lw=0)
        frame_curve(ax, noise)
        ax.autoscale()
        ax.set_ylabel(f"test {results[0].metric}")
    label_edges(axes)
    shared_legend(figure, axes)
    if len(results[0].seeds) > 1:
        figure.supxlabel("lines are means; bands span the seeds", fontsize=10)
    return figure


def _gains(heading: str, names: list[str], by_method: dict[str, list[MethodResult]]) -> Figure:
    figure, axes = _rows_figure(names, len(by_method))
    for (method, results), ax in zip(by_method.items(), axes, strict=True):
        ax.axvline(0, color=INK, lw=0.8)
        for row, result in enumerate(results):
            face = BLUE if result.low > 0 or result.high < 0 else "white"
            ax.plot([result.low, result.high], [row, row], color=BLUE, lw=1.2)
            ax.plot(result.gain, row, "o", color=BLUE, mfc=face, ms=5)
        ax.set_title(wrapped(method, 18), parse_math=False, fontsize=11)
    # With few seeds an interval can be vast, so the gains set the scale.
    gains = [0, *(result.gain for results in by_method.values() for result in results)]
    margin, (left, right) = max(1, max(gains) - min(gains)) / 2, axes[0].get_xlim()
    axes[0].set_xlim(max(left, min(gains) - margin), min(right, max(gains) + margin))
    figure.supylabel(heading, fontsize=10)
    label = f"gain over {BASELINE}, in points of test {results[0].metric}"
    if len(results[0].seeds) > 1:
        label += f"\nlines are {CONFIDENCE:.0%} intervals; a dot is filled where that excludes 0"
    figure.supxlabel(label, fontsize=10)
    return figure


def _scores(conditions: Conditions) -> Figure:
    rows = {
        result.method if len(conditions) == 1 else name: result
        for name, results in conditions.items()
        for result in results
    }
    figure, (ax,) = _rows_figure(list(rows), 1)
    for row, result in enumerate(rows.values()):
        ax.plot(result.scores, np.full(len(result.scores), row), "|", color=INK, label="seed")
        ax.plot(result.score, row, "o", color=BLUE, ms=5, label="mean")
    ax.set_xlabel(f"test {result.metric}")
    shared_legend(figure, [ax])
    return figure


def _rows_figure(names: list[str], panels: int) -> tuple[Figure, list[Axes]]:
    """Panels on common axes, with a row for each name."""
    labels = [wrapped(name, 30) for name in names]
    down = math.ceil(panels / COLUMNS)
    across = math.ceil(panels / down)
    row_height = 0.08 + 0.16 * max(label.count("\n") + 1 for label in labels)
    size = max(5, 1.8 + 1.6 * across), 0.5 + down * (0.7 + row_height * len(names))
    figure = Plot(figsize=size, layout="constrained")
    axes: list[Axes] = []
    for number in range(panels):
        ax = figure.add_subplot(down, across, number + 1, sharex=axes[0] if axes else None)
        ax.set_yticks(range(len(names)), labels, parse_math=False)
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0, labelleft=number % across == 0)
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.grid(axis="y", color=GRID, lw=0.6)
        axes.append(ax)
    return figure, axes
