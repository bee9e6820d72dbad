"""STGN on NoisyNER's set 4 with the window model, division, batches of 100 and raw vectors.

    python benchmarks/stgn_as_published.py CORPORA WORK published --epochs 10
    python benchmarks/stgn_as_published.py CORPORA WORK tuning --epochs 5

`tuning` picks settings on test labels, to show what that reports. Nothing may be chosen by it.
Run either again to resume, or with more epochs to go on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
from long_runs import epochs_of
from trainers_noisyner import LabelSet

from noiseperf.formats.loading import load_corpus
from noiseperf.formats.table_writing import write_table
from noiseperf.models.learner import Learner
from noiseperf.models.recipes import RAW, RECIPES
from noiseperf.models.trials.trial import Trial

# The narrowest table here that knows Estonian: raw vectors cost in proportion to their width.
WINDOW = replace(
    RECIPES["window"],
    vectors="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    dimensions=RAW,
    units=32,
    max_gradient_norm=3.0,
)


def stgn(divide=1, sigma=5e-4):
    """The authors did not release their clip: 20 is theirs for SST-5."""
    return f"stgn:forgetting=10:noise_rate=0.3:divide={divide}:clip=20:sigma={sigma}"


PUBLISHED = [("ce", 0), (stgn(), 0)]
SETTINGS = ((1, 5e-4), (1, 5e-6), (0, 1e-4), (0, 5e-4), (0, 1e-3), (0, 5e-3))
GRID = [(stgn(*setting), 0) for setting in SETTINGS]
# As many tries of a "method" that is cross-entropy with another seed.
PLACEBO = [("ce", seed) for seed in range(len(GRID))]
EXPERIMENTS = {"published": PUBLISHED, "tuning": GRID + PLACEBO}


def main(corpora, work, experiment, epochs):
    work.mkdir(parents=True, exist_ok=True)
    learner = Learner(load_corpus(corpora / "noisyner" / "clean"), WINDOW, "cpu")
    labels = LabelSet("set4", load_corpus(corpora / "noisyner" / "set4"))
    for until in range(1, epochs + 1):
        table = pd.DataFrame(
            {"method": method, "seed": seed} | row
            for method, seed in EXPERIMENTS[experiment]
            for row in epochs_of(Trial(labels, 0.0, seed, method), learner, work, until)[:until]
        )
        write_table(table, work / f"noisyner-{experiment}.csv", digits=4)
    runs = table.groupby(["method", "seed"])
    picks = {
        "best on test": runs["f1"].max(),
        "best on dev": table.loc[runs["dev_f1"].idxmax()].set_index(["method", "seed"])["f1"],
        "last epoch": runs["f1"].last(),
    }
    print(pd.DataFrame(picks).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--epochs", type=int, required=True)
    main(**vars(parser.parse_args()))
