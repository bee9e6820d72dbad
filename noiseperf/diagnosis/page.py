"""The folder that a diagnosis writes."""

from pathlib import Path
from typing import Any

from noiseperf.corpus.splits import Corpus
from noiseperf.diagnosis.result import FILES, Diagnosis
from noiseperf.io.files import write_figure
from noiseperf.io.results import write_table
from noiseperf.noise.matrix_file import write_matrix
from noiseperf.report.page import Page

SHOWN_SUSPECTS = 50


def write_diagnosis(
    result: Diagnosis, folder: Path, corpus: Corpus, source: object, arguments: dict[str, Any]
) -> None:
    for kind, table in (("suspects", result.suspects), ("sentences", result.sentences)):
        write_table(table.assign(format_version=1), folder / FILES[kind], digits=4)
    write_matrix(result.matrix, folder / FILES["matrix"])
    figure = result.plot()
    write_figure(figure, folder / FILES["plot"])
    finding, *rest = result.verdict
    page = Page(f"Label noise in {corpus.name}", finding, result.recipe or "")
    page.text(*rest)
    page.figures({"The noise, its kinds by class, and the F1 to be won back": figure})
    page.heading("Estimated errors")
    page.table(
        result.to_frame().astype(float).map("{:,.0f}".format, "ignore").reset_index(names="class")
    )
    page.matrices({"Estimated transition matrix": result.matrix})
    page.heading("Check these first")
    page.suspects(result.suspects.head(SHOWN_SUSPECTS))
    page.text(f"All {len(result.suspects):,} are in {FILES['suspects']}.")
    page.heading("Which trainer copes best")
    page.code(result.command)
    page.reproduce("estimate-noise", source, corpus, **arguments)
    page.write(folder / FILES["report"])
