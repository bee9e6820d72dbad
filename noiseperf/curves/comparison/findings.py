"""From the trials of a comparison to its scores, paired gains and verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from noiseperf.models.trials.trial import OWN_LABELS, Record
from noiseperf.sampling.intervals import IntervalEstimate, critical_value

CROSS_ENTROPY = "ce"
CONFIDENCE = 0.95
WORTH_HAVING = 1.0  # a gain, in points, that "none helps" rules out
SELECTION_SCORES = {"noisy dev": "noisy_dev_f1", "clean dev": "dev_f1"}
LIKELIHOOD = "noisy_dev_likelihood"  # recorded only where the noisy score would mislead


@dataclass(frozen=True)
class MethodResult:
    """One method under one noise and level. Scores are on the test split, as means over seeds."""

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
    metric: str = "F1"  # or "accuracy", for whole texts
    epochs: int = 0  # that were trained; a user's own model counts as 1
    baseline: str = CROSS_ENTROPY  # the method that the gains are over
    scored_on: str = "clean test"  # or "given labels", against which a score is only agreement

    @property
    def score_name(self) -> str:
        return f"test {self.metric}" if self.scored_on == "clean test" else "agreement"

    @property
    def baseline_name(self) -> str:
        if self.baseline != CROSS_ENTROPY:
            return self.baseline
        return "plain training" if self.epochs == 1 else "cross-entropy with early stopping"

    @property
    def points(self) -> str:
        return f"points of {self.score_name.removeprefix('test ')}"


def dev_scores(records: Sequence[Record], selection: str) -> list[list[float]]:
    """What picks among the epochs of these trials; higher is better."""
    column = SELECTION_SCORES[selection]
    if selection == "noisy dev" and all(LIKELIHOOD in record["epochs"][0] for record in records):
        column = LIKELIHOOD
    return [[epoch[column] for epoch in record["epochs"]] for record in records]


def selected_epoch(record: Record, selection: str) -> int:
    """The first epoch with the best dev score, from 0."""
    return int(np.argmax(dev_scores([record], selection)[0]))


def paired_gain(scores: Sequence[float], baseline: Sequence[float]) -> IntervalEstimate:
    """The mean difference and its t interval, which one seed does not give."""
    differences = np.subtract(scores, baseline)
    gain, count = float(differences.mean()), len(differences)
    if count < 2:
        return IntervalEstimate(gain, math.nan, math.nan, "cannot_tell")
    reach = float(critical_value(CONFIDENCE, count - 1) * differences.std(ddof=1) / count**0.5)
    return IntervalEstimate(gain, gain - reach, gain + reach)


def summarise(
    method: str, records: list[Record], against: list[Record], selection: str, **about: str
) -> MethodResult:
    """`records` and the baseline's, `against`, hold one trial a seed, in the same order.

    `about` are the result's `given`, `baseline` and `scored_on`.
    """

    def at_selected(trials: list[Record]) -> list[float]:
        return [trial["epochs"][selected_epoch(trial, selection)]["f1"] for trial in trials]

    def last_five(trials: list[Record]) -> list[float]:
        return [float(np.mean([epoch["f1"] for epoch in trial["epochs"][-5:]])) for trial in trials]

    scores = at_selected(records)
    best = paired_gain(scores, at_selected(against))
    late = paired_gain(last_five(records), last_five(against))
    return MethodResult(
        records[0]["noise"],
        records[0]["level"],
        method,
        records[0]["method"],
        float(np.mean(scores)),
        float(np.mean(last_five(records))),
        *(best.value, best.low, best.high),
        *(late.value, late.low, late.high),
        epoch=1 + float(np.mean([selected_epoch(record, selection) for record in records])),
        seconds=float(np.mean([record["seconds"] for record in records])),
        given=about.get("given", ""),
        seeds=[record["seed"] for record in records],
        scores=scores,
        collapsed_seeds=[
            record["seed"]
            for record, score in zip(records, scores, strict=True)
            if score <= max(scores) / 2 or _ends_on_one_label(record)
        ],
        metric="accuracy" if _labels_texts(records[0]) else "F1",
        epochs=len(records[0]["epochs"]),
        baseline=about.get("baseline", CROSS_ENTROPY),
        scored_on=about.get("scored_on", "clean test"),
    )


def _predicted_counts(record: Record) -> list[int]:
    return [value for name, value in record.items() if name.startswith("predicted:")]


def _labels_texts(record: Record) -> bool:
    """In tagging, O has a probability but no count."""
    return len(_predicted_counts(record)) == len(record["confidence"])


def _ends_on_one_label(record: Record) -> bool:
    """The last epoch finds no entity at all, or gives every text the same class."""
    return sum(count > 0 for count in _predicted_counts(record)) <= _labels_texts(record)


class Outcome(NamedTuple):
    kind: Literal["alone", "one seed", "helps", "open", "none helps"]
    methods: Sequence[MethodResult] = ()  # those that help, or still might; the best first


def outcome(results: Sequence[MethodResult]) -> Outcome:
    """Of the methods under one noise and level."""
    rivals = sorted((r for r in results if r.method != r.baseline), key=lambda r: -r.gain)
    if not rivals:
        return Outcome("alone")
    if math.isnan(rivals[0].low):
        return Outcome("one seed")
    if helpful := [result for result in rivals if _beats(result, len(rivals))]:
        return Outcome("helps", helpful)
    if undecided := [result for result in rivals if result.high >= WORTH_HAVING]:
        return Outcome("open", undecided)
    return Outcome("none helps")


def _beats(result: MethodResult, rivals: int) -> bool:
    """The more rivals, the clearer a gain must be, so that chance names a winner 1 time in 20."""
    freedom, risk = len(result.seeds) - 1, min(1 - CONFIDENCE, 2 * (1 - CONFIDENCE) / rivals)
    widening = critical_value(1 - risk, freedom) / critical_value(CONFIDENCE, freedom)
    return bool(result.gain > widening * (result.gain - result.low))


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


def verdict(results: Sequence[MethodResult]) -> str:
    """Of the methods under one noise and level."""
    found, baseline = outcome(results), results[0].baseline_name
    match found.kind:
        case "alone":
            return f"Only {baseline} was run."
        case "one seed":
            return "Cannot tell from one seed; run 3 or more."
        case "helps":
            return f"Beats {baseline}: {'; '.join(map(_claim, found.methods))}."
        case "open":
            names = ", ".join(result.method for result in found.methods)
            return (
                f"Cannot tell yet: no method is shown to beat {baseline}, but {names} might; "
                "more seeds could settle it."
            )
        case "none helps":
            least = f"{WORTH_HAVING:g} {results[0].points.replace('points', 'point')}"
            return f"None helps: any gain over {baseline} is under {least}."


def _claim(result: MethodResult) -> str:
    told = f" (given {result.given})" if result.given else ""
    return f"{result.method} by {result.gain:.1f} {result.points}{told}"


def condition_name(noise: str, level: float) -> str:
    return "the corpus's own labels" if noise == OWN_LABELS else f"{noise} at level {level:g}"


def readable(results: Sequence[MethodResult]) -> dict[str, list[str]]:
    """The methods under one noise and level, as columns of text."""

    def gain(result: MethodResult, mean: float, low: float, high: float) -> str:
        if result.method == result.baseline:
            return "baseline"
        return f"{mean:+z.1f}" + ("" if math.isnan(low) else f" [{low:+z.1f}, {high:+z.1f}]")

    def remarks(result: MethodResult) -> str:
        scores = dict(zip(result.seeds, result.scores, strict=True))
        collapses = [f"seed {s} collapsed ({scores[s]:.1f})" for s in result.collapsed_seeds]
        return "; ".join(filter(None, [result.given and f"given {result.given}", *collapses]))

    rows = [
        {
            "method": r.tuned,
            r.score_name: f"{r.score:.1f}",
            f"gain [{CONFIDENCE:.0%}]": gain(r, r.gain, r.low, r.high),
            "last five": f"{r.last_five:.1f}",
            "its gain": gain(r, r.last_five_gain, r.last_five_low, r.last_five_high),
            "epoch": f"{r.epoch:.1f}",
            "seconds": f"{r.seconds:.1f}",
            "remarks": remarks(r),
        }
        for r in results
    ]
    by_epoch = ["last five", "its gain", "epoch"] if results[0].epochs == 1 else []
    columns = {name: [row[name] for row in rows] for name in rows[0] if name not in by_epoch}
    return {name: cells for name, cells in columns.items() if any(cells)}
