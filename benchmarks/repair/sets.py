"""Repair on real label sets, with the true labels in the reviewer's place.

A draw is 100 items and then four rounds of 50. Beside it, cleanlab's top items are corrected.
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from benchmarks import label_sets
from benchmarks.common import remembered
from benchmarks.repair import after_round, audited, chosen_sets
from noiseperf.corpus.metrics import count, entity_noise
from noiseperf.quality.correction.edits import Edits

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
        records = remembered(path, lambda: list(measure()))
        return [{"set": self.labels.title, **record} for record in records]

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

        classes, chances = self.given.classes, self.labels.folds.values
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


def sets(options):
    played, cleanlab, chosen = [], [], chosen_sets(options)
    most, first_rounds = (1, 1) if options.quick else (options.draws or 5, 2 * (options.draws or 5))
    work = options.work / f"repair{'-encoder' * bool(options.encoder)}"
    while chosen:  # each is let go when done
        player = Player(chosen.pop(0), work, options.encoder)
        cleanlab += player.cached("cleanlab", player.cleanlab)
        draws = most if player.labels.noise else 1  # on clean labels, all go alike
        for draw in range(first_rounds):
            sizes = SIZES[: 2 if options.quick else None if draw < draws else 1]
            played += player.cached(f"{draw}-{len(sizes)}", partial(player.play, draw, sizes))
    report(pd.DataFrame(played), pd.DataFrame(cleanlab))
