"""What a clean test file adds: the model's true score, and what clean training would have scored.

Each half of the file trains a small model that the other half scores. Beside small models trained
on as many noisy labels, they show what the noise costs in this very domain.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from noiseperf.corpus.scoring import Counts, count
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.estimation.tested import CleanTest
from noiseperf.trials.runner import Runner

if TYPE_CHECKING:
    from noiseperf.training.learner import Learner


def measure_on_test(runner: Runner, seed: int, *, halves: bool) -> CleanTest:
    given, test = runner.corpus.train, runner.corpus.splits["test"]
    tasks = [partial(_scores, given, [test], seed)]
    size = min(len(test), len(given)) // 2
    if not (halves and size):
        return CleanTest(runner.map(tasks)[0][0])
    rng = np.random.default_rng(seed)
    clean, noisy = ([s.select(rows) for rows in _halves(s, size, rng)] for s in (test, given))
    for this, other in ((0, 1), (1, 0)):
        tasks.append(partial(_scores, clean[this], [clean[other], given], seed + this))
        tasks.append(partial(_scores, noisy[this], [clean[other]], seed + this))
    (whole,), clean_a, noisy_a, clean_b, noisy_b = runner.map(tasks)
    pairs = zip([*clean_a, *noisy_a], [*clean_b, *noisy_b], strict=True)
    return CleanTest(whole, *(_added(*pair) for pair in pairs))


def _halves(split: Split, size: int, rng: np.random.Generator) -> list[Indices]:
    """Sentences stay in their documents; texts are shuffled, for they may be sorted by class."""
    order = np.arange(len(split)) if isinstance(split, TaggedSplit) else rng.permutation(len(split))
    return [order[:size], order[len(order) // 2 :][:size]]


def _scores(train: Split, scored: list[Split], seed: int, learner: "Learner") -> list[Counts]:
    model = learner.train(train, seed=seed)
    return [count(split, model.predict(split).split) for split in scored]


def _added(a: Counts, b: Counts) -> Counts:
    return Counts(a.gold + b.gold, a.predicted + b.predicted, a.correct + b.correct)
