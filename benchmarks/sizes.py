"""How well a formula fitted on up to a quarter of the training data predicts all of it."""

import warnings

import numpy as np
import pandas as pd

import noiseperf as nf
from benchmarks.common import RESULTS, main

SIZES, LEVELS, FITTED_UP_TO = (0.0625, 0.125, 0.25, 1), "0:0.8:0.2", 0.25
COLUMNS = ["corpus", "noise", "level", "size", "train_items", "f1"]
# Each corpus's file, its test file, and the swap of its two commonest types.
CORPORA = {
    "noisebench": ("noisebench/clean", None, "swap:PER:ORG"),
    "mitrest": ("mitrest-uniner/clean.tsv", "mitrest-uniner/test.tsv", "swap:Location:Amenity"),
}


def trials(options):
    """Train them. results/sizes.csv is a copy of the table."""
    tables = []
    if options.quick:
        grid = {"noise": "uni", "levels": [0, 0.4], "sizes": [0.5, 1], "epochs": 1, "jobs": 1}
        tables.append(nf.study("sample-topics", **grid).curves)
    for name, (train, test, swap) in {} if options.quick else CORPORA.items():
        grid = {"noise": ["uni", swap, "missed", "realistic"], "levels": LEVELS, "sizes": SIZES}
        files = {"test": test and options.corpora / test, "out": options.work / name}
        tables.append(nf.study(options.corpora / train, **grid, **files).curves.assign(corpus=name))
    table = pd.concat(tables)[COLUMNS].round({"f1": 2})
    table.to_csv(options.work / "sizes.csv", index=False)
    print(f"sizes.csv: {len(table)} trials")


def stored(options):
    table = pd.read_csv(RESULTS / "sizes.csv")
    return table[table["noise"] == "uni"] if options.quick else table


def errors(table):
    """A row for each corpus and noise. `as_quarter` takes the quarter's scores for the whole's."""
    for (corpus, noise), rows in table.groupby(["corpus", "noise"], sort=False):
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


def search(options):
    """Operon's front for each noise, in the level and in `scarce`, 1/√size."""
    import sympy
    from pyoperon.sklearn import SymbolicRegressor

    for noise, rows in stored(options).query("corpus == 'noisebench'").groupby("noise"):
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,tanh,constant,variable",
            objectives=["r2", "length"],
            optimizer_iterations=10,
            max_length=12,
            population_size=200,
            generations=2 if options.quick else 25,
            random_state=0,
        ).fit(np.column_stack([rows["level"], rows["size"] ** -0.5]), np.array(rows["f1"]))
        for found in model.pareto_front_[-4:]:
            formula = sympy.N(model.get_model_string(found["tree"], 3, ["eps", "scarce"]), 3)
            print(f"{noise}, RMSE {found['mean_squared_error'] ** 0.5:.1f}: {formula}")


def prediction(options):
    table = pd.DataFrame(errors(stored(options)))
    print(table.round(2).to_string(index=False))
    for corpus, rows in table.groupby("corpus"):
        print(f"{corpus}: RMSE {np.sqrt(np.mean(rows['rmse'] ** 2)):.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, [trials, prediction, search])
