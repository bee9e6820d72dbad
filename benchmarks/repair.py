"""Repair on real label sets, with the true labels in the reviewer's place. Run again to resume.

A draw is 100 items and then four rounds of 50. Beside it, cleanlab's top items are corrected.
"""

import argparse
import json
import warnings
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import label_sets
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.marks import marks_of
from noiseperf.corpus.metrics import count, entity_noise
from noiseperf.options import Options
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.quality.audit.files import Answer, Round
from noiseperf.quality.audit.matching import rows_of
from noiseperf.quality.audit.reviews import reviews_of
from noiseperf.quality.correction.edits import Edits
from noiseperf.store.files import write_text

SIZES = (100, 50, 50, 50, 50)
BUDGETS = (100, 300)
BINS = np.array([0, 0.5, 0.6, 0.7, 0.8, 0.9, 1])
GROUPS = {
    "NoiseBench's five": [f"noisebench/{name}" for name in label_sets.NOISEBENCH[2:]],
    "six other tagging sets": [
        *("noisyner/set1", "noisyner/set7", "bc5cdr-dict", "bc5cdr-chatgpt"),
        *("mitrest-uniner", "wikigold-distant"),
    ],
    "three text sets": ["noisyag-annotators", "trec-rules", "semeval-mixtral"],
}


def audited(labels, seed=0, encoder=None):
    """A label set before any review, with its cached folds."""
    options = Options(model=encoder, vectors=labels.vectors)
    found = AuditedCorpus(Corpus(labels.group, labels.given), options, seed=seed)
    found._shared["folds", *found._key] = labels.folds
    return found


def answered(plan, corpus, true, reviewer="truth", how="decided"):
    """The plan's audit file, as it comes back with the labels of `true`."""
    rows = rows_of(plan, corpus)
    marks = enumerate(marks_of(true.select(rows)))
    answers = [Answer(at, reviewer, each, plan.given[at], how) for at, each in marks]
    return Round(Path(reviewer), plan, rows, answers)


def after_round(before, size, true):
    """With one more round, which the true labels review."""
    rounds = [*(before.read.rounds if before.read else [])]
    rounds.append(answered(before.draw(size), before.corpus, true))
    return before.given(reviews_of(before.corpus, rounds))


class Player:
    def __init__(self, labels, work, encoder):
        self.labels, self.work, self.encoder = labels, work, encoder
        self.given, self.true = labels.given, labels.true
        self.trains = labels.title in GROUPS["NoiseBench's five"]

    @cached_property
    def unreviewed(self):
        return audited(self.labels, encoder=self.encoder)

    def cached(self, name, measure):
        path = self.work / f"{self.labels.group}-{self.labels.name}-{name}.json"
        if not path.exists():
            write_text(path, json.dumps(list(measure())))
        return [{"set": self.labels.title, **record} for record in json.loads(path.read_text())]

    def play(self, draw, sizes):
        found = replace(self.unreviewed, seed=draw)
        for size in sizes:
            found = after_round(found, size, self.true)
            yield {"draw": draw} | self.measure(found, draw)

    def measure(self, found, draw):
        correction, before, left = found.correction, found.noise, found.left()
        rows, lengths = correction.rows, self.given.items.lengths
        edits = Edits(self.given, correction.repaired)
        by_model = ~np.isin(self.given.rows_of(edits.places[:, 0]), rows)
        said, right = correction.calibrated(edits)[by_model], edits.right(self.true)[by_model]
        return {
            "reviewed": len(rows),
            "given": self.labels.noise,
            "put_back": self.corrected(rows)[0],
            "repaired": entity_noise(self.true, correction.repaired),
            "f1": self.f1(correction.repaired, draw) if len(rows) in BUDGETS and draw < 5 else None,
            "length": lengths[rows].mean() / lengths.mean(),
            "given_covered": bool(before.low <= self.labels.noise <= before.high),
            "bins": [
                np.histogram(said, BINS, weights=w)[0].tolist() for w in (None, said, 1.0 * right)
            ],
            **left.to_dict(),
        }

    def corrected(self, rows):
        labels = self.given.put(rows, self.true.select(rows))
        return entity_noise(self.true, labels), labels

    def f1(self, labels, seed):
        if not self.trains:
            return None
        model = self.labels.runner.learner.train(labels, seed=seed)
        return count(self.labels.test, model.label(self.labels.test)).f1

    def cleanlab(self):
        from cleanlab import rank
        from cleanlab.token_classification import rank as token_rank

        classes, chances = self.given.classes, self.labels.folds.probabilities
        if self.given.task == "tagging":
            cuts = self.given.offsets[1:-1]
            lists = [each.tolist() for each in np.split(classes, cuts)]
            quality = token_rank.get_label_quality_scores(lists, np.split(chances, cuts))[0]
        else:
            quality = rank.get_label_quality_scores(classes, chances)
        for budget in BUDGETS:
            noise, labels = self.corrected(np.argsort(quality, kind="stable")[:budget])
            yield {"reviewed": budget, "cleanlab": noise, "cleanlab_f1": self.f1(labels, 0)}


def report(played, cleanlab):
    played = played.astype({"f1": float}).assign(
        harm=played["repaired"] - played["put_back"],
        covered=played["repaired"].between(played["low"], played["high"]),
        width=played["high"] - played["low"],
        error=played["noise"] - played["repaired"],
        gain=-played.groupby(["set", "draw"])["repaired"].diff().shift(-1),
    )
    ends = played[played["reviewed"].isin(BUDGETS)]
    means = ["given", "put_back", "repaired", "f1", "length", "covered", "error"]
    table = ends.groupby(["set", "reviewed"], sort=False).agg(
        **{name: (name, "mean") for name in means},
        harmed=("harm", lambda harm: (harm > 0.5).sum()),
        draws=("draw", "count"),
    )
    table = table.join(cleanlab.astype({"cleanlab_f1": float}).set_index(["set", "reviewed"]))
    table["removed"] = 100 - 100 * table["repaired"] / table["given"]
    table["cleanlab_removed"] = 100 - 100 * table["cleanlab"] / table["given"]
    print(table.round(2).to_string())
    for name, titles in GROUPS.items():
        if (group := table[table.index.isin(titles, level="set")]).size:
            print(f"\n{name}\n{group.groupby('reviewed').mean().round(2).to_string()}")
    noisy = ends[ends["given"] > 0]
    print("\nThe 90% intervals on the noisy sets")
    intervals = noisy.groupby("reviewed")[["covered", "given_covered", "width", "error"]]
    print(intervals.mean().assign(draws=intervals.size()).round(3).to_string())
    changes, said, right = np.sum(list(noisy["bins"]), axis=0)
    print("\nThe model's changes, by their probability")
    print(
        pd.DataFrame({"changes": changes, "said": said / changes, "right": right / changes}).round(
            2
        )
    )
    advised = played[played["given"] > 0].dropna(subset="gain").groupby("worth_a_round")
    print(
        f"\nThe next round's gain\n{advised[['next_gain', 'gain']].agg(['mean', 'count']).round(2)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path, help="a folder for cached predictions and results")
    parser.add_argument("--only", nargs="+", help="groups or sets, such as noisebench/crowd")
    parser.add_argument("--draws", type=int, default=5, help="of five rounds")
    parser.add_argument("--first-rounds", type=int, default=10, help="draws in all")
    parser.add_argument("--encoder", help="add this frozen encoder's features")
    parser.add_argument("--results", default="repair", help="a folder in the work folder")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    played, cleanlab = [], []
    sets = label_sets.real_sets(options.corpora, options.work, options.only)
    while sets:  # each is let go when done
        player = Player(sets.pop(0), options.work / options.results, options.encoder)
        cleanlab += player.cached("cleanlab", player.cleanlab)
        draws = options.draws if player.labels.noise else 1  # on clean labels, all go alike
        for draw in range(max(options.draws, options.first_rounds)):
            sizes = SIZES if draw < draws else SIZES[:1]
            played += player.cached(f"{draw}-{len(sizes)}", lambda: player.play(draw, sizes))  # noqa: B023
    report(pd.DataFrame(played), pd.DataFrame(cleanlab))


if __name__ == "__main__":
    main()
