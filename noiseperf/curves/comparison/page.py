"""What a comparison leaves in its folder."""

import pandas as pd

from noiseperf.curves.comparison.findings import (
    CONFIDENCE,
    condition_name,
    readable,
    verdict,
)
from noiseperf.curves.comparison.plots import MOST_IN_DETAIL, plot_summary, separate_panels
from noiseperf.curves.comparison.result import Comparison
from noiseperf.curves.comparison.table import legend, methods_by_noise
from noiseperf.formats.table_writing import write_table
from noiseperf.report.page import Page
from noiseperf.store.files import write_figure, write_text
from noiseperf.store.outputs import REPORT_FILE

FILES = {
    "comparison": "comparison.csv",
    "epochs": "epochs.csv",
    "table": "table.tex",
    "summary": "summary.png",
    "diagnostics": "diagnostics.png",
    "report": REPORT_FILE,
}


def comparison_page(result: Comparison) -> Page:
    conditions, first = result.conditions, result.methods[0]
    title = f"Robust methods on {result.corpus}"
    page = Page(title, result.finding, result.heading, sureness=_sureness(result))
    page.next_step, page.command = result.next_step, result.command or ""
    page.heading("Methods by noise" if len(conditions) > 1 else f"Under {next(iter(conditions))}")
    page.figures({f"Each method's {first.score_name}": plot_summary(conditions)})
    if len(conditions) > 1:
        page.table(methods_by_noise(conditions), rest=FILES["comparison"])
        page.text(legend(conditions))
    if first.epochs > 1:
        page.text(
            f"Each score is taken at the epoch that does best on the {result.selection} set. "
            f"Gains are over {first.baseline_name}."
        )
    if len(conditions) <= MOST_IN_DETAIL:
        _add_details(page, result)
        return page
    page.text(f"Each gain, with its interval, is in {FILES['comparison']}.")
    if first.epochs > 1:
        page.heading("By epoch")
        page.figures({"Each method's test score by epoch, under each noise": result.plot()})
    return page


def _sureness(result: Comparison) -> str:
    said, seeds = list(result.notes), len(result.methods[0].seeds)
    rivals = len(result.rivals)
    if seeds > 1 and rivals:
        sure = (
            f"Each gain has a {CONFIDENCE:.0%} interval from {seeds} seeds, which covers the "
            "choice of seed, not that of the test set."
        )
        clearer = " With so many methods, a winner needs a wider margin than that."
        said.insert(0, sure + clearer * (rivals > 2))
    return " ".join(said)


def _add_details(page: Page, result: Comparison) -> None:
    for key, epochs in result.epochs.groupby(["noise", "level"], sort=False):
        results = result.conditions[condition_name(*key)]
        if len(result.conditions) > 1:
            page.heading(f"Under {condition_name(*key)}")
            page.text(verdict(results))
        page.table(pd.DataFrame(readable(results)))
        if results[0].epochs > 1:
            page.text("“Last five” is the mean over the last five epochs.")
            page.figures(separate_panels(epochs, results[0].score_name))


def write_files(result: Comparison, page: Page) -> None:
    files = result.files
    write_table(result.to_frame().assign(selection=result.selection), files["comparison"], digits=6)
    write_table(result.epochs, files["epochs"], digits=6)
    write_text(files["table"], result.to_latex())
    write_figure(plot_summary(result.conditions), files["summary"], dpi=150)
    write_figure(result.plot(), files["diagnostics"])
    page.write(files["report"])
