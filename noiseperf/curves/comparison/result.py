"""What a comparison returns."""

import html
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from noiseperf.curves.comparison.findings import CONFIDENCE, MethodResult
from noiseperf.curves.comparison.table import latex_table
from noiseperf.curves.comparison.wording import condition_name, readable, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Comparison:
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

    def __str__(self) -> str:
        tables = [
            f"Under {name}:\n{readable(results).to_string(index=False)}\n{verdict(results)}"
            for name, results in self.conditions.items()
        ]
        files = "\n".join(f"{kind + ':':<14}{path}" for kind, path in self.files.items())
        return "\n\n".join(filter(None, [self.heading, *tables, "\n".join(self.notes), files]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        tables = [
            f"<h4>Under {html.escape(name)}</h4>{readable(results).to_html(index=False, border=0)}"
            f"<p>{html.escape(verdict(results))}</p>"
            for name, results in self.conditions.items()
        ]
        heading, *notes = (f"<p>{html.escape(text)}</p>" for text in (self.heading, *self.notes))
        return "".join([heading, *tables, *notes])

    def to_dict(self) -> dict[str, Any]:
        return {
            "corpus": self.corpus,
            "recipe": self.recipe,
            "selection": self.selection,
            "metric": self.metric,
            "confidence": CONFIDENCE,
            "methods": [asdict(result) for result in self.methods],
            "verdict": self.verdict,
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

    def plot(self) -> "Figure":
        """The diagnostics, for each noise and level."""
        from noiseperf.curves.comparison.plots import plot_diagnostics

        groups = self.epochs.groupby(["noise", "level"], sort=False)
        return plot_diagnostics({condition_name(*key): rows for key, rows in groups})
