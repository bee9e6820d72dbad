"""What a comparison leaves in its folder."""

from pathlib import Path

from noiseperf.curves.comparison.findings import (
    BASELINE,
    CONFIDENCE,
    WORTH_HAVING,
    MethodResult,
    outcome,
)
from noiseperf.curves.comparison.plots import MOST_IN_DETAIL, separate_panels, with_metric
from noiseperf.curves.comparison.result import Comparison
from noiseperf.curves.comparison.summary import plot_summary
from noiseperf.curves.comparison.table import legend, methods_by_noise
from noiseperf.curves.comparison.wording import condition_name, readable, verdict
from noiseperf.formats.table_writing import write_table
from noiseperf.report.page import Page
from noiseperf.store.files import PathLike, write_figure, write_text
from noiseperf.store.outputs import REPORT_FILE

FILES = {
    "comparison": "comparison.csv",
    "epochs": "epochs.csv",
    "table": "table.tex",
    "summary": "summary.png",
    "diagnostics": "diagnostics.png",
    "report": REPORT_FILE,
}


def file_paths(out: PathLike | None, files: dict[str, str]) -> dict[str, Path]:
    return {} if out is None else {kind: Path(out) / name for kind, name in files.items()}


def comparison_page(result: Comparison) -> Page:
    conditions, first = result.conditions, result.methods[0]
    title = f"Robust trainers on {result.corpus}"
    page = Page(title, _finding(result), result.heading, sureness=_sureness(result))
    if _undecided(result):
        page.next_step = "Add seeds, to narrow the intervals. The trials so far are reused."
        page.rerun_with = {"seeds": max(5, 2 * len(first.seeds))}
    page.heading("Methods by noise" if len(conditions) > 1 else f"Under {next(iter(conditions))}")
    page.figures({f"Each method's test {result.metric}": plot_summary(conditions)})
    if len(conditions) > 1:
        page.table(methods_by_noise(conditions), rest=FILES["comparison"])
        page.text(legend(conditions))
    if first.epochs > 1:
        page.text(
            f"Test {result.metric} is taken at the epoch that does best on the {result.selection} "
            f"set. Gains are over {BASELINE}, which is cross-entropy with early stopping."
        )
    if len(conditions) <= MOST_IN_DETAIL:
        _add_details(page, result)
        return page
    page.text(f"Each gain, with its interval, is in {FILES['comparison']}.")
    if first.epochs > 1:
        page.heading("By epoch")
        by_epoch = with_metric(result.plot(), result.metric)
        page.figures({"Each method's test score by epoch, under each noise": by_epoch})
    return page


def _undecided(result: Comparison) -> bool:
    return any(outcome(each).kind in ("open", "one seed") for each in result.conditions.values())


def _finding(result: Comparison) -> str:
    """With several noises, a line for each method, the most helpful first."""
    count, rivals = len(result.conditions), [r for r in result.methods if r.method != BASELINE]
    if count == 1:
        return result.verdict
    if not rivals:
        return f"Only plain training ({BASELINE}) was run."
    if len(rivals[0].seeds) == 1:
        return "Cannot tell from one seed; run 3 or more."
    by_method: dict[str, list[MethodResult]] = {}
    for each in rivals:
        by_method.setdefault(each.method, []).append(each)
    ranked = sorted(by_method.values(), key=lambda its: -sum(r.low > 0 for r in its))
    helped = len({(r.noise, r.level) for r in rivals if r.low > 0})
    if helped:
        opening = f"Some method beats plain training ({BASELINE}) in {helped} of {count} cases."
    elif _undecided(result):
        opening = f"Cannot tell yet whether any method beats plain training ({BASELINE})."
    else:
        opening = (
            f"None helps: in all {count} cases, any gain over plain training ({BASELINE}) is "
            f"under {WORTH_HAVING:g} point of {result.metric}."
        )
    return "\n".join([opening, *map(_record, ranked)])


def _record(results: list[MethodResult]) -> str:
    better, worse = sum(r.low > 0 for r in results), sum(r.high < 0 for r in results)
    counts = {
        "better": better,
        "worse": worse,
        "no clear difference": len(results) - better - worse,
    }
    told = ", ".join(f"{word} in {count}" for word, count in counts.items() if count)
    mean = sum(r.gain for r in results) / len(results)
    average = f"on average {mean:+z.1f} points of {results[0].metric}"
    return f"{results[0].method}: {told} of {len(results)} cases; {average}."


def _sureness(result: Comparison) -> str:
    said, seeds = list(result.notes), len(result.methods[0].seeds)
    gains = sum(each.method != BASELINE for each in result.methods)
    if seeds > 1 and gains:
        sure = (
            f"Each gain has a {CONFIDENCE:.0%} interval from {seeds} seeds, which covers the "
            "choice of seed, not that of the test set."
        )
        chance = f" Among {gains} gains, one or more may stand out by chance." * (gains >= 10)
        said.insert(0, sure + chance)
    return " ".join(said)


def _add_details(page: Page, result: Comparison) -> None:
    for key, epochs in result.epochs.groupby(["noise", "level"], sort=False):
        results = result.conditions[condition_name(*key)]
        if len(result.conditions) > 1:
            page.heading(f"Under {condition_name(*key)}")
            page.text(verdict(results))
        table = readable(results)
        page.table(table if table["remarks"].any() else table.drop(columns="remarks"))
        if results[0].epochs > 1:
            page.text("“Last five” is the mean over the last five epochs.")
            page.figures(separate_panels(epochs, result.metric))


def write_files(result: Comparison, page: Page) -> None:
    files = result.files
    write_table(result.to_frame().assign(selection=result.selection), files["comparison"], digits=6)
    write_table(result.epochs, files["epochs"], digits=6)
    write_text(files["table"], result.to_latex())
    write_figure(plot_summary(result.conditions), files["summary"], dpi=150)
    write_figure(with_metric(result.plot(), result.metric), files["diagnostics"])
    page.write(files["report"])
