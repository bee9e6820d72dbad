"""How long to train on a small corpus, whose many default epochs can memorise wrong labels.

A model that has memorised them agrees less with labels that it has not seen, noisy as those are.
"""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from noiseperf.corpus.splits import Indices, Split, rows_of

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

HELD_OUT = 0.2  # of the items
STANDARD_ERRORS = 2  # by which a shorter run must beat the default


def with_epochs(learner: "Learner", epochs: int) -> "Learner":
    changed = copy(learner)
    changed.recipe = replace(learner.recipe, epochs=epochs)
    return changed


def choose_epochs(learner: "Learner", given: Split, seed: int) -> int:
    """The recipe's epochs, or the half, quarter, ... of them that clearly does better.

    Each length is a run of its own, since the learning rate falls to zero over it. The runs are
    plain: a robust method departs from noisy labels on purpose, so they cannot judge it.
    """
    most, order = learner.recipe.epochs, np.random.default_rng(seed).permutation(len(given))
    unseen, seen = (np.sort(rows) for rows in np.split(order, [int(HELD_OUT * len(given))]))
    if len(unseen) <= STANDARD_ERRORS**2:  # too few for any lead to be clear
        return most
    train, held_out = given.select(seen), given.select(unseen)
    items = rows_of(held_out, np.arange(len(held_out.classes)))

    def agreements(epochs: int) -> Indices:
        predicted = with_epochs(learner, epochs).train(train, seed=seed).predict(held_out).split
        return np.bincount(items, predicted.classes == held_out.classes)

    lengths = [most >> halvings for halvings in range(most.bit_length())]
    return clearly_best({epochs: agreements(epochs) for epochs in lengths})


def clearly_best(agreements: dict[int, Indices]) -> int:
    """From each length's agreeing labels in each item. The first length is the default."""
    default, best = next(iter(agreements)), max(agreements, key=lambda n: agreements[n].sum())
    leads = agreements[best] - agreements[default]
    return best if leads.sum() > STANDARD_ERRORS * np.sqrt(np.sum(leads**2)) else default
