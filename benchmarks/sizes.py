"""How well a formula fitted on up to a quarter of the training data predicts all of it.

python benchmarks/sizes.py CORPORA WORK [--search]

The trials go to WORK/sizes.csv, and the same command resumes. Without CORPORA and WORK, it reads
results/sizes.csv. --search prints what Operon makes of the NoiseBench trials.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import noiseperf as nf

SIZES, LEVELS, FITTED_UP_TO = (0.0625, 0.125, 0.25, 1), "0:0.8:0.2", 0.25
COLUMNS = ["corpus", "noise", "level", "size", "train_items", "f1"]
# Each corpus's file, its test file, and the swap of its two commonest types.
CORPORA = {
    "noisebench": ("noisebench/clean", None, "swap:PER:ORG"),
    "mitrest": ("mitrest-uniner/clean.tsv", "mitrest-uniner/test.tsv", "swap:Location:Amenity"),
}


def measure(corpora, work, jobs):
    tables = [
        nf.study(
            corpora / train,
            test=test and corpora / test,
            noise=["uni", swap, "missed", "realistic"],
            levels=LEVELS,
            sizes=SIZES,
            out=work / name,
            jobs=jobs,
        ).curves.assign(corpus=name)
        for name, (train, test, swap) in CORPORA.items()
    ]
    trials = pd.concat(tables)[COLUMNS].round({"f1": 2})
    trials.to_csv(work / "sizes.csv", index=False)
    return trials


def errors(trials):
    """A row for each corpus and noise. `as_quarter` takes the quarter's scores for the whole's."""
    for (corpus, noise), rows in trials.groupby(["corpus", "noise"], sort=False):
        (surface,) = nf.fit_surfaces(rows[rows["size"] <= FITTED_UP_TO])
        full, quarter = (rows[rows["size"] == size] for size in (1, FITTED_UP_TO))
        at, scores = (full["level"], full["train_items"]), full["f1"].to_numpy()
        low, high = surface.prediction_band(*at)
        yield {
            "corpus": corpus,
            "noise": noise,
            "rmse": np.sqrt(np.mean((surface.predict(*at) - scores) ** 2)),
            "as_quarter": np.sqrt(np.mean((quarter["f1"].to_numpy() - scores) ** 2)),
            "in_band": np.mean((low <= scores) & (scores <= high)),
            "half_width": np.mean(high - low) / 2,
            "all_sizes": nf.fit_surfaces(rows)[0].rmse,
        }


def search(trials):
    """Operon's front for each noise, in the level and in `scarce`, 1/√size."""
    import sympy
    from pyoperon.sklearn import SymbolicRegressor

    for noise, rows in trials[trials["corpus"] == "noisebench"].groupby("noise"):
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,tanh,constant,variable",
            objectives=["r2", "length"],
            optimizer_iterations=10,
            max_length=12,
            population_size=200,
            generations=25,
            random_state=0,
        ).fit(np.column_stack([rows["level"], rows["size"] ** -0.5]), np.array(rows["f1"]))
        for found in model.pareto_front_[-4:]:
            formula = sympy.N(model.get_model_string(found["tree"], 3, ["eps", "scarce"]), 3)
            print(f"{noise}, RMSE {found['mean_squared_error'] ** 0.5:.1f}: {formula}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="?", type=Path)
    parser.add_argument("work", nargs="?", type=Path)
    parser.add_argument("--search", action="store_true")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.corpora and not options.work:
        parser.error("name a work folder too")
    if options.corpora:
        trials = measure(options.corpora, options.work, options.jobs)
    else:
        trials = pd.read_csv(Path(__file__).parent / "results" / "sizes.csv")
    table = pd.DataFrame(errors(trials))
    print(table.round(2).to_string(index=False))
    for corpus, rows in table.groupby("corpus"):
        print(f"{corpus}: RMSE {np.sqrt(np.mean(rows['rmse'] ** 2)):.2f}")
    if options.search:
        search(trials)


if __name__ == "__main__":
    main()
