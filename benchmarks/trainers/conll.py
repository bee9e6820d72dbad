"""Robust trainers on CoNLL-2003: every method on each curve's shoulder, and on three whole curves.

The bi-LSTM is narrower than the default, so that ten epochs of 300 trials stay affordable.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.trainers.runs import corpus_of, measure
from noiseperf.curves.comparison.plots import PALETTE
from noiseperf.formats.table_writing import write_table
from noiseperf.models.recipes import RECIPES
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise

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
PLOTTED = ["ce", "stgn", "gce", "forward", "noise-model"]
COMPARED = [*PLOTTED, "gnmp", "gnmo", "sln", "gce-stgn", "o-bias", "missed", "self-train"]
SHOULDER_METHODS = [*COMPARED, "stgn:strength=10"]


def cliffs(curves):
    """Each method's first level below the middle of cross-entropy's fall; NaN if there is none."""
    scores = curves.pivot_table("f1", "level", "method", sort=False).sort_index()
    middle = scores["ce"].iloc[[0, -1]].mean()

    def crossing(curve):
        after = np.argmax(curve < middle)
        around = curve.iloc[[after, after - 1]]
        return np.interp(middle, around, around.index) if after else np.nan

    return scores.apply(crossing)


def plot(curves, work):
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for ax, noise in zip(figure.subplots(1, len(CURVES), sharey=True), CURVES, strict=True):
        scores = curves[curves["noise"] == noise].pivot_table("f1", "level", "method")
        for method, colour in zip(filter(scores.__contains__, PLOTTED), PALETTE, strict=False):
            ax.plot(scores[method], ".--" if method == "stgn" else ".-", color=colour, label=method)
        ax.set(title=noise, xlabel="level ε", ylim=(0, 90))
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("test F1")
    figure.axes[0].legend(frameon=False)
    figure.savefig(work / "conll2003-curves.png", dpi=90)


def conll(options):
    corpus, work = corpus_of(options, "conll2003"), options.work

    def run(plan):
        plan = [each for each in plan if not options.quick or each[2] == "ce"]
        trials = [
            Trial(parse_noise(x, corpus.labels), level, 0, method) for x, level, method in plan
        ]
        return pd.DataFrame(measure(options, corpus, RECIPE, trials))

    shoulders = run((*at, method) for at in SHOULDERS.items() for method in SHOULDER_METHODS)
    curves = run((n, level, m) for m in COMPARED for n in CURVES for level in CURVES[n])
    write_table(curves, work / "conll2003-curves.csv")
    write_table(shoulders, work / "conll2003-shoulders.csv")
    table = shoulders.pivot_table("f1", "method", "noise", sort=False)
    print(table.assign(gain=(table - table.loc["ce"]).mean(axis=1)).round(1).to_string())
    print(curves.groupby("noise", sort=False).apply(cliffs).T.round(3))
    plot(curves, work)
