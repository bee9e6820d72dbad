"""From the trials of a comparison to its scores, paired gains and outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from noiseperf.models.trials.trial import Record
from noiseperf.sampling.intervals import critical_value

BASELINE = "ce"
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
    reach = critical_value(CONFIDENCE, count - 1) * differences.std(ddof=1) / count**0.5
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
        metric="accuracy" if _labels_texts(records[0]) else "F1",
        epochs=len(records[0]["epochs"]),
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
    rivals = sorted((r for r in results if r.method != BASELINE), key=lambda r: -r.gain)
    if not rivals:
        return Outcome("alone")
    if math.isnan(rivals[0].low):
        return Outcome("one seed")
    if helpful := [result for result in rivals if result.low > 0]:
        return Outcome("helps", helpful)
    if undecided := [result for result in rivals if result.high >= WORTH_HAVING]:
        return Outcome("open", undecided)
    return Outcome("none helps")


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
