"""Each engine against the best tanh form, on the ten measured curves and three 80/20 splits.

python benchmarks/symbolic_regression.py RESULTS.jsonl [--engines gplearn,operon,pysr]

Each search is appended to RESULTS.jsonl as it ends, and the same command resumes.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import pandas as pd

from noiseperf.curves.formulas.fitting import fit, fit_curves
from noiseperf.curves.formulas.result import load_fits
from noiseperf.curves.formulas.search.searching import plan, run_searches

SPLITS = (0, 1, 2)
PAPER_FORMS = ("symmetric", "universal", "type1", "type2")


def read(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def search_missing(engine, curves, path):
    done = {(row["noise"], row["split"]) for row in read(path) if row["engine"] == engine}
    todo = [(c, split) for split in SPLITS for c in curves if (c.noise, split) not in done]
    tasks = [plan(curve.points, split, curve.origin) for curve, split in todo]
    results = run_searches(tasks, engine, seed=0, effort=1.0)
    for curve, split in todo:
        start, found = time.process_time(), next(results)
        row = {"engine": engine, "noise": curve.noise, "split": split, "test_mse": found.test_mse}
        row |= {"seconds": time.process_time() - start, "kind": found.search.kind}
        with path.open("a") as file:
            print(json.dumps(row | {"formula": found.formula}), file=file)


def best_tanh(curve, forms):
    """The lowest mean test MSE of any tanh form: chosen with hindsight, which no engine has."""
    levels, scores = curve.points.levels, curve.points.scores
    return min(
        sum(fit(levels, scores, form, seed=split).test_mse for split in SPLITS) / len(SPLITS)
        for form in forms
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--engines", default="gplearn,operon,pysr")
    parser.add_argument("--curves", default="conll2003")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ten = [published.noise for published in load_fits("published")]
    curves = [curve for curve in fit_curves(arguments.curves) if curve.noise in ten]
    for engine in arguments.engines.split(","):
        search_missing(engine, curves, arguments.results)
    results = pd.DataFrame(read(arguments.results))
    errors = results.pivot_table("test_mse", "noise", "engine").reindex(ten)
    for forms in (PAPER_FORMS, (*PAPER_FORMS, "combined")):
        best = pd.Series({curve.noise: best_tanh(curve, forms) for curve in curves})
        ratios = errors.div(best, axis=0).reindex(ten)
        print(f"Test MSE over that of the best of {', '.join(forms)}:")
        print(ratios.assign(best_mse=best).round(2))
        print("Curves within 1.5 (target 8):", (ratios <= 1.5).sum().to_dict())
    print(pd.crosstab(results["engine"], results["kind"]))
    print("CPU seconds a search, in this process (so without PySR's own; gplearn's target is 30):")
    print(results.groupby("engine")["seconds"].agg(["median", "max"]).round(1))


if __name__ == "__main__":
    main()
