"""Inversion on fresh trials, whose seeds and levels are not in the shipped curves.

python benchmarks/inversion.py [coverage] [small] [type] [transfer] [speed]
"""

import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from noiseperf.curves.formulas.table import SCORES, read_curves
from noiseperf.curves.inversion import noise_type
from noiseperf.curves.inversion.invert import bands, estimate_noise
from noiseperf.curves.inversion.known_curves import open_curves
from noiseperf.curves.inversion.levels import CLIFF, levels_that_fit, steepness

RESULTS = Path(__file__).parent / "results" / "conll2003"

LABELS = ["PER", "ORG", "LOC", "MISC"]


def judged(rows, trial):
    """`out_of_range` is a miss. Of two branches, the error is that of the lower, as a user who
    knows that most labels are right would take it; the width is that of both together."""
    rows = [row for row in rows if row.level is not None and row.noise == trial["noise"]]
    return {
        "noise": trial["noise"],
        "level": trial["level"],
        "covered": any(row.low <= trial["level"] <= row.high for row in rows),
        "out_of_range": not rows,
        "width": sum(row.high - row.low for row in rows) if rows else np.nan,
        "error": abs(rows[0].level - trial["level"]) if rows else np.nan,
    }


def inverted(curves, trials, scored_on, reference):
    """A trial is on a cliff where the `reference` curve moves by 50 points or more per unit."""
    found, results = bands(curves, scored_on), []
    for trial in trials.to_dict("records"):
        rows = levels_that_fit(found[trial["noise"]], trial[SCORES[scored_on]])
        steep = steepness(reference[trial["noise"]], trial["level"]) >= CLIFF
        results.append(judged(rows, trial) | {"part": "cliff" if steep else "flat"})
    return pd.DataFrame(results)


def summary(results, by="part"):
    return results.groupby(by).agg(
        trials=("covered", "size"),
        covered=("covered", "mean"),
        out_of_range=("out_of_range", "mean"),
        median_width=("width", "median"),
        mean_error=("error", "mean"),
    ).round(3)  # fmt: skip


def coverage(curves, fresh):
    for scored_on in SCORES:
        results = inverted(curves, fresh, scored_on, bands(curves, scored_on))
        print(f"Scored on {scored_on} labels: {results['covered'].mean():.3f} covered")
        print(summary(results))
    usual = results[results["level"].between(0.05, 0.4) & (results["noise"] != "mult")]
    print("Noisy labels, levels 0.05 to 0.4, mult aside (target: mean error 0.02):")
    print(summary(usual.assign(part="all")))


def small(curves, fresh):
    """Studies of a few evenly spaced levels and one seed, cut from the shipped curves."""
    for scored_on in SCORES:
        reference, results = bands(curves, scored_on), []
        for count, start in np.ndindex(3, 3):
            wanted = np.linspace(0.01 + start / 100, 0.99 - (2 - start) / 100, 8 + 2 * count)
            study = curves[curves["level"].isin(wanted.round(2))]
            results.append(inverted(study, fresh, scored_on, reference).assign(levels=len(wanted)))
        print(f"Small studies, scored on {scored_on} labels:")
        print(summary(pd.concat(results), ["levels", "part"]))


def ranked(curves, trials, scored_on):
    paths = [
        noise_type.path_of(
            curve.origin,
            curve.rows["level"],
            noise_type.class_scores(curve.rows, LABELS, scored_on),
        )
        for curve in open_curves(curves, scored_on)
    ]
    reports = noise_type.class_scores(trials, LABELS, scored_on).round()  # as seqeval prints them
    results = []
    for trial, report in zip(trials.to_dict("records"), reports, strict=True):
        rows = noise_type.rank(paths, report, 0.9, None)
        results.append(judged(rows, trial) | {"first": rows[0].noise == trial["noise"]})
    return pd.DataFrame(results)


def type_(curves, fresh):
    for scored_on in SCORES:
        results = ranked("conll2003", fresh, scored_on)  # with realistic noise as a rival
        results["part"] = np.where(results["level"] >= 0.2, "from 0.2", "below 0.2")
        print(f"Per-class scores on {scored_on} labels (target: first in 0.9, noisy, from 0.2):")
        print(summary(results).assign(first=results.groupby("part")["first"].mean().round(3)))


def transfer(curves, fresh):
    """A stronger recipe's scores, read off the default recipe's curves."""
    large = read_curves(RESULTS / "large.csv")
    at_zero = (large["level"] == 0) & (large["noise"] != "mult")
    clean = large["f1"][at_zero].mean()
    print(f"{large['recipe'][0]}: clean F1 {clean:.1f}")
    for scored_on, column in SCORES.items():
        reference, results = bands(curves, scored_on), []
        for trial in large[~at_zero].to_dict("records"):
            steep = steepness(reference[trial["noise"]], trial["level"]) >= CLIFF
            for clean_f1 in (None, clean):
                options = {"noise": trial["noise"], "scored_on": scored_on, "clean_f1": clean_f1}
                labels = {"rescaled": bool(clean_f1), "part": "cliff" if steep else "flat"}
                results.append(judged(estimate_noise(trial[column], **options), trial) | labels)
        print(f"Scored on {scored_on} labels:")
        print(summary(pd.DataFrame(results), ["rescaled", "part"]))


def speed(curves, fresh):
    commands = {
        "estimate-noise": [Path(sys.executable).with_name("estimate-noise"), "--f1", "60"],
        "imports": [sys.executable, "-c", "import pandas, scipy.optimize"],
    }
    runs = []
    for _ in range(7):
        for name, command in commands.items():
            wall, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, check=True, capture_output=True)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            runs.append({"command": name, "wall": time.perf_counter() - wall, "cpu": cpu})
    seconds = pd.DataFrame(runs).groupby("command").median().T
    print(seconds.assign(ratio=seconds["estimate-noise"] / seconds["imports"]).round(2))


def main():
    warnings.simplefilter("ignore")
    parts = {part.__name__.strip("_"): part for part in (coverage, small, type_, transfer, speed)}
    curves, fresh = read_curves("conll2003"), read_curves(RESULTS / "fresh.csv")
    for name in sys.argv[1:] or parts:
        parts[name](curves, fresh)


if __name__ == "__main__":
    main()
