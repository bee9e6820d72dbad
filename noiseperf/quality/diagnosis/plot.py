"""A diagnosis as a picture: how much noise, of what kinds, and what correcting it would win."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.diagnosis.costs import Cost
from noiseperf.report.figures import BLUE, INK, Plot, wrapped

KIND_STYLES = ((BLUE, ""), ("#E69F00", "////"), ("#BBBBBB", ""), ("#009E73", "...."))
SHOWN_CLASSES = 12


@dataclass(frozen=True)
class Chart:
    description: str
    draw: Callable[[Axes], None]
    width: float = 3.1  # inches
    height: float = 2.8


def plot_verdict(estimate: NoiseEstimate, cost: Cost | None, errors: pd.DataFrame) -> Figure:
    return side_by_side(charts(estimate, cost, errors))


def charts(estimate: NoiseEstimate, cost: Cost | None, errors: pd.DataFrame) -> list[Chart]:
    """Those that have something to show.

    `errors` has a row for each class and a column for each kind: one only, for texts.
    """
    tagging, worst = errors.shape[1] > 1, most_errors(errors, SHOWN_CLASSES)
    worst = worst[worst.any(axis=1)].rename(index=lambda name: wrapped(name, 24))
    found = [Chart("The noise", partial(_draw_noise, estimate, tagging, len(worst) > 0))]
    if len(worst):
        names = [name.split("\n") for name in worst.index]
        width = 3.1 + 0.07 * max(len(line) for name in names for line in name)
        height = 1.4 + len(names) * (0.08 + 0.17 * max(map(len, names)))
        found.append(Chart("Errors by class", partial(_draw_kinds, worst), width, max(height, 2.8)))
    if cost and cost.lost >= 1:
        metric = "F1" if tagging else "Accuracy"
        found.append(Chart(f"{metric} to be won back", partial(_draw_gains, cost, metric)))
    return found


def most_errors(errors: pd.DataFrame, count: int) -> pd.DataFrame:
    """The classes with most, leaving out those that are not estimable."""
    known = errors.astype(float).dropna()
    return known.loc[known.sum(axis=1).nlargest(count).index]


def side_by_side(drawn: Sequence[Chart]) -> Figure:
    size = sum(chart.width for chart in drawn), max(chart.height for chart in drawn)
    figure = Plot(figsize=size, layout="constrained")
    for chart, ax in zip(drawn, figure.subplots(1, len(drawn), squeeze=False)[0], strict=True):
        chart.draw(ax)
        ax.invert_yaxis()
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_noise(estimate: NoiseEstimate, tagging: bool, kinds_known: bool, ax: Axes) -> None:
    """The line is the range. A bar is a figure, so there is none where the noise cannot be told."""
    unit, title = "entity" if tagging else "label", "Noise"
    if estimate.cannot_tell:
        ax.set_yticks([0], [unit])
        title = "Noise: cannot tell"
    else:
        values = {unit: estimate.noise}
        if tagging and kinds_known:
            values |= {"token": estimate.unit_noise, "sentence": estimate.row_noise}
        sign = "≥ " if estimate.lower_bound else ""
        labels = [f"{name}\n{sign}{value:.1f}" for name, value in values.items()]
        ax.barh(labels, list(values.values()), height=0.6, color=BLUE)
    ends = [estimate.low, estimate.high]
    ax.plot(ends, [0, 0], "|-", color=INK, ms=10, clip_on=False, zorder=3)
    ax.set_title(f"{title}, at least" if estimate.status == "lower_bound" else title, loc="left")
    rows = len(ax.get_yticks())
    ax.set(xlabel="percent; the line is the range", xlim=(0, 100))
    ax.set_ylim((rows - 1) / 2 - 1.5, (rows - 1) / 2 + 1.5)


def _draw_kinds(worst: pd.DataFrame, ax: Axes) -> None:
    places, left = np.arange(len(worst)), np.zeros(len(worst))
    for kind, (colour, hatch) in zip(worst, KIND_STYLES, strict=False):
        ax.barh(places, worst[kind], left=left, color=colour, hatch=hatch, ec="white", label=kind)
        left += worst[kind].to_numpy()
    ax.set_yticks(places, list(worst.index), parse_math=False)
    ax.set_title("Errors by class", loc="left")
    ax.set(xlabel="estimated number", xlim=(0, 1.05 * left.max()))
    ax.set_ylim(-0.6, max(len(worst), 4) - 0.4)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    if worst.shape[1] > 1:
        ax.figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _draw_gains(cost: Cost, metric: str, ax: Axes) -> None:
    won = {f"top {top}%": points for top, points in cost.gains.items()} | {"all": cost.lost}
    ax.bar_label(ax.barh(list(won), list(won.values()), color=BLUE), fmt="%.1f", padding=3)
    ax.set_title(f"{metric} to win back by hand", loc="left")
    ax.set(xlabel="points, by suspects corrected", xlim=(0, 1.25 * cost.lost))
