"""Measure the CoNLL-2003 trials. Run it again to resume.

To publish them, copy curves.csv to data/conll2003, and the others to benchmarks/results/conll2003.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import noiseperf as nf
from noiseperf.formats.table_writing import write_table
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noises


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds conll2003/")
    parser.add_argument("work", help="a folder for the journal and the tables")
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    corpus = nf.load_corpus(options.corpora / "conll2003")
    for name in options.tables:
        plan, model = TABLES[name]
        with Runner(corpus, options.work, model=model, jobs=options.jobs) as runner:
            table = pd.DataFrame(runner.run(plan(parse_noises(None, corpus.train))))
        write_table(table, Path(options.work, f"{name}.csv"))


if __name__ == "__main__":
    main()
