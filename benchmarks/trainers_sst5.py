"""The STGN paper's seven methods on SST-5 under uniform noise.

    python benchmarks/trainers_sst5.py CORPORA WORK [--published]

The default is a two-layer encoder, whose learning rate is first tuned for cross-entropy on dev.
--published takes BERT-base at the paper's learning rate, with five seeds: a job for a GPU.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import trainers_common as common

from noiseperf.corpus.loading import load_corpus
from noiseperf.noise.families import parse_noise
from noiseperf.training.recipes import ENCODER
from noiseperf.trials.runner import Runner
from noiseperf.trials.trial import Trial

PAPER = replace(ENCODER, epochs=10, batch_size=32, decay=False, max_gradient_norm=3.0)
SMALL = "google/bert_uncased_L-2_H-128_A-2"
RATES = (3e-5, 5e-5, 1e-4)
# The authors' settings. Without any, a method has those for 40% uniform noise.
METHODS = {
    0.4: ["ce", "stgn", "gnmp:sigma=0.005", "gnmo", "gce", "sln", "gce-stgn:clip=10"],
    0.6: ["ce", "stgn:forgetting=3"],
    0.2: ["ce", "stgn:clip=10:sigma=0.005"],
}


def measure(corpus, recipe, plan, work, finished):
    noise = parse_noise("uni", corpus.labels)
    trials = [Trial(noise, level, seed, method, history=True) for level, method, seed in plan]
    with Runner(corpus, work, model=recipe) as runner:
        return [row(recipe, record) for record in common.measure(runner, trials, finished)]


def row(recipe, record):
    epochs = pd.DataFrame(record["epochs"])
    best, last = epochs.iloc[np.argmax(epochs["dev_f1"])], epochs.iloc[-1]
    return {
        "learning_rate": recipe.learning_rate,
        **{name: record[name] for name in ("level", "method", "seed")},
        "dev": best["dev_f1"],
        "score": best["f1"],
        "last_five": epochs["f1"].tail(5).mean(),
        **last.filter(regex="learned|memorised|sigma|suspect"),
    }


def main(corpora, work, finished, published):
    corpus, rows = load_corpus(corpora / "sst5"), []
    if published:
        recipe = replace(PAPER, model="google-bert/bert-base-uncased", learning_rate=1e-5)
    else:
        for rate in RATES:
            recipe = replace(PAPER, model=SMALL, learning_rate=rate)
            rows += measure(corpus, recipe, [(0.4, "ce", 0), (0.4, "stgn", 0)], work, finished)
        tuned = max((each for each in rows if each["method"] == "ce"), key=lambda each: each["dev"])
        recipe = replace(recipe, learning_rate=tuned["learning_rate"])
    seeds = range(5 if published else 2)
    plan = [
        (level, method, seed) for level in METHODS for method in METHODS[level] for seed in seeds
    ]
    table = pd.DataFrame(rows + measure(corpus, recipe, plan, work, finished)).drop_duplicates()
    common.write_table(table, "sst5-bert-base.csv" if published else "sst5.csv")
    groups = table.groupby(["learning_rate", "level", "method"])
    print(
        groups.mean()
        .assign(seed=groups.size())
        .rename(columns={"seed": "seeds"})
        .round(1)
        .to_string()
    )


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--published", action="store_true")
    main(**vars(parser.parse_args()))
