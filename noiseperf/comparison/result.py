"""From the trials of a comparison to its scores, paired gains and verdict."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from noiseperf.trials.trial import OWN_LABELS, Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE = "ce"
CONFIDENCE = 0.95
WORTH_HAVING = 1.0  # a gain, in points, that "none helps" rules out
SELECTION_SCORES = {"noisy dev": "noisy_dev_f1", "clean dev": "dev_f1"}
LIKELIHOOD = "noisy_dev_likelihood"  # recorded only where the noisy score would mislead


@dataclass(frozen=True)
class MethodResult:
    """One method under one noise and level. Scores are test F1, as means over the seeds."""

    noise: str
    level: float
    method: str
    tuned: str  # the method with the setting that tuning chose
    score: float  # at the selected epoch
    last_five: float
    gain: float  # over the baseline, seed by seed
    low: float  # NaN with one seed
    high: float
    last_five_gain: float
    last_five_low: float
    last_five_high: float
    epoch: float  # the one selected, from 1
    seconds: float
    given: str  # what it was told beyond the noisy labels
    seeds: list[int]
    scores: list[float]
    collapsed_seeds: list[int]


def dev_scores(records: Sequence[Record], selection: str) -> list[list[float]]:
    """What picks among the epochs of these trials; higher is better."""
    column = SELECTION_SCORES[selection]
    if selection == "noisy dev" and all(LIKELIHOOD in record["epochs"][0] for record in records):
        column = LIKELIHOOD
    return [[epoch[column] for epoch in record["epochs"]] for record in records]


def selected_epoch(record: Record, selection: str) -> int:
    """The first epoch with the best dev score, from 0."""
    return int(np.argmax(dev_scores([record], selection)[0]))


def paired_gain(scores: Sequence[float], baseline: Sequence[float]) -> tuple[float, float, float]:
    """The mean difference and its t interval."""
    differences = np.subtract(scores, baseline)
    gain, count = float(differences.mean()), len(differences)
    if count < 2:
        return gain, math.nan, math.nan
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * differences.std(ddof=1) / count**0.5
    return gain, gain - float(reach), gain + float(reach)


def summarise(
    method: str, records: list[Record], baseline: list[Record], selection: str, given: str = ""
) -> MethodResult:
    """`records` and `baseline` hold one trial a seed, in the same order."""

    def at_selected(trials: list[Record]) -> list[float]:
        return [trial["epochs"][selected_epoch(trial, selection)]["f1"] for trial in trials]

    def last_five(trials: list[Record]) -> list[float]:
        return [float(np.mean([epoch["f1"] for epoch in trial["epochs"][-5:]])) for trial in trials]

    scores = at_selected(records)
    return MethodResult(
        records[0]["noise"],
        records[0]["level"],
        method,
        records[0]["method"],
        float(np.mean(scores)),
        float(np.mean(last_five(records))),
        *paired_gain(scores, at_selected(baseline)),
        *paired_gain(last_five(records), last_five(baseline)),
        epoch=1 + float(np.mean([selected_epoch(record, selection) for record in records])),
        seconds=float(np.mean([record["seconds"] for record in records])),
        given=given,
        seeds=[record["seed"] for record in records],
        scores=scores,
        collapsed_seeds=[
            record["seed"]
            for record, score in zip(records, scores, strict=True)
            if score <= max(scores) / 2 or _ends_on_one_label(record)
        ],
    )


def _ends_on_one_label(record: Record) -> bool:
    """The last epoch finds no entity at all, or gives every text the same class."""
    counts = [value for name, value in record.items() if name.startswith("predicted:")]
    texts = len(counts) == len(record["confidence"])  # O has a probability, but no count
    return sum(count > 0 for count in counts) <= texts


def verdict(results: Sequence[MethodResult]) -> str:
    """Of the methods under one noise and level."""
    rivals = sorted((r for r in results if r.method != BASELINE), key=lambda r: -r.gain)
    if not rivals:
        return "Only cross-entropy was run."
    if math.isnan(rivals[0].low):
        return "Cannot tell from one seed; run 3 or more."
    if helpful := [result for result in rivals if result.low > 0]:
        return f"Beats cross-entropy with early stopping: {'; '.join(map(_claim, helpful))}."
    if open_cases := [result.method for result in rivals if result.high >= WORTH_HAVING]:
        return f"None helps beyond doubt; more seeds could settle it for {', '.join(open_cases)}."
    return "None helps: cross-entropy with early stopping does as well."


def _claim(result: MethodResult) -> str:
    told = f" (given {result.given})" if result.given else ""
    return f"{result.method} by {result.gain:.1f}{told}"


def condition_name(noise: str, level: float) -> str:
    return "the corpus's own labels" if noise == OWN_LABELS else f"{noise} at level {level:g}"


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

    def plot(self) -> "Figure":
        """The diagnostics, for each noise and level."""
        from noiseperf.comparison.plots import plot_diagnostics

        groups = self.epochs.groupby(["noise", "level"], sort=False)
        return plot_diagnostics({condition_name(*key): rows for key, rows in groups})


def readable(results: Sequence[MethodResult]) -> pd.DataFrame:
    def gain(result: MethodResult, mean: float, low: float, high: float) -> str:
        if result.method == BASELINE:
            return "baseline"
        return f"{mean:+z.1f}" + ("" if math.isnan(low) else f" [{low:+z.1f}, {high:+z.1f}]")

    def remarks(result: MethodResult) -> str:
        scores = dict(zip(result.seeds, result.scores, strict=True))
        collapses = [f"seed {s} collapsed ({scores[s]:.1f})" for s in result.collapsed_seeds]
        return "; ".join(filter(None, [result.given and f"given {result.given}", *collapses]))

    rows = [
        {
            "method": r.tuned,
            "score": f"{r.score:.1f}",
            f"gain [{CONFIDENCE:.0%}]": gain(r, r.gain, r.low, r.high),
            "last five": f"{r.last_five:.1f}",
            "its gain": gain(r, r.last_five_gain, r.last_five_low, r.last_five_high),
            "epoch": f"{r.epoch:.1f}",
            "seconds": f"{r.seconds:.1f}",
            "remarks": remarks(r),
        }
        for r in results
    ]
    return pd.DataFrame(rows)


def epoch_table(trials: Sequence[tuple[str, Record]], selection: str) -> pd.DataFrame:
    """A row for each epoch of each (method, trial). The last also has the sorted confidences."""
    rows = []
    for method, record in trials:
        trial = {name: record[name] for name in ("noise", "level", "seed")} | {"method": method}
        chosen = selected_epoch(record, selection)
        for epoch, scores in enumerate(record["epochs"]):
            rows.append(trial | {"epoch": epoch + 1, "selected": epoch == chosen} | scores)
        rows[-1] |= {f"confidence:{n}": p for n, p in enumerate(record["confidence"][:10], 1)}
    return pd.DataFrame(rows)
