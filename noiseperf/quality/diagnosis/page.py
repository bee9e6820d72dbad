"""The folder that a diagnosis writes."""

from pathlib import Path
from typing import Any

from noiseperf.corpus.corpus import Corpus
from noiseperf.formats.table_writing import write_table
from noiseperf.noise.matrix_file import write_matrix
from noiseperf.quality.diagnosis.plot import charts, most_errors, side_by_side
from noiseperf.quality.diagnosis.remedy_table import readable_remedies, remedy_title
from noiseperf.quality.diagnosis.result import FILES, SHOWN_CLASSES, Diagnosis
from noiseperf.quality.diagnosis.steps import NO_TEST_FILE
from noiseperf.report.page import Page
from noiseperf.store.files import write_figure

SHOWN_SUSPECTS = 30


def write_diagnosis(
    result: Diagnosis, folder: Path, corpus: Corpus, source: object, arguments: dict[str, Any]
) -> None:
    for kind, table in (("suspects", result.suspects), ("sentences", result.sentences)):
        write_table(table.assign(format_version=1), folder / FILES[kind], digits=4)
    write_matrix(result.matrix, folder / FILES["matrix"])
    write_figure(result.plot(), Path(result.files["plot"]))
    page = diagnosis_page(result, corpus.name)
    page.reproduce("estimate-noise", source, corpus, **arguments)
    page.write(folder / FILES["report"])


def diagnosis_page(result: Diagnosis, name: str) -> Page:
    said, evidence = result.verdict_parts, result._evidence
    page = Page(
        f"Label noise in {name}",
        said.finding,
        result.recipe or "",
        sureness=said.sureness,
        next_step=said.next_step,
        command=said.command,
    )
    page.heading("What the evidence shows")
    page.bullets(said.details)
    if len(remedies := readable_remedies(evidence)):
        page.text(f"{remedy_title(evidence)}:")
        page.table(remedies)
    if result.status != "cannot_tell":
        drawn = charts(evidence.estimate, evidence.cost, result.to_frame())
        page.figures({chart.description: side_by_side([chart]) for chart in drawn})
    if result.to_frame().any(axis=None):
        _add_errors(page, result)
        _add_trainers(page, result.command)
    if len(result.suspects) and not evidence.folds.disagreement.unlearnable:
        page.heading("Check these first")
        page.suspects(result.suspects.head(SHOWN_SUSPECTS))
        page.text(f"The whole list, of {len(result.suspects):,}, is in {FILES['suspects']}.")
    return page


def _add_errors(page: Page, result: Diagnosis) -> None:
    errors = result.to_frame().astype(float)
    page.heading("Estimated errors")
    if len(errors) > SHOWN_CLASSES:
        page.text(f"The classes with most, of {len(errors):,}; --json lists them all.")
        errors = most_errors(errors, SHOWN_CLASSES)
    if errors.shape[1] == 1:
        errors.columns = ["wrong labels"]
    page.table(errors.map("{:,.0f}".format, "ignore").reset_index(names="class"))
    if errors.isna().any(axis=None):
        page.text("A dash marks a class that could not be estimated.")
    page.matrices({"What becomes of each true label": result.matrix}, rest=FILES["matrix"])


def _add_trainers(page: Page, command: str) -> None:
    page.heading("Which trainer copes best")
    page.text("This compares the trainers that suit these errors.")
    if NO_TEST_FILE in command:
        page.text(
            f"The corpus has no test split to score them on, so first replace {NO_TEST_FILE} "
            "with the name of a file whose labels you have checked."
        )
    page.code(command)
