"""One table of methods by noise, as text or as LaTeX."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noiseperf.curves.comparison.findings import CONFIDENCE, MethodResult
from noiseperf.report.latex import escaped

Conditions = Mapping[str, Sequence[MethodResult]]  # by name; each has the same methods

BETTER, WORSE, COLLAPSED = "↑", "↓", "†"


@dataclass(frozen=True)
class _Cell:
    score: str
    rest: str
    best: bool


def methods_by_noise(conditions: Conditions) -> pd.DataFrame:
    """A row for each noise and level, and a column for each method. `legend` explains it."""
    rows = [
        [name, *(cell.score + cell.rest for cell in _cells(results))]
        for name, results in _rows(conditions)
    ]
    return pd.DataFrame(rows, columns=_header(conditions))


def legend(conditions: Conditions) -> str:
    results = [result for each in conditions.values() for result in each]
    seeds, baseline = len(results[0].seeds), results[0].baseline
    own = "Agreement with the corpus's own test labels"
    score = f"Test {results[0].metric}" if results[0].scored_on == "clean test" else own
    said = [f"{score}, from one seed."]
    if seeds > 1:
        said = [
            f"{score}: mean ± standard deviation over {seeds} seeds. {BETTER} and {WORSE}: "
            f"above or below {baseline}, by a paired {CONFIDENCE:.0%} interval for that cell alone."
        ]
    if any(result.collapsed_seeds for result in results):
        said.append(f"{COLLAPSED}: training collapsed with some seed.")
    told = dict.fromkeys(f"{r.method} was given {r.given}." for r in results if r.given)
    return " ".join([*said, *told])


def latex_table(conditions: Conditions, corpus: str) -> str:
    """A `table` for the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    def typeset(cell: _Cell) -> str:
        return (rf"\textbf{{{cell.score}}}" if cell.best else cell.score) + escaped(cell.rest)

    header = _header(conditions)
    caption = f"Methods on {corpus}. {legend(conditions)} Bold: the highest mean in its row."
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{'l' * len(header)}}}",
        r"\toprule",
        line([escaped(name) for name in header]),
        r"\midrule",
        *(line([escaped(name), *map(typeset, _cells(each))]) for name, each in _rows(conditions)),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{escaped(caption)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _header(conditions: Conditions) -> list[str]:
    methods = [result.method for result in next(iter(conditions.values()))]
    return [row_names(conditions)[0], *methods]


def row_names(conditions: Conditions) -> tuple[str, list[str]]:
    """A heading, and a name for each row. A level that all share is said once."""
    firsts = [results[0] for results in conditions.values()]
    if len(firsts) > 1 and len({first.level for first in firsts}) == 1:
        return f"noise at {firsts[0].level:g}", [first.noise for first in firsts]
    return "noise", list(conditions)


def _rows(conditions: Conditions) -> Iterable[tuple[str, Sequence[MethodResult]]]:
    return zip(row_names(conditions)[1], conditions.values(), strict=True)


def _cells(results: Sequence[MethodResult]) -> list[_Cell]:
    best = max(round(result.score, 1) for result in results)
    return [_Cell(f"{r.score:.1f}", _spread(r), round(r.score, 1) == best) for r in results]


def _spread(result: MethodResult) -> str:
    spread = f" ± {np.std(result.scores, ddof=1):.1f}" if len(result.scores) > 1 else ""
    marks = BETTER * (result.low > 0) + WORSE * (result.high < 0)
    return f"{spread} {marks}{COLLAPSED * bool(result.collapsed_seeds)}".rstrip()
