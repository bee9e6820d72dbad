"""The STGN paper's diagnostics, drawn from a comparison's table of epochs.

Each `plot_*` takes the rows of one noise and level, and an Axes. Lines are means over the seeds.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from noiseperf.curves.formulas.plots import curve_grid, label_edges
from noiseperf.models.methods.names import parse_method
from noiseperf.report.figures import BLUE, INK, Plot, shared_legend, wrapped

RED = "#D55E00"
PALETTE = (INK, BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", *colormaps["Set2"](range(8)))
ABLATIONS = {"use_loss": "no loss\nguideline", "use_forgetting": "no forgetting\nguideline"}
MARKERS = "os^vDPX<>"  # for print in grey
COLUMNS = 3
MOST_IN_DETAIL = 3  # noises and levels

Panel = Callable[[pd.DataFrame, Axes], Axes]


def plot_diagnostics(conditions: Mapping[str, pd.DataFrame]) -> Figure:
    """For each titled table, the panels that it has the data for; with many, the scores."""
    if len(conditions) > MOST_IN_DETAIL:
        return _scores_only(conditions)
    panels = [_panels(epochs) for epochs in conditions.values()]
    rows = [math.ceil(len(each) / COLUMNS) for each in panels]
    figure = Plot(figsize=(12, 3 * sum(rows) + 0.4 * len(rows)), layout="constrained")
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for part, (title, epochs), drawn in zip(parts, conditions.items(), panels, strict=True):
        _draw(part, title, epochs, drawn)
    return figure


def _scores_only(conditions: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = curve_grid(len(conditions))
    for (title, epochs), ax in zip(conditions.items(), axes, strict=True):
        plot_scores(epochs, ax).set_title(wrapped(title, 26), parse_math=False, fontsize=11)
        ax.spines[["top", "right"]].set_visible(False)
    label_edges(axes)
    shared_legend(figure, axes)
    return figure


def separate_panels(epochs: pd.DataFrame, metric: str) -> dict[str, Figure]:
    """A figure for each panel, by title, so that a page can flow them."""
    figures: dict[str, Figure] = {}
    for panel in _panels(epochs):
        figure = Plot(figsize=(3.35, 3.1), layout="constrained")
        ax = panel(epochs, figure.add_subplot())
        ax.title.set_fontsize(11)
        ax.spines[["top", "right"]].set_visible(False)
        if not ax.get_legend():
            shared_legend(figure, [ax], "lower")
        figures[ax.get_title()] = with_metric(figure, metric)
    return figures


def with_metric(figure: Figure, metric: str) -> Figure:
    """The table of epochs calls every score F1, though for texts it is accuracy."""
    for ax in figure.axes:
        ax.set_ylabel(ax.get_ylabel().replace("F1", metric))
    return figure


def _draw(part: SubFigure, title: str, epochs: pd.DataFrame, panels: list[Panel]) -> None:
    part.suptitle(wrapped(f"Under {title}", 100), parse_math=False)
    for number, panel in enumerate(panels, 1):
        shape = math.ceil(len(panels) / COLUMNS), min(COLUMNS, len(panels))
        ax = panel(epochs, part.add_subplot(*shape, number))
        ax.spines[["top", "right"]].set_visible(False)
    shared_legend(part, part.axes[:1], "lower")


def _panels(epochs: pd.DataFrame) -> list[Panel]:
    known = epochs.dropna(axis=1, how="all").columns
    has_data = {
        plot_scores: True,
        plot_learning: "learned" in known,
        plot_memorising: "memorised" in known,
        plot_sigma: "sigma_wrong" in known,
        plot_confidence: "confidence:1" in known,
        plot_sensitivity: len(stgn_variants(epochs, "strength")) > 1,
        plot_ablation: any(0 in stgn_variants(epochs, name).index for name in ABLATIONS),
    }
    return [panel for panel, wanted in has_data.items() if wanted]


def plot_scores(epochs: pd.DataFrame, ax: Axes) -> Axes:
    return _by_epoch(epochs, ax, "f1", "Test score", "test F1")


def plot_learning(epochs: pd.DataFrame, ax: Axes) -> Axes:
    return _by_epoch(epochs, ax, "learned", "Learning the right labels", "% of them predicted")


def plot_memorising(epochs: pd.DataFrame, ax: Axes) -> Axes:
    return _by_epoch(epochs, ax, "memorised", "Memorising the wrong labels", "% of them predicted")


def plot_sigma(epochs: pd.DataFrame, ax: Axes) -> Axes:
    rows = epochs.dropna(subset="sigma_wrong")
    method = rows["method"].iloc[0]
    means = rows[rows["method"] == method].groupby("epoch")[["sigma_wrong", "sigma_right"]].mean()
    ax.plot(means["sigma_wrong"], color=INK, label="wrong labels")
    ax.plot(means["sigma_right"], "--", color=INK, label="right labels")
    ax.set_title(wrapped(f"σ in {method}", 28), parse_math=False)
    ax.set(xlabel="epoch", ylabel="mean σ / σ₀", ylim=(0, 2))
    _whole_ticks(ax)
    ax.legend(frameon=False)
    return ax


def plot_confidence(epochs: pd.DataFrame, ax: Axes) -> Axes:
    for method, style in _lines(epochs).items():
        means = epochs[epochs["method"] == method].filter(like="confidence:").mean()
        ax.plot(range(1, len(means) + 1), means, **style)
    ax.set(title="Sorted confidence, last epoch", xlabel="rank of the class", ylim=(0, 1))
    ax.set_ylabel("mean probability on test")
    _whole_ticks(ax)
    return ax


def plot_sensitivity(epochs: pd.DataFrame, ax: Axes) -> Axes:
    scores = stgn_variants(epochs, "strength")
    _both_scores(ax, scores, "-")
    ax.set(title="STGN's sensitivity to σ₀", xlabel="σ₀ / default σ₀")
    if scores.index.min() > 0:
        ax.set_xscale("log")
        ax.minorticks_off()
    ax.set_xticks(scores.index, [f"{factor:g}" for factor in scores.index])
    return ax


def plot_ablation(epochs: pd.DataFrame, ax: Axes) -> Axes:
    rows = {}
    for setting, label in ABLATIONS.items():
        for value, scores in stgn_variants(epochs, setting).iterrows():
            rows["both" if value else label] = scores
    _both_scores(ax, pd.DataFrame(rows).T, "")
    ax.set(title="STGN's guidelines", xlim=(-0.5, len(rows) - 0.5))
    return ax


def stgn_variants(epochs: pd.DataFrame, setting: str) -> pd.DataFrame:
    """The scores of the stgn runs that differ in this setting alone, by its value (default 1)."""
    scores = {}
    for name, rows in epochs.groupby("method"):
        method = parse_method(str(name))
        if method.name == "stgn" and set(method.settings) <= {setting}:
            last_five = rows["epoch"] > rows["epoch"].max() - 5
            means = [rows.loc[chosen, "f1"].mean() for chosen in (rows["selected"], last_five)]
            scores[method.settings.get(setting, 1)] = means
    columns = ["selected epoch", "last five"]
    return pd.DataFrame.from_dict(scores, orient="index", columns=columns).sort_index()


def _both_scores(ax: Axes, scores: pd.DataFrame, line: str) -> None:
    for (label, column), marker, face in zip(scores.items(), "os", (INK, "white"), strict=True):
        ax.plot(column.index, column, marker + line, color=INK, mfc=face, lw=1, label=label)
    ax.set_ylabel("test F1")
    ax.legend()  # framed, or its markers would pass for scores


def _by_epoch(epochs: pd.DataFrame, ax: Axes, column: str, title: str, unit: str) -> Axes:
    if epochs["epoch"].max() == 1:
        return _by_method(epochs, ax, column, title, unit)
    for method, style in _lines(epochs).items():
        means = epochs[epochs["method"] == method].groupby("epoch")[column].mean()
        ax.plot(means, markevery=math.ceil(len(means) / 20), **style)
    ax.set(title=title, xlabel="epoch", ylabel=unit)
    _whole_ticks(ax)
    return ax


def _by_method(epochs: pd.DataFrame, ax: Axes, column: str, title: str, unit: str) -> Axes:
    """One epoch makes no curve, so the methods stand side by side, with the range of the seeds."""
    styles = _lines(epochs)
    for place, (method, style) in enumerate(styles.items()):
        seeds = epochs.loc[epochs["method"] == method, column]
        ax.plot([place, place], [seeds.min(), seeds.max()], color=style["color"], lw=1)
        style["ms"] = 6
        ax.plot(place, seeds.mean(), **style)
    names = [wrapped(method, 12) for method in styles]
    ax.set_xticks(range(len(names)), names, parse_math=False, rotation=90 * (len(names) > 4))
    ax.set(title=title, xlabel="method", ylabel=unit, xlim=(-0.5, len(names) - 0.5))
    return ax


def _whole_ticks(ax: Axes) -> None:
    """As many as the axis has room for."""
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def method_styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        method: {"color": colour, "marker": marker, "ms": 3.5, "lw": 1.2, "label": method}
        for method, colour, marker in zip(methods, cycle(PALETTE), cycle(MARKERS), strict=False)
    }


def _lines(epochs: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The methods that get a line: all but the variants of stgn, which have panels of their own."""
    methods = list(epochs["method"].unique())
    variants = tuple(f"stgn:{name}=" for name in ("strength", *ABLATIONS))
    if "stgn" in methods:
        methods = [m for m in methods if not m.startswith(variants) or m.count(":") > 1]
    return method_styles(methods)
