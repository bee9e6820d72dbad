"""Robust trainers on NoisyNER's seven real label sets.

Each label set is dressed as a noise over the clean corpus, so one run is scored on both the clean
and the noisy dev labels. As in the published model, training labels are IO.
"""

from dataclasses import astuple, dataclass, replace
from functools import cache
from itertools import combinations_with_replacement
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.trainers.runs import corpus_of, measure
from noiseperf.corpus.corpus import Corpus
from noiseperf.curves.comparison.findings import paired_gain, selected_epoch
from noiseperf.formats.table_writing import write_table
from noiseperf.models.loop import Method
from noiseperf.models.methods.builtin import METHODS
from noiseperf.models.recipes import RECIPES
from noiseperf.models.trials.history import History
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise

RECIPE = replace(
    RECIPES["bilstm"],
    vectors="FacebookAI/xlm-roberta-base",
    epochs=20,
    batch_size=1024,
    learning_rate=0.01,
    dropout=0.4,
    decay=False,
)
# The published rate; the published forgetting threshold, 10 in 80 epochs, scaled to 20.
COMPARED = ["ce", "missed", "stgn:forgetting=3:noise_rate=0.3", "noise-model"]
# Set 4 has the largest published gain, so other settings and the published model are tried there.
SEARCHED = [
    "ce",
    *(
        f"stgn:{settings}"
        for settings in (
            "forgetting=3:noise_rate=0.3",
            "forgetting=3:noise_rate=0.3:strength=8",
            "forgetting=3:noise_rate=0.3:strength=30",
            "forgetting=3:noise_rate=0.05:strength=30",
            "forgetting=1:noise_rate=0.3:strength=30:use_loss=0",
            "divide=1:forgetting=3:noise_rate=0.3",
            "clip=1:divide=1:forgetting=3:noise_rate=0.3:strength=3",
            "clip=0.1:divide=1:forgetting=3:noise_rate=0.3:strength=30",
        )
    ),
]
WINDOW = replace(
    RECIPES["window"], vectors=RECIPE.vectors, dimensions=128, units=32, max_gradient_norm=3.0
)
PUBLISHED = ["ce", "stgn:forgetting=10:noise_rate=0.3"]


@dataclass(frozen=True)
class LabelSet:
    name: str
    corpus: Corpus

    @property
    def key(self):
        return self.corpus.digest

    def corrupt(self, split, level, rng):
        """There are no noisy test labels, so that split stays as it is."""
        same_text = (each for each in self.corpus.splits.values() if each.tokens == split.tokens)
        noisy = next(same_text, split)
        return noisy.relabel(noisy.classes, np.zeros_like(noisy.begins))


def label_set(options, number):
    corpus = corpus_of(options, f"noisyner/set{number}")
    if options.quick:
        missed = Trial(parse_noise("missed", corpus.labels), number / 10)
        corpus = corpus.with_splits(missed.noisy_splits(corpus))
    return LabelSet(f"set{number}", corpus)


class PlainAndBiased(Trial):
    """o-bias trains exactly as cross-entropy does, so one run gives the scores of both."""

    def __call__(self, learner):
        noisy, method = self.noisy_splits(learner.corpus), Method()
        plain, biased = (History(learner.corpus, noisy, each) for each in (method, Method()))

        def score(model):
            predict = cache(model.predict)
            for history, ask in ((plain, predict), (biased, lambda x: with_bias(predict(x)))):
                history(SimpleNamespace(predict=ask, gives_probabilities=True))

        learner.train(noisy["train"], seed=self.training_seed, method=method, after_epoch=score)
        return plain.record() | {"biased_epochs": biased.epochs}


def with_bias(prediction):
    weighted = prediction.values.copy()
    weighted[:, 0] *= np.exp(-METHODS["o-bias"].grid[0])
    return replace(prediction, values=weighted / weighted.sum(axis=1, keepdims=True))


def trial(labels, seed, method):
    return (PlainAndBiased if method == "ce" else Trial)(labels, 0.0, seed, method, history=True)


def row(record, method, epochs):
    clean, noisy = (
        epochs[selected_epoch({"epochs": epochs}, dev)] for dev in ("clean dev", "noisy dev")
    )
    return {
        "labels": record["noise"],
        "method": method,
        "seed": record["seed"],
        "clean_dev_pick": clean["f1"],
        "noisy_dev_pick": noisy["f1"],
        "precision": clean["precision"],
        "recall": clean["recall"],
        "dev": clean["dev_f1"],
        **{name: epochs[-1].get(name) for name in ("memorised", "sigma_right", "sigma_wrong")},
    }


def report(table):
    for pick in ("clean_dev_pick", "noisy_dev_pick"):
        print(pick, table.pivot_table(pick, "method", "labels", margins=True).round(1), sep="\n")
    print(table.groupby("method")[["precision", "recall"]].mean().round(1))
    runs = table.set_index(["method", "seed", "labels"]).sort_index()
    for method in table["method"].unique()[1:]:
        for pick, baseline in combinations_with_replacement(
            ["noisy_dev_pick", "clean_dev_pick"], 2
        ):
            gains = (runs.loc[method, pick] - runs.loc["ce", baseline]).dropna()
            interval = np.round(astuple(paired_gain(gains.groupby("seed").mean(), 0))[:3], 1)
            print(f"{method} by {pick} over ce by {baseline}, {len(gains)} pairs: {interval}")


def noisyner(options):
    clean, work = corpus_of(options, "noisyner/clean"), options.work
    sets = {n: label_set(options, n) for n in ([4] if options.quick else range(1, 8))}
    trials = [trial(s, seed, m) for m in COMPARED for seed in range(3) for s in sets.values()]
    records = measure(options, clean, RECIPE, trials)
    rows = [row(each, each["method"].partition(":")[0], each["epochs"]) for each in records]
    rows += [
        row(each, "o-bias", each["biased_epochs"]) | {"memorised": each["epochs"][-1]["memorised"]}
        for each in records
        if each["method"] == "ce"
    ]
    write_table(pd.DataFrame(rows), work / ("noisyner.csv"), digits=5)
    report(pd.DataFrame(rows))
    searched = pd.DataFrame(
        {"model": recipe.model} | row(each, each["method"], each["epochs"])
        for recipe, methods in ((RECIPE, SEARCHED), (WINDOW, PUBLISHED))
        for each in measure(
            options, clean, recipe, [trial(sets[4], 0, method) for method in methods]
        )
    )
    write_table(searched, work / ("noisyner-stgn.csv"), digits=5)
    print(searched.round(1).to_string())
