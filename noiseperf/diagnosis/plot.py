"""A diagnosis as a picture: how much noise, of what kinds, and what correcting it would win."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noiseperf.diagnosis.costs import Cost
from noiseperf.io.figures import BLUE, INK
from noiseperf.opinion.estimate import NoiseEstimate

KIND_STYLES = ((BLUE, ""), ("#E69F00", "////"), ("#BBBBBB", ""), ("#009E73", "...."))
SHOWN_CLASSES = 12


def plot_verdict(estimate: NoiseEstimate, cost: Cost | None, errors: pd.DataFrame) -> Figure:
    """`errors` has a row for each class and a column for each kind: one only, for texts."""
    figure = Figure(figsize=(10 if cost else 7, 3.3), layout="constrained")
    axes = figure.subplots(1, 3 if cost else 2)
    _draw_noise(axes[0], estimate, tagging=errors.shape[1] > 1)
    _draw_kinds(axes[1], errors.fillna(0).astype(float))
    if cost:
        _draw_gains(axes[2], cost)
    for ax in axes:
        ax.invert_yaxis()
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_noise(ax: Axes, estimate: NoiseEstimate, tagging: bool) -> None:
    values = {"label": estimate.noise}
    if tagging:
        values = {"entity": estimate.noise, "token": estimate.unit_noise}
        values["sentence"] = estimate.row_noise
    sign = "≥ " if estimate.lower_bound else ""
    ax.barh(
        [f"{unit}\n{sign}{x:.1f}" for unit, x in values.items()], [*values.values()], color=BLUE
    )
    if not estimate.lower_bound:
        ax.plot([estimate.low, estimate.high], [0, 0], "|-", color=INK, ms=10)
    ax.set_title("Noise, at least" if estimate.lower_bound else "Noise", loc="left")
    ax.set(xlabel="percent", xlim=(0, 100), ylim=(-0.6, 2.6))


def _draw_kinds(ax: Axes, errors: pd.DataFrame) -> None:
    worst = errors.loc[errors.sum(axis=1).nlargest(SHOWN_CLASSES).index]
    places, left = np.arange(len(worst)), np.zeros(len(worst))
    for kind, (colour, hatch) in zip(worst, KIND_STYLES, strict=False):
        ax.barh(places, worst[kind], left=left, color=colour, hatch=hatch, ec="white", label=kind)
        left += worst[kind].to_numpy()
    ax.set_yticks(places, [label[:20] for label in worst.index], parse_math=False)
    ax.set_title("Errors by class", loc="left")
    ax.set(xlabel="estimated number", xlim=(0, max(1, 1.05 * left.max())))
    if worst.shape[1] > 1:
        ax.figure.legend(loc="outside lower center", ncols=4, frameon=False)


def _draw_gains(ax: Axes, cost: Cost) -> None:
    won = {f"top {top}%": points for top, points in cost.gains.items()} | {"all": cost.lost}
    ax.bar_label(ax.barh(list(won), list(won.values()), color=BLUE), fmt="%.1f", padding=3)
    ax.set_title("F1 won by correcting", loc="left")
    ax.set(xlabel="points", xlim=(0, max(1, 1.2 * cost.lost)))
