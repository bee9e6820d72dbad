"""True figures with their intervals, beside those on the given labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from noiseperf.report.figures import BLUE, GRID, INK, Plot, shared_legend, wrapped

if TYPE_CHECKING:
    from noiseperf.quality.evaluation.result import Evaluation

MOST_PLOTTED = 40

Row = tuple[float | None, float | None, float | None, float | None]  # true, low, high, given


def score_plot(result: "Evaluation") -> Plot:
    shown = result.ranked[:MOST_PLOTTED]
    rows = [(each.score, each.low, each.high, each.given_score) for each in shown]
    name = result.metric[0].upper() + result.metric[1:]
    return _interval_plot([each.name for each in shown], rows, name, result.confidence)


def share_plot(result: "Evaluation") -> Plot:
    """Of many shares, it shows the largest."""
    shares = [each for each in result.shares if (each.group is None) == (result.by is None)]
    largest = sorted(shares, key=lambda each: -(each.share or each.given_share or 0))
    shown = sorted(largest[:MOST_PLOTTED], key=lambda each: (each.label, each.group or ""))
    names = [each.label + f": {each.group}" * bool(each.group) for each in shown]
    rows = [(each.share, each.low, each.high, each.given_share) for each in shown]
    title = "Share, %" + f" (the largest {MOST_PLOTTED})" * (len(shown) < len(shares))
    return _interval_plot(names, rows, title, result.confidence)


def _interval_plot(
    names: Sequence[str], rows: Sequence[Row], title: str, confidence: float
) -> Plot:
    figure = Plot(figsize=(6.5, 1.3 + 0.26 * len(names)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(names))
    true, low, high, given = np.array(rows, float).reshape(-1, 4).T
    if not np.isnan(low).all():
        axes.hlines(places, low, high, color=BLUE, alpha=0.4, linewidth=3)
        label = f"true ({100 * confidence:g}% interval)"
        axes.plot(true, places, "o", color=BLUE, clip_on=False, label=label)
    axes.plot(given, places, "x", color=INK, clip_on=False, label="on the given labels")
    axes.set_yticks(places, [wrapped(name[:45], 45) for name in names], parse_math=False)
    axes.set_xlabel(title, parse_math=False)
    axes.set(xlim=np.clip(axes.get_xlim(), 0, 100), ylim=(len(names) - 0.5, -0.5))
    axes.grid(color=GRID)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    shared_legend(figure, [axes])
    return figure
