"""What a comparison returns."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from noiseperf.curves.comparison.findings import (
    CONFIDENCE,
    MethodResult,
    condition_name,
    outcome,
    readable,
    verdict,
)
from noiseperf.curves.comparison.plots import plot_diagnostics
from noiseperf.curves.comparison.table import latex_table
from noiseperf.report.result import Line, Result, TextTable


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`methods` has a row for each noise, level and method; `epochs` one for each epoch of each."""

    corpus: str
    recipe: str
    selection: str  # "noisy dev" or "clean dev"
    methods: list[MethodResult]
    epochs: pd.DataFrame
    notes: list[str]
    trials_run: int
    trials_reused: int
    files: Mapping[str, Path]
    next_step: str = ""
    command: str | None = None  # it takes the next step

    @property
    def conditions(self) -> dict[str, list[MethodResult]]:
        grouped: dict[str, list[MethodResult]] = {}
        for result in self.methods:
            grouped.setdefault(condition_name(result.noise, result.level), []).append(result)
        return grouped

    @property
    def verdict(self) -> str:
        verdicts = {name: verdict(results) for name, results in self.conditions.items()}
        if len(verdicts) == 1:
            return next(iter(verdicts.values()))
        return " ".join(f"{name}: {text}" for name, text in verdicts.items())

    @property
    def metric(self) -> str:
        return self.methods[0].metric

    @property
    def heading(self) -> str:
        return (
            f"{self.corpus}; {self.recipe}; seeds {len(self.methods[0].seeds)}; "
            f"selection on the {self.selection} set"
        )

    @property
    def rivals(self) -> list[list[MethodResult]]:
        """The results of each method but the baseline, by falling mean gain."""
        by_method: dict[str, list[MethodResult]] = {}
        for each in self.methods:
            if each.method != each.baseline:
                by_method.setdefault(each.method, []).append(each)
        return sorted(by_method.values(), key=lambda its: -sum(each.gain for each in its))

    @property
    def winners(self) -> list[MethodResult]:
        """Each method that beats the baseline, under each noise and level where it does."""
        outcomes = map(outcome, self.conditions.values())
        return [each for found in outcomes if found.kind == "helps" for each in found.methods]

    @property
    def undecided(self) -> bool:
        return any(outcome(x).kind in ("open", "one seed") for x in self.conditions.values())

    @property
    def finding(self) -> str:
        """The verdict or, with several noises, a line for each method, the most helpful first."""
        count, first = len(self.conditions), self.methods[0]
        if count == 1 or not self.rivals or len(first.seeds) == 1:
            return verdict(next(iter(self.conditions.values())))
        if helped := len({(each.noise, each.level) for each in self.winners}):
            opening = f"Some method beats {first.baseline_name} in {helped} of {count} cases."
        elif self.undecided:
            opening = f"Cannot tell yet whether any method beats {first.baseline_name}."
        else:
            opening = verdict(next(iter(self.conditions.values())))
        return "\n".join([opening, *map(self._record, self.rivals)])

    def _record(self, results: list[MethodResult]) -> str:
        better = sum(each.method == results[0].method for each in self.winners)
        worse, mean = sum(r.high < 0 for r in results), sum(r.gain for r in results) / len(results)
        counts = {
            "better": better,
            "worse": worse,
            "no clear difference": len(results) - better - worse,
        }
        told = ", ".join(f"{word} in {count}" for word, count in counts.items() if count)
        given = f" (given {results[0].given})" * bool(results[0].given)
        average = f"on average {mean:+z.1f} {results[0].points}"
        return f"{results[0].method}{given}: {average}; {told} of {len(results)} cases."

    def lines(self) -> Iterator[Line]:
        yield self.heading
        for name, results in self.conditions.items():
            yield from (f"\nUnder {name}:", TextTable(readable(results)), verdict(results))
        yield f"\n{self.finding}" if len(self.conditions) > 1 else None
        yield from ("", *self.notes, "", self.next_step, self.command and f"    {self.command}", "")
        yield from (f"{kind + ':':<14}{path}" for kind, path in self.files.items())

    def to_dict(self) -> dict[str, Any]:
        return {
            "corpus": self.corpus,
            "recipe": self.recipe,
            "selection": self.selection,
            "metric": self.metric,
            "baseline": self.methods[0].baseline,
            "scored_on": self.methods[0].scored_on,
            "confidence": CONFIDENCE,
            "methods": [asdict(result) for result in self.methods],
            "verdict": self.verdict,
            "next_step": self.next_step,
            "command": self.command,
            "notes": self.notes,
            "trials_run": self.trials_run,
            "trials_reused": self.trials_reused,
            "files": {kind: str(path) for kind, path in self.files.items()},
        }

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.methods))

    def to_latex(self) -> str:
        """The table of methods by noise, with its caption. It needs the booktabs package."""
        return latex_table(self.conditions, self.corpus)

    def plot(self) -> Figure:
        """The diagnostics, for each noise and level."""
        groups = self.epochs.groupby(["noise", "level"], sort=False)
        return plot_diagnostics(
            {condition_name(*key): rows for key, rows in groups}, self.methods[0].score_name
        )
