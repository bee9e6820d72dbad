"""Forecasts, and the levels read off them, against the trained models of results/forecast.csv.

No trial's matrix is a probe. It trains only the forecasts' own four or six models, and caches them.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_sets import HELD_OUT, SETTINGS, load, trials
from inversion import RESULTS, judged

import noiseperf as nf
from noiseperf.curves.inversion.invert import bands
from noiseperf.curves.inversion.known_curves import COLUMNS
from noiseperf.curves.inversion.levels import levels_that_fit
from noiseperf.noise.families import parse_noises

# The default tagger's other trials of the paper's ten matrices.
MORE = {"design-tagger": "conll2003", "tagger": RESULTS / "fresh.csv"}


def measured(name, reference):
    tables = [pd.read_csv(reference).query("setting == @name")]
    if name in MORE:
        tables.append(nf.read_curves(MORE[name]))
    return pd.concat(tables, ignore_index=True)[["noise", "level", "f1", "noisy_f1"]]


def forecasts_of(table, noises, forecast):
    """Each trial beside the forecast at its very level."""
    points = [
        forecast(noises[name], levels=rows["level"]).points for name, rows in table.groupby("noise")
    ]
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
    setting = SETTINGS[name]
    corpus, table = load(options.corpora, setting.corpus), measured(name, options.reference)
    noises = [*parse_noises(None, corpus.train), *(trial.noise for trial in trials(corpus, name))]
    forecast = partial(nf.forecast, corpus, seed=options.seed, jobs=options.jobs, **setting.recipe)
    both = forecasts_of(table, {noise.name: noise for noise in noises}, forecast)
    started = time.process_time()
    whole = forecast()
    seconds = (time.process_time() - started) / whole.points["noise"].nunique()
    print(f"\n{name}: {seconds:.2f} core-seconds a curve, calibration cached")
    rows = {on: accuracy(both, on) | inversion(table, whole, on) for on in COLUMNS}
    print(pd.DataFrame(rows).T.round(3).to_string())
    families = both.groupby(both["noise"].str.replace(r"random\d+", "random", regex=True))
    errors = {noise: round(float(accuracy(its, "clean")["RMSE"]), 1) for noise, its in families}
    print("RMSE:", errors, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds conll2003/ and the rest")
    parser.add_argument("settings", nargs="*", help="of forecast_sets.py; by default the held-out")
    parser.add_argument("--reference", type=Path, default=RESULTS.with_name("forecast.csv"))
    parser.add_argument("--seed", type=int, default=0, help="of the forecast's own trainings")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.settings or HELD_OUT:
        report(name, options)


if __name__ == "__main__":
    main()
