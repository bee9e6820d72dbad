"""What a comparison leaves in its folder."""

from pathlib import Path

from noiseperf.comparison.result import Comparison, readable
from noiseperf.io.files import PathLike, write_figure
from noiseperf.io.results import REPORT_FILE, write_table
from noiseperf.report.page import Page

FILES = {
    "comparison": "comparison.csv",
    "epochs": "epochs.csv",
    "diagnostics": "diagnostics.png",
    "report": REPORT_FILE,
}


def file_paths(out: PathLike | None) -> dict[str, Path]:
    return {} if out is None else {kind: Path(out) / name for kind, name in FILES.items()}


def comparison_page(result: Comparison) -> Page:
    page = Page(f"Robust trainers on {result.corpus}", result.verdict, result.heading)
    for name, results in result.conditions.items():
        page.heading(f"Under {name}")
        page.table(readable(results))
    page.text(
        f"The score is test F1 at the epoch that does best on the {result.selection} set, and "
        "“last five” its mean over the last five epochs. Gains are over cross-entropy, seed by "
        "seed. Their intervals cover the choice of seed, not that of the test set.",
        *result.notes,
    )
    page.heading("Diagnostics")
    page.figures({"Scores, learning and confidence of each method by epoch": result.plot()})
    return page


def write_files(result: Comparison, page: Page) -> None:
    files = result.files
    write_table(result.to_frame().assign(selection=result.selection), files["comparison"], digits=6)
    write_table(result.epochs, files["epochs"], digits=6)
    write_figure(result.plot(), files["diagnostics"])
    page.write(files["report"])
