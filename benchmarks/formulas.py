"""The measured formulas beside the paper's, and how well they predict fresh trials.

python benchmarks/formulas.py
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from noiseperf.curves.formulas.findings import shared_formula_test, symmetry_test
from noiseperf.curves.formulas.fitting import fit_curves
from noiseperf.curves.formulas.result import load_fits
from noiseperf.curves.formulas.table import read_curves
from noiseperf.store.files import shipped

RESULTS = Path(__file__).parent / "results" / "conll2003"


def constants(ours, theirs):
    rows = {}
    for paper in theirs:
        fit, levels = ours[paper.noise], ours[paper.noise].points.levels
        test = symmetry_test(fit)
        rows[paper.noise] = {
            name: f"{value:.1f} ({paper.params[name]:g})" for name, value in fit.params.items()
        } | {
            "MSE": f"{fit.mse:.2f} ({paper.mse:.2f})",
            "RMS apart": np.sqrt(np.mean((fit.predict(levels) - paper.predict(levels)) ** 2)),
            "κ/λ": f"{test.midpoint:.3f} ({test.low:.3f}-{test.high:.3f})",
            "verdict": test.verdict,
        }
    return pd.DataFrame(rows).T


def on_fresh_trials(chosen, universal, fresh):
    table2 = {fit.noise: fit for fit in reversed(load_fits(shipped("published/table2.json")))}
    rows = {}
    for noise, trials in fresh.groupby("noise", sort=False):
        fit, paper = chosen[noise], table2[noise]
        errors = [each.predict(trials["level"]) - trials["f1"] for each in (fit, universal[noise])]
        low, high = fit.prediction_band(trials["level"])
        rows[noise] = {
            "form": fit.form,
            "test MSE": fit.test_mse,
            "R²": fit.r2,
            "paper": f"{paper.form} {paper.test_mse:.2f}",
            "fresh MSE": np.mean(errors[0] ** 2),
            "universal's": np.mean(errors[1] ** 2),
            "between seeds": trials.groupby("level")["f1"].var().mean(),
            "in 90% band": trials["f1"].between(low, high).mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def main():
    warnings.simplefilter("ignore")
    published, universal = load_fits("published"), fit_curves("conll2003")
    print("The universal form, with the paper's Table 3 in brackets:")
    print(constants(universal, published).to_string(float_format="{:.1f}".format))
    for names in (("f12", "f13"), ("cs", "alt"), ("f14", "f34"), ("uni", "0uni")):
        print(shared_formula_test([universal[name] for name in names]))
    fresh = read_curves(RESULTS / "fresh.csv")
    fresh = fresh[fresh["noise"].isin([fit.noise for fit in published])]
    table = on_fresh_trials(fit_curves("conll2003", "auto"), universal, fresh)
    print(f"\nThe form chosen by cross-validation, on {len(fresh)} fresh trials:")
    print(table.to_string(float_format="{:.3f}".format))
    pooled = table.select_dtypes("number").mean()
    print(pooled.round(3).to_dict())
    ratio = pooled["fresh MSE"] / pooled["between seeds"]
    print(f"Fresh MSE over the variance between seeds: {ratio:.2f} (target 1.5)")


if __name__ == "__main__":
    main()
