"""What held-out items say of a training: how long it should last, and how sure its model may be.

Studies keep their recipe's epochs, so that a curve belongs to one recipe.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import default_rng

from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.models.devices import choose_device, seeded
from noiseperf.models.learner import Learner
from noiseperf.models.loop import Method

MethodFor = Callable[[Labels], Method]  # a fresh one, for a training on these labels

FOLDS, MOST_FOLDS_USED = 5, 3
ENOUGH_SPANS = 600  # held-out entities or texts; no further fold is used
FEWEST_SPANS = 20  # fewer say nothing
FEWEST_STEPS = 30  # of the optimiser; before them a model has learned too little to be judged
PATIENCE = 3  # epochs with no better loss, or as many as the best took


def plainly(labels: Labels) -> Method:
    return Method()


def chosen_epochs(
    learner: Learner, given: Labels, method_for: MethodFor = plainly, seed: int = 0
) -> int:
    """The epochs, up to the recipe's, after which a model starts to memorise `given`.

    Folds train side by side, and are watched by their Brier score on the labels that they did not
    see. Wrong labels add to that score, but cannot be foreseen, so they hardly move its minimum.
    """
    most, device = learner.recipe.epochs, choose_device(learner.device)
    steps = len(learner.architecture.batches(given, learner.recipe.batch_size, default_rng(seed)))
    least = math.ceil(FEWEST_STEPS / steps)
    if least >= most or not (parts := _parts(given, seed)):
        return most
    losses: list[float] = []
    with seeded(seed, device):
        runs = [learner.start(seen, seed, method_for(seen), device) for seen, _ in parts]
        for epoch in range(most):
            for run in runs:
                run.run_epoch(epoch)
            pairs = zip(runs, parts, strict=True)
            losses.append(sum(_brier(run.model.predict(held)) for run, (_, held) in pairs))
            best = int(np.argmin(losses)) + 1
            if len(losses) - best >= max(PATIENCE, best) and len(losses) >= least:
                break
    # A shorter run lowers its rate sooner. This many epochs add up to the same learning.
    return max(math.ceil(best * (2 - best / most)) if learner.recipe.decay else best, least)


def held_out_probabilities(
    learner: Learner, given: Labels, method_for: MethodFor = plainly, seed: int = 0
) -> list[Probabilities]:
    """For some folds of `given`, from models trained on the rest. Empty for a tiny corpus."""
    return [
        learner.train(seen, seed=seed, method=method_for(seen)).predict(held)
        for seen, held in _parts(given, seed)
    ]


def _parts(given: Labels, seed: int) -> list[tuple[Labels, Labels]]:
    """What each of the first folds trains on, and what it holds out."""
    folds = cut_folds(given.items.groups, FOLDS, seed)
    spans = np.bincount(folds[given.rows_of(given.spans()[:, 0])], minlength=FOLDS).cumsum()
    used = min(int(np.searchsorted(spans, ENOUGH_SPANS)) + 1, MOST_FOLDS_USED)
    if folds.max() + 1 < FOLDS or spans[used - 1] < FEWEST_SPANS:
        return []
    return [
        (given.select(np.flatnonzero(folds != fold)), given.select(np.flatnonzero(folds == fold)))
        for fold in range(used)
    ]


def _brier(found: Probabilities) -> float:
    """Summed over the units, less a constant."""
    given = found.values[np.arange(len(found.values)), found.given.classes]
    return float(np.sum(found.values**2) - 2 * given.sum())
