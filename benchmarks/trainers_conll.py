"""Robust trainers on CoNLL-2003: whole curves, and every method on each curve's shoulder.

    python benchmarks/trainers_conll.py CORPORA WORK

The bi-LSTM is narrower than the default, so that ten epochs of 150 trials stay affordable.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import trainers_common as common

from noiseperf.corpus.loading import load_corpus
from noiseperf.curves import write_curves
from noiseperf.noise.families import parse_noise
from noiseperf.training.method_names import METHODS
from noiseperf.training.recipes import RECIPES
from noiseperf.trials.runner import Runner
from noiseperf.trials.trial import Trial

RECIPE = replace(
    RECIPES["bilstm"],
    vectors="google-bert/bert-base-cased",
    epochs=10,
    batch_size=2048,
    dimensions=48,
    units=16,
)
SHOULDERS = {
    **dict.fromkeys(["f12", "f13", "f14", "f34"], 0.45),
    **{"cs": 0.4, "alt": 0.4, "uni": 0.7, "0uni": 0.65, "01uni": 0.6, "mult": 0.3},
}
CURVES = {
    "uni": [0, 0.4, 0.6, 0.7, 0.75, 0.78, 0.85],
    "cs": [0, 0.3, 0.4, 0.45, 0.5, 0.6, 0.9],
    "f12": [0, 0.3, 0.45, 0.5, 0.55, 0.65, 0.9],
}
CURVE_METHODS = ["ce", "stgn", "gce"]


def measure(runner, plan, finished=False):
    labels = runner.corpus.labels
    trials = [Trial(parse_noise(noise, labels), level, 0, method) for noise, level, method in plan]
    return pd.DataFrame(common.measure(runner, trials, finished))


def halfway(curve):
    """The level at which F1 has made half of its fall, between the two trials around it."""
    levels, scores = curve.sort_values("level")[["level", "f1"]].to_numpy().T
    middle = (scores[0] + scores[-1]) / 2
    after = np.argmax(scores < middle)
    return np.interp(middle, scores[[after, after - 1]], levels[[after, after - 1]])


def main(corpora, work, finished):
    with Runner(load_corpus(corpora / "conll2003"), work, model=RECIPE) as runner:
        plan = [(n, level, m) for n in CURVES for m in CURVE_METHODS for level in CURVES[n]]
        curves = measure(runner, plan, finished)
        shoulders = measure(
            runner, [(*at, m) for at in SHOULDERS.items() for m in METHODS], finished
        )
    write_curves(curves, common.RESULTS / "conll2003-curves.csv")
    write_curves(shoulders, common.RESULTS / "conll2003-shoulders.csv")
    for table in (curves, shoulders):
        print(
            table.pivot_table("f1", ["noise", "level"], "method", sort=False).round(1).to_string()
        )
    print(curves.groupby(["noise", "method"]).apply(halfway).unstack().round(3))


if __name__ == "__main__":
    main(**vars(common.parser(__doc__).parse_args()))
