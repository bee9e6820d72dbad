"""The parts that train on CoNLL-2003: the shipped trials, and why they differ from the paper's."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd

import noiseperf as nf
from benchmarks.trainers.runs import epochs_of
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.metrics import count
from noiseperf.formats.table_writing import write_table
from noiseperf.models.hub import ENGLISH
from noiseperf.models.learner import Learner
from noiseperf.models.recipes import RAW, RECIPES
from noiseperf.models.trials.history import History
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise, parse_noises
from noiseperf.noise.spans import KINDS, REALISTIC

QUICK = {"vectors": "scratch", "epochs": 1}


def paper_grid(noises):
    return [Trial(noise, step / 100, seed=0) for noise in noises for step in range(1, 100)]


def fresh(noises):
    """Held-out trials: a level off the grid in each twentieth of the range, with two new seeds."""
    rng = np.random.default_rng(2026)
    off_grid = [step for step in range(50) if step % 10]
    trials = []
    for noise in noises:
        levels = (50 * np.arange(20) + rng.choice(off_grid, 20)) / 1000
        trials += [Trial(noise, float(level), seed) for level in levels for seed in (101, 102)]
    return trials


def large(noises):
    """The stronger recipe on the flats and cliffs of three curves, to see what transfers."""
    named = {noise.name: noise for noise in noises}
    levels = {"f12": (0, 0.2, 0.4, 0.55), "cs": (0.1, 0.3, 0.45), "uni": (0.2, 0.4, 0.65, 0.75)}
    return [Trial(named[name], level, seed=101) for name, its in levels.items() for level in its]


TABLES = {
    "curves": (paper_grid, "bilstm"),
    "fresh": (fresh, "bilstm"),
    "large": (large, "bilstm-large"),
}


def conll(options):
    """Or the generated sample, which has the same labels."""
    return nf.load_corpus("sample" if options.quick else options.corpora / "conll2003")


def briefly(recipe, options):
    return replace(recipe, vectors="scratch", epochs=1) if options.quick else recipe


def trials(options):
    """Copy curves.csv to data/conll2003, and the other tables to results/conll2003."""
    corpus = conll(options)
    for name, (plan, model) in TABLES.items():
        planned = plan(parse_noises(None, corpus.train))[: 1 if options.quick else None]
        changes = QUICK if options.quick else {"model": model}
        with Runner(corpus, options.work, jobs=options.jobs, **changes) as runner:
            write_table(pd.DataFrame(runner.run(planned)), options.work / f"{name}.csv")
        print(f"{name}.csv: {len(planned)} trials")


SETS = ("expert", "crowdbest", "distant", "crowd", "weak", "llm")


def pooled_errors(folder):
    scores = [
        nf.score(folder / "clean" / name, folder / labels / name)
        for labels in SETS
        for name in ("train.tsv", "dev.tsv")
    ]
    counts = {kind: sum(score.errors[kind] for score in scores) for kind in KINDS}
    return {kind: round(100 * n / sum(counts.values())) for kind, n in counts.items()}


def realistic(options):
    """Its curves.csv is data/conll2003/realistic.csv. It also prints what the mix is set to."""
    settings = {"levels": [0.3], **QUICK} if options.quick else {"levels": "0:0.9:0.03"}
    if not options.quick:
        print(f"NoiseBench: {pooled_errors(options.corpora / 'noisebench')}; set: {REALISTIC}")
    out = options.work / "realistic"
    print(nf.study(conll(options), noise="realistic", out=out, jobs=options.jobs, **settings))


BILSTM = replace(RECIPES["bilstm"], vectors=ENGLISH.vectors)
WINDOW = replace(RECIPES["window"], vectors=ENGLISH.vectors)
WINDOW_EPOCHS = 3  # of its 80; under noise it peaks at the second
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
        label = cache(model.label)
        super().__call__(SimpleNamespace(label=label, gives_probabilities=False))
        for name, split in (("f1", self.corpus.test), ("dev_f1", self.corpus.dev)):
            gold = split.on(Sentences(split.tokens, split.offsets[[0, -1]]))
            guessed = gold.relabel(label(split).classes, np.zeros_like(gold.begins))
            self.epochs[-1][f"unbroken_{name}"] = count(gold, guessed).f1


def causes(options):
    """Why the uni and mult curves differ from Khoo et al.'s, one cause at a time.

    An experiment's runs advance in turns, an epoch each, and resume by epoch.
    """
    for name in ["default"] if options.quick else options.experiments:
        recipe, levels = EXPERIMENTS[name]
        learner = Learner(conll(options), briefly(recipe, options), "cpu")
        noises = {noise: parse_noise(noise, learner.corpus.labels) for noise in levels}
        planned = [Trial(noises[noise], level) for noise in levels for level in levels[noise]]
        for until in range(1, 1 + (WINDOW_EPOCHS if name == "window" else learner.recipe.epochs)):
            table = pd.DataFrame(
                {"noise": trial.noise.name, "level": trial.level} | row
                for trial in planned[: 1 if options.quick else None]
                for row in epochs_of(trial, learner, options.work, until, BothScorings)[:until]
            )
            write_table(table, options.work / f"paper-{name}.csv", digits=4)
        print(f"{name}\n{table[['noise', 'level', 'epoch', 'f1', 'unbroken_f1']].round(2)}")


CANDIDATES = {
    "default": BILSTM,
    "constant": "bilstm-constant",
    "five epochs": replace(BILSTM, epochs=5),
}


def recipes(options):
    """How near three recipes come to Khoo et al.'s formulas, as RMS over six levels."""
    grid = (
        {"noise": "uni", "levels": [0.3], **QUICK} if options.quick else {"levels": "0.15:0.9:0.15"}
    )
    published, rows = nf.load_fits("published"), {}
    for name, recipe in list(CANDIDATES.items())[: 1 if options.quick else None]:
        curves = nf.study(
            conll(options), model=recipe, out=options.work / name, jobs=1, **grid
        ).curves
        rows[name] = {
            noise: np.sqrt(np.mean((published[noise].predict(its["level"]) - its["f1"]) ** 2))
            for noise, its in curves.groupby("noise")
        }
    table = pd.DataFrame(rows).T
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())
