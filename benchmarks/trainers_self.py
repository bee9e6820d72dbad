"""`self-train` beside cross-entropy, `missed` and `o-bias` on every real tagging label set.

    python benchmarks/trainers_self.py CORPORA WORK

Each run trains the default tagger on all of a set's labels, and is scored after its last epoch on
the clean test file.
"""

import time
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import trainers_common as common
from label_sets import TEXTS, LabelSet, real_sets

from noiseperf.corpus.items import Sentences
from noiseperf.corpus.label_sets import unite
from noiseperf.corpus.metrics import count
from noiseperf.formats.reading import read_file
from noiseperf.formats.table_writing import write_table
from noiseperf.models.methods.builtin import METHODS
from noiseperf.models.trials.trial import Trial

TAGGING = ("conll", "noisyner", "wikigold", "bc5cdr", "mitrest")
LOWER_CASED = ("clean", "crowdbest", "distant", "crowd", "weak")
# The method was designed on these, against the true labels of a fifth of their training text.
DEVELOPED_ON = [
    *(f"noisebench/{name}" for name in ("clean", "expert", "distant", "crowd", "llm")),
    *(f"noisyner/{name}" for name in ("clean", "set1", "set4", "set7")),
    *(f"lower-cased/{name}" for name in ("clean", "distant", "crowd")),
    *(f"{group}{twin}" for group in ("bc5cdr-dict", "mitrest-uniner") for twin in ("", "/clean")),
    "wnut17/clean",
    "bc5cdr-chatgpt",  # its test score led to the limit on the labels' density
]
RUNS = [
    (0, ["ce", "self-train"]),
    (0, ["missed"]),
    (1, ["ce", "self-train"]),
]


def tagging_sets(corpora, work):
    sets = real_sets(corpora, work, [group for group, text in TEXTS.items() if text in TAGGING])
    sets = [each for each in sets if each.title != "bc5cdr-chatgpt/clean"]  # is bc5cdr-dict's
    files = [corpora / "wnut17" / f"{name}.conll" for name in ("train", "test")]
    train, test = unite([read_file(path).split for path in files])
    lower = [
        LabelSet("lower-cased", s.name, *map(lower_cased, (s.true, s.given, s.test)), None, work)
        for s in sets
        if s.group == "noisebench" and s.name in LOWER_CASED
    ]
    return [*sets, LabelSet("wnut17", "clean", train, train, test, None, work), *lower]


def lower_cased(split):
    return split.on(Sentences([token.lower() for token in split.tokens], split.offsets))


def run(learner, labels, name, seed):
    """A row for the method; for `ce`, also one for `o-bias`, which trains just as it does."""
    trial, started = Trial(None, seed=seed, method=name), time.thread_time()
    given = learner.corpus.train.relabel(labels.given.classes, labels.given.begins)
    test = learner.corpus.test
    method = trial.method_for(learner, given)
    predictions = {
        name: learner.train(given, seed=trial.training_seed, method=method).predict(test)
    }
    seconds = time.thread_time() - started
    if name == "ce":
        weighted = predictions[name].probabilities.copy()
        weighted[:, 0] *= np.exp(-METHODS["o-bias"].grid[0])
        weighted /= weighted.sum(axis=1, keepdims=True)
        predictions["o-bias"] = replace(predictions[name], probabilities=weighted)
    return [
        {"labels": labels.title, "noise": labels.noise, "method": each, "seed": seed}
        | {score: getattr(counts, score) for score in ("f1", "precision", "recall")}
        | {"epochs": learner.recipe.epochs, "seconds": seconds, **method.record()}
        for each, prediction in predictions.items()
        for counts in [count(test, prediction.likeliest)]
    ]


def measure(corpora, path, rows, methods):
    sets = tagging_sets(corpora, path.parent)

    @cache
    def learner_of(group):
        return next(each for each in sets if each.group == group).runner.learner

    done = {(row["labels"], row["method"], row["seed"]) for row in rows}
    for seed, names in RUNS:
        for labels in sets:
            for name in names:
                if name in methods and (labels.title, name, seed) not in done:
                    rows += run(learner_of(labels.group), labels, name, seed)
                    write_table(pd.DataFrame(rows), path, digits=4)


def report(table):
    runs = table.pivot(index=["labels", "seed"], columns="method")
    gains = runs["f1"].sub(runs["f1"]["ce"], axis=0).assign(ce=runs["f1"]["ce"])
    by_set = gains.groupby("labels").mean().reindex(table["labels"].unique())
    by_set["worst seed"] = gains["self-train"].groupby("labels").min()
    print("F1 of ce, and the others' gains on it", by_set.round(1).to_string(), sep="\n")
    titles = by_set.index.to_series()
    clean, lower = titles.str.endswith("/clean"), titles.str.startswith("lower-cased")
    noisy = ~clean & ~lower
    parts = {
        "noisy": noisy,
        "noisy, unseen": noisy & ~titles.isin(DEVELOPED_ON),
        "noisy, not NoisyNER": noisy & ~titles.str.startswith("noisyner"),
        "noisy, lower-cased": lower & ~clean,
        "clean": clean,
    }
    for what in ("mean", "min"):
        summary = {f"{name} ({rows.sum()})": by_set[rows].agg(what) for name, rows in parts.items()}
        print(what, pd.DataFrame(summary).T.round(1).to_string(), sep="\n")
    costs = runs["seconds"].div(runs["seconds"]["ce"], axis=0)
    print("cost in ce trials", costs.describe().round(1).to_string(), sep="\n")


def main():
    methods = list(dict.fromkeys(name for _, names in RUNS for name in names))
    parser = common.parser(__doc__)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    path = options.work / "self-train.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    if not options.finished:
        measure(options.corpora, path, rows, options.methods)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
