"""The STGN paper's diagnostics, drawn from a comparison's table of epochs.

Each `plot_*` takes the rows of one noise and level, and an Axes. Lines are means over the seeds.
"""

import math
from collections.abc import Callable, Mapping
from itertools import cycle

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from noiseperf.models.method_names import parse_method

INK, BLUE, RED = "#222222", "#0072B2", "#D55E00"
PALETTE = (INK, BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", *colormaps["Set2"](range(8)))
ABLATIONS = {"use_loss": "no loss\nguideline", "use_forgetting": "no forgetting\nguideline"}
COLUMNS = 3

Panel = Callable[[pd.DataFrame, Axes], Axes]


def plot_diagnostics(conditions: Mapping[str, pd.DataFrame]) -> Figure:
    """For each titled table, the panels that it has the data for."""
    panels = [_panels(epochs) for epochs in conditions.values()]
    rows = [math.ceil(len(each) / COLUMNS) for each in panels]
    figure = Figure(figsize=(12, 3 * sum(rows) + 0.4 * len(rows)), layout="constrained")
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for part, (title, epochs), drawn in zip(parts, conditions.items(), panels, strict=True):
        _draw(part, title, epochs, drawn)
    return figure


def _draw(part: SubFigure, title: str, epochs: pd.DataFrame, panels: list[Panel]) -> None:
    part.suptitle(f"Under {title}", parse_math=False)
    for number, panel in enumerate(panels, 1):
        shape = math.ceil(len(panels) / COLUMNS), min(COLUMNS, len(panels))
        ax = panel(epochs, part.add_subplot(*shape, number))
        ax.spines[["top", "right"]].set_visible(False)
    handles, labels = part.axes[0].get_legend_handles_labels()
    part.legend(handles, labels, loc="outside right upper", frameon=False)


def _panels(epochs: pd.DataFrame) -> list[Panel]:
    known = epochs.dropna(axis=1, how="all").columns
    has_data = {
        plot_scores: True,
        plot_learning: "learned" in known,
        plot_memorising: "memorised" in known,
        plot_sigma: "sigma_wrong" in known,
        plot_confidence: True,
        plot_sensitivity: len(stgn_variants(epochs, "strength")) > 1,
        plot_ablation: any(0 in stgn_variants(epochs, name).index for name in ABLATIONS),
    }
    return [panel for panel, wanted in has_data.items() if wanted]


def plot_scores(epochs: pd.DataFrame, ax: Axes) -> Axes:
    return _by_epoch(epochs, ax, "f1", "Test score", "F1")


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
    ax.set(title=f"σ in {method}", xlabel="epoch", ylabel="mean σ / σ₀", ylim=(0, 2))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False)
    return ax


def plot_confidence(epochs: pd.DataFrame, ax: Axes) -> Axes:
    for method, colour in _colours(epochs).items():
        means = epochs[epochs["method"] == method].filter(like="confidence:").mean()
        ax.plot(range(1, len(means) + 1), means, "o-", color=colour, ms=3, label=method)
    ax.set(title="Sorted confidence, last epoch", xlabel="rank of the class", ylim=(0, 1))
    ax.set_ylabel("mean probability on test")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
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
    for method, colour in _colours(epochs).items():
        means = epochs[epochs["method"] == method].groupby("epoch")[column].mean()
        ax.plot(means, ".-", color=colour, ms=3, label=method)
    ax.set(title=title, xlabel="epoch", ylabel=unit)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def _colours(epochs: pd.DataFrame) -> dict[str, object]:
    """The methods that get a line: all but the variants of stgn, which have panels of their own."""
    methods = list(epochs["method"].unique())
    variants = tuple(f"stgn:{name}=" for name in ("strength", *ABLATIONS))
    if "stgn" in methods:
        methods = [m for m in methods if not m.startswith(variants) or m.count(":") > 1]
    return dict(zip(methods, cycle(PALETTE)))
