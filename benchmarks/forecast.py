"""Forecasts, and the levels read off them, against really trained models. Run it again to resume.

No trial's matrix is a probe. The forecast's form and constants were chosen on the design trials;
the held-out ones were only scored.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_sets import SETTINGS, load, trials
from inversion import RESULTS, judged

import noiseperf as nf
from noiseperf.inversion.branches import levels_that_fit
from noiseperf.inversion.forecast_bands import COLUMNS
from noiseperf.inversion.invert import bands
from noiseperf.noise.families import parse_noises
from noiseperf.trials.runner import Runner


def measured(name, corpus, options):
    """The trials' scores, and their noises by name."""
    setting = SETTINGS[name]
    planned = trials(corpus, setting, options.part) if options.part in setting.levels else []
    with Runner(corpus, options.work / name, jobs=options.jobs, **setting.recipe) as runner:
        tables = [pd.DataFrame(runner.run(planned))] if planned else []
    noises = [*parse_noises(None, corpus.train), *(trial.noise for trial in planned)]
    if name == "tagger":
        tables.append(
            nf.read_curves("conll2003" if options.part == "design" else RESULTS / "fresh.csv")
        )
    return pd.concat(tables, ignore_index=True), {noise.name: noise for noise in noises}


def forecasts_of(table, noises, forecast):
    """Each trial beside the forecast at its very level."""
    points = [forecast(noises[name], rows["level"]).points for name, rows in table.groupby("noise")]
    both = table.merge(pd.concat(points), on=["noise", "level"], suffixes=(" measured", ""))
    assert len(both) == len(table)
    return both


def accuracy(both, scored_on):
    score, low, high = COLUMNS[scored_on]
    true = both[f"{score} measured"]
    return {
        "trials": len(both),
        "RMSE": np.sqrt(((both[score] - true) ** 2).mean()),
        "covered": true.between(both[low], both[high]).mean(),
        "half width": ((both[high] - both[low]) / 2).median(),
    }


def inversion(table, whole, scored_on):
    """The levels that `estimate-noise` reads off a forecast at its default levels."""
    found, score = bands(whole, scored_on), COLUMNS[scored_on][0]
    rows = [trial for trial in table.to_dict("records") if trial["noise"] in found]
    read = pd.DataFrame(judged(levels_that_fit(found[t["noise"]], t[score]), t) for t in rows)
    return {
        "readings": len(read),
        "level covered": read["covered"].mean(),
        "level width": read["width"].median(),
    }


def report(name, options):
    corpus = load(options.corpora, SETTINGS[name].corpus)
    table, noises = measured(name, corpus, options)

    def forecast(noise=None, levels=None):
        settings = {"seed": options.seed, "jobs": options.jobs} | SETTINGS[name].recipe
        return nf.forecast(corpus, noise, levels=levels, **settings)

    both = forecasts_of(table, noises, forecast)
    both.to_csv(options.work / f"{name}, {options.part}, seed {options.seed}.csv", index=False)
    started = time.process_time()
    whole = forecast()
    seconds = (time.process_time() - started) / whole.points["noise"].nunique()
    print(f"\n{name}, {options.part}: {seconds:.2f} core-seconds a curve, calibration cached")
    rows = {on: accuracy(both, on) | inversion(table, whole, on) for on in COLUMNS}
    print(pd.DataFrame(rows).T.round(3).to_string())
    families = both.groupby(both["noise"].str.replace(r"random\d", "random", regex=True))
    print(
        "RMSE:", {noise: round(float(accuracy(its, "clean")["RMSE"]), 1) for noise, its in families}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds conll2003/ and the rest")
    parser.add_argument("work", type=Path, help="a folder for the journals and tables")
    parser.add_argument("settings", nargs="+", choices=SETTINGS)
    parser.add_argument("--part", choices=["held out", "design"], default="held out")
    parser.add_argument("--seed", type=int, default=0, help="of the forecast's own trainings")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.settings:
        report(name, options)


if __name__ == "__main__":
    main()
