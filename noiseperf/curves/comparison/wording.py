"""A comparison's findings, in sentences and tables."""

import math
from collections.abc import Sequence

import pandas as pd

from noiseperf.curves.comparison.findings import (
    BASELINE,
    CONFIDENCE,
    WORTH_HAVING,
    MethodResult,
    outcome,
)
from noiseperf.models.trials.trial import OWN_LABELS


def verdict(results: Sequence[MethodResult]) -> str:
    """Of the methods under one noise and level."""
    found, metric = outcome(results), results[0].metric
    baseline = "plain training" if results[0].epochs == 1 else "cross-entropy with early stopping"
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
            return (
                f"None helps: any gain over {baseline} is under {WORTH_HAVING:g} point of {metric}."
            )


def _claim(result: MethodResult) -> str:
    told = f" (given {result.given})" if result.given else ""
    return f"{result.method} by {result.gain:.1f} points of {result.metric}{told}"


def condition_name(noise: str, level: float) -> str:
    return "the corpus's own labels" if noise == OWN_LABELS else f"{noise} at level {level:g}"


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
            f"test {r.metric}": f"{r.score:.1f}",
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
    return pd.DataFrame(rows).drop(columns=by_epoch)
