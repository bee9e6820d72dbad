"""What a comparison leaves in its folder."""

from pathlib import Path

import pandas as pd
from filelock import FileLock

from noiseperf.comparison.result import Comparison, readable
from noiseperf.io.files import PathLike, replacing, write_text
from noiseperf.io.results import REPORT_FILE
from noiseperf.io.tables import as_text_cell
from noiseperf.report.page import Page

FORMAT_VERSION = 1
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
    """Under a lock, so that the files always describe one and the same comparison."""
    files = result.files
    with FileLock(files["report"].with_name(".results.lock")):
        _write_table(result.to_frame().assign(selection=result.selection), files["comparison"])
        _write_table(result.epochs, files["epochs"])
        with replacing(files["diagnostics"]) as scratch:
            result.plot().savefig(scratch, dpi=110)
        page.write(files["report"])


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table = table.assign(noise=table["noise"].map(as_text_cell))
    table.insert(0, "format_version", FORMAT_VERSION)
    write_text(path, table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
