"""An evaluation's report."""

import pandas as pd

from noiseperf.quality.evaluation.plots import score_plot, share_plot
from noiseperf.quality.evaluation.result import Evaluation
from noiseperf.report.page import Page
from noiseperf.report.result import TextTable


def evaluation_page(result: Evaluation, corpus: str) -> Page:
    """All but how to reproduce it."""
    page = Page(
        f"Evaluation: {corpus}",
        result.finding,
        sureness=result.basis,
        next_step=result.next_step,
        command=result.command * bool(result.next_step),
    )
    page.text(result.gate_sentence or "")
    page.heading("Scores")
    if result.has_predictions:
        page.figures({f"Each system's {result.metric}": score_plot(result)})
    if result.has_predictions or result.reviewed:
        for table in (result.score_table(result.ranked), *result.breakdown_tables):
            page.table(_frame(table))
    page.text(*result.remarks, *result.review_notes)
    if result.comparisons:
        page.heading("Which is better")
        page.bullets(result.comparisons)
        if len(result.systems) > 2:
            page.table(result.to_frame("differences").rename(columns=lambda x: x.replace("_", " ")))
            page.text(
                "Each interval is for its pair alone. Which is better, and the ranks, allow for "
                "the number of pairs."
            )
    page.heading("The share of each class")
    page.figures({"Each class's share of the labels": share_plot(result)})
    page.table(_frame(result.share_table(result.shares)))
    return page


def _frame(table: TextTable) -> pd.DataFrame:
    return pd.DataFrame(table.columns)
