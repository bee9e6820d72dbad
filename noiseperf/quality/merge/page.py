"""A merge's report."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from noiseperf.formats.annotators.sources import Annotations
from noiseperf.noise.error_kinds import confusion
from noiseperf.quality.merge.profiles import COVERAGE
from noiseperf.quality.merge.result import Merge, worded
from noiseperf.report.figures import BLUE, GRID, Plot, wrapped
from noiseperf.report.page import Page
from noiseperf.report.shell import shell_command
from noiseperf.store.files import is_path

PLOTTED = 50
SHOWN_ITEMS = 20


def merge_page(result: Merge, annotations: Annotations, arguments: Mapping[str, Any]) -> Page:
    files = result.files
    page = Page(
        f"Merged labels: {files['labels'].name}",
        result.finding,
        sureness=result.sureness,
        next_step="To learn how noisy the merged labels are, correct a sample of them.",
        command=shell_command(
            "noiseperf audit",
            files["labels"],
            {"size": 100, "out": f"audit{files['labels'].suffix}"},
        ),
    )
    page.heading("The annotators")
    if any(each.noise is not None for each in result.annotators):
        page.figures({"Each annotator's noise, with its interval": noise_plot(result)})
    page.table(result.readable(3), files["annotators"].name)
    page.text(
        *result.remarks,
        "Noise is measured against the merged labels, on the items that someone else labelled "
        "too. The upper end of its interval allows for merged labels that are themselves as "
        "wrong as the best annotator seems.",
    )
    if result.shared_items:
        page.heading("Which labels are confused")
        page.matrices(
            {"All annotators together, with the merged labels as true": _confused(result)}
        )
        page.heading("The least sure items")
        page.table(_least_sure(result))
        page.text(f"Every item's confidence is in {files['items'].name}.")
    listed = annotations if isinstance(annotations, list | tuple) else [annotations]
    paths = [str(each) for each in listed] if all(map(is_path, listed)) else ["ANNOTATIONS"]
    page.heading("How to reproduce this")
    words = [shell_command("", path, {}) for path in paths]
    page.code(" ".join(["noiseperf merge", *words, shell_command("", None, arguments)]))
    page.text(*result.corpus.notes)
    return page


def noise_plot(result: Merge) -> Plot:
    told = [each for each in result.ranked() if each.noise is not None]
    busiest = sorted(told, key=lambda each: -each.items)[:PLOTTED]
    shown = [each for each in told if each in busiest]
    figure = Plot(figsize=(6.5, 1 + 0.2 * len(shown)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(shown))
    noise, low, high = np.array([(each.noise, each.low, each.high) for each in shown]).T
    axes.hlines(rows, low, high, color=BLUE, alpha=0.5, linewidth=2)
    axes.plot(noise, rows, "o", color=BLUE, markersize=4, clip_on=False)
    names = [wrapped(each.annotator[:40], 80) for each in shown]
    axes.set_yticks(rows, names, fontsize=8, parse_math=False)
    unit = "Entity noise" if result.task == "tagging" else "Wrong labels, %"
    axes.set(xlabel=f"{unit}, with {COVERAGE:.0%} intervals", xlim=(0, None))
    axes.set_ylim(len(shown) - 0.5, -0.5)
    if len(shown) < len(told):
        axes.set_title(f"The {PLOTTED} annotators with the most items", fontsize=10)
    axes.grid(color=GRID)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _confused(result: Merge) -> pd.DataFrame:
    votes, merged = result._consensus.votes, result._consensus.labels
    rows = np.flatnonzero(votes.overlap[votes.item] > 1)
    counts = confusion(merged.select(votes.item[rows]), votes.answers.select(rows))
    frame = pd.DataFrame(counts, index=merged.labels, columns=merged.labels)
    return frame.div(frame.sum(axis=1), axis=0)


def _least_sure(result: Merge) -> pd.DataFrame:
    votes = result._consensus.votes
    table = result.to_frame().nsmallest(SHOWN_ITEMS, "confidence")

    def answers(item: int) -> str:
        given = Counter(worded(votes.answers.select(np.flatnonzero(votes.item == item)))[1])
        return " | ".join(f"{n} × {label or 'no entity'}" for label, n in given.most_common())

    table = table.assign(answers=list(map(answers, table.index)), merged=table["label"])
    return table[["text", "merged", "confidence", "answers"]]
