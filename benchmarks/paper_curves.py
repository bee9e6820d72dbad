"""Why the uni and mult curves differ from Khoo et al.'s, one cause at a time.

    python benchmarks/paper_curves.py CORPORA WORK window --epochs 3

Run it again to resume, or with more epochs to go on. An experiment's runs advance in turns.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.trainers.runs import epochs_of
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.metrics import count
from noiseperf.formats.loading import load_corpus
from noiseperf.formats.table_writing import write_table
from noiseperf.models.hub import ENGLISH
from noiseperf.models.learner import Learner
from noiseperf.models.recipes import RAW, RECIPES
from noiseperf.models.trials.history import History
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise

BILSTM = replace(RECIPES["bilstm"], vectors=ENGLISH.vectors)
WINDOW = replace(RECIPES["window"], vectors=ENGLISH.vectors)
SHOULDERS = {"uni": (0.6, 0.7), "f12": (0.4,)}
EXPERIMENTS = {
    "window": (WINDOW, {"uni": (0, 0.6, 0.7), "mult": (0.2, 0.8)}),
    "default": (BILSTM, {"uni": (0, 0.6, 0.7), "f12": (0.4,), "mult": (0, 0.2, 0.4, 0.6, 0.8, 1)}),
    "longer": (replace(BILSTM, epochs=10), SHOULDERS),
    "constant": (replace(BILSTM, decay=False), SHOULDERS),
    "raw": (replace(BILSTM, dimensions=RAW), SHOULDERS),
}


class BothScorings(History):
    """Also the cited code's score, for which a split is one sequence and predictions are IO."""

    def __call__(self, model):
        predict = cache(model.predict)
        super().__call__(SimpleNamespace(predict=predict, gives_probabilities=False))
        for name, split in (("f1", self.corpus.test), ("dev_f1", self.corpus.dev)):
            gold = split.on(Sentences(split.tokens, split.offsets[[0, -1]]))
            guessed = gold.relabel(predict(split).split.classes, np.zeros_like(gold.begins))
            self.epochs[-1][f"unbroken_{name}"] = count(gold, guessed).f1


def main(corpora, work, experiment, epochs):
    work.mkdir(parents=True, exist_ok=True)
    recipe, levels = EXPERIMENTS[experiment]
    learner = Learner(load_corpus(corpora / "conll2003"), recipe, "cpu")
    labels = learner.corpus.labels
    trials = [Trial(parse_noise(name, labels), level) for name in levels for level in levels[name]]
    for until in range(1, epochs + 1):
        table = pd.DataFrame(
            {"noise": trial.noise.name, "level": trial.level} | row
            for trial in trials
            for row in epochs_of(trial, learner, work, until, BothScorings)[:until]
        )
        write_table(table, work / f"paper-{experiment}.csv", digits=4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--epochs", type=int, required=True)
    main(**vars(parser.parse_args()))
