"""The noise that `merge` leaves, beside majority vote and crowd-kit's Dawid-Skene.

It needs crowd-kit, which is no dependency of noiseperf: pip install crowd-kit
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import noiseperf as nf
from noiseperf.corpus.labels import SpanLabels, concatenate
from noiseperf.corpus.metrics import entity_noise
from noiseperf.formats.annotators.votes import Votes
from noiseperf.formats.reading import read_file
from noiseperf.noise.families import parse_noise
from noiseperf.quality.merge.consensus import find_consensus
from noiseperf.quality.merge.profiles import profile_annotators
from noiseperf.quality.merge.text_model import text_model

REAL = ("conll-crowd", "trec-rules", "noisyag-annotators")
SIMULATED_ITEMS = 1024
LEAST_ITEMS = 50  # of an annotator who is ranked


def states(split):
    """Tags as numbers, so that the baselines vote on B- and I- as they usually do."""
    return 2 * split.classes - split.begins if isinstance(split, SpanLabels) else split.classes


def with_states(text, found):
    if isinstance(text, SpanLabels):
        return text.relabel((found + 1) // 2, found % 2 == 1)
    return text.relabel(found)


def majority_vote(votes):
    given = states(votes.answers)
    tally = np.random.default_rng(0).random((len(votes.text.classes), given.max() + 1)) / 2
    np.add.at(tally, (votes.unit, given), 1)
    return with_states(votes.text, tally.argmax(axis=1))


def dawid_skene(votes):
    frame = pd.DataFrame(
        {"task": votes.unit, "worker": votes.voter, "label": states(votes.answers)}
    )
    found = DawidSkene(n_iter=20).fit_predict(frame).sort_index()
    return with_states(votes.text, found.to_numpy(dtype=np.int64))


def measure(consensus, annotators, true):
    votes, merged = consensus.votes, consensus.labels
    answered = [np.flatnonzero(votes.annotator == each) for each in range(len(votes.names))]
    real, noise, low, high = np.array(
        [
            (entity_noise(true.select(votes.item[rows]), votes.answers.select(rows)), *said)
            for rows, each in zip(answered, annotators, strict=True)
            if len(rows) >= LEAST_ITEMS and None not in (said := (each.noise, each.low, each.high))
        ]
    ).T
    right = np.ones(len(true), dtype=bool)
    right[true.rows_of(np.flatnonzero(states(true) != states(merged)))] = False
    return {
        "vote": entity_noise(true, majority_vote(votes)),
        "crowd-kit": entity_noise(true, dawid_skene(votes)),
        "merge": entity_noise(true, merged),
        "ranked": len(real),
        "Spearman": spearmanr(real, noise).statistic,
        "bias": np.mean(noise - real),
        "width": np.median(high - low),
        "held": int(np.sum((low <= real) & (real <= high))),
        "confidence": consensus.confidence.mean(),
        "right": right.mean(),
        "AUROC": np.nan if right.all() else roc_auc_score(right, consensus.confidence),
    }


def crowds(true, rng):
    """By name: each annotator's labels, and which items they answer."""
    tagging, size = isinstance(true, SpanLabels), len(true)
    noise = parse_noise("realistic" if tagging else "uni", true.labels)
    every, classes = np.ones(size, dtype=bool), range(tagging, len(true.labels))

    def erring(level, labels=true):
        """A seed of its own, for one seed gives a name one fate."""
        return noise.corrupt(labels, level, np.random.default_rng(rng.integers(2**32)))

    def rule(label):
        if tagging:
            found = erring(0.2)
            return found.relabel(found.classes * (found.classes == label)), every
        fires = np.where(true.classes == label, rng.uniform(0.2, 0.6), rng.uniform(0.01, 0.08))
        return true.relabel(np.full(size, label)), rng.random(size) < fires

    fair, bad = [erring(level) for level in (0.15, 0.2, 0.25)], erring(0.45)
    constant = true.relabel(np.zeros_like(true.classes))
    shuffled = [true.relabel(rng.permutation(true.classes)) for _ in range(3)]
    groups = {
        "careful": [erring(0.05) for _ in range(3)],
        "spammers": [*fair, *shuffled, constant, constant],
        "copiers": [*fair, *(erring(0.03, bad) for _ in range(4))],
    }
    return {name: [(labels, every) for labels in group] for name, group in groups.items()} | {
        "one-class rules": [rule(label) for label in classes for _ in range(3)]
    }


def simulate(true, crowd):
    rows = [np.flatnonzero(answered) for _, answered in crowd]
    answers = concatenate([labels.select(x) for (labels, _), x in zip(crowd, rows, strict=True)])
    kept, item = np.unique(np.concatenate(rows), return_inverse=True)
    annotator = np.repeat(np.arange(len(crowd)), list(map(len, rows)))
    votes = Votes(answers, item, annotator, tuple(map(str, range(len(crowd)))))
    consensus = find_consensus(votes, text_model(votes.text))
    return measure(consensus, profile_annotators(consensus), true.select(kept))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"holds {', '.join(REAL)}")
    parser.add_argument("--cost", action="store_true", help="compare with a diagnosis's CPU time")
    options = parser.parse_args()
    data, table = options.data, {}
    for name in REAL:
        started = time.process_time()
        result = nf.merge(next((data / name).glob("annotations.*")))
        seconds = time.process_time() - started
        true = read_file(next((data / name).glob("clean.*"))).split.over(result.corpus.labels)
        table[name] = measure(result._consensus, result.annotators, true)
        if name == "conll-crowd" and options.cost:
            started = time.process_time()
            nf.diagnose(data / name / "noisy.tsv", jobs=1)
            print(f"Merging {name}: {seconds / (time.process_time() - started):.2f} diagnoses")
        if name != "noisyag-annotators":
            some = true.select(np.arange(SIMULATED_ITEMS))
            for kind, crowd in crowds(some, np.random.default_rng(0)).items():
                table[f"{kind}, {some.task}"] = simulate(some, crowd)
    print(pd.DataFrame(table).T.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
