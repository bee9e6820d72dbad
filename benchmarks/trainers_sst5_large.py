"""Cross-entropy and STGN on SST-5 with 40% uniform noise, on a six-layer encoder.

    python benchmarks/trainers_sst5_large.py CORPORA WORK [--model NAME --rate R] [--seeds N]

An epoch takes minutes. The runs advance in turns, and resume by epoch. To use two cores, start
one process for each of `--methods`, and gather their rows with `--finished`.
"""

from dataclasses import replace

import pandas as pd
import trainers_common as common
from long_runs import epochs_of
from trainers_sst5 import PAPER

from noiseperf.formats.loading import load_corpus
from noiseperf.formats.table_writing import write_table
from noiseperf.models.learner import Learner
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise


def main(corpora, work, finished, model, rate, seeds, methods):
    recipe = replace(PAPER, model=model, learning_rate=rate)
    learner = Learner(load_corpus(corpora / "sst5"), recipe, "cpu")
    noise = parse_noise("uni", learner.corpus.labels)
    trials = [Trial(noise, 0.4, seed, method) for seed in range(seeds) for method in methods]
    for until in [0] if finished else range(1, recipe.epochs + 1):
        table = pd.DataFrame(
            {"model": model} | trial.describe() | row
            for trial in trials
            for row in epochs_of(trial, learner, work, until)
        )
        write_table(table, work / "sst5-large.csv", digits=5)
    shown = ["dev_f1", "f1", "learned", "memorised"]
    print(table.pivot_table(shown, "epoch", "method").round(1).to_string())


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--model", default="distilbert/distilbert-base-uncased")
    # The rate that the two-layer encoder's dev scores chose; it is not tuned again.
    parser.add_argument("--rate", type=float, default=3e-5)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--methods", nargs="+", default=["ce", "stgn"])
    main(**vars(parser.parse_args()))
