"""Items that were added after the first review: do their labels go wrong as the old ones did?

Both tests compare labels given the text, so a batch that is merely about other things passes.
"""

import numpy as np

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.labels import Labels
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.folds import OutOfFold

FEWEST_ITEMS = 20  # in each part, for a test
PERMUTATIONS, BY_CHANCE = 999, 0.01
LARGE = 0.15  # of the labels: a smaller difference between the parts does not matter
SURE = 4  # standard errors


def goes_wrong_differently(reviews: Reviews, folds: OutOfFold) -> bool:
    """By the items that were reviewed at random, or until each part has enough, by the model."""
    added, sample = reviews.added, reviews.sample
    if min(added.sum(), (~added).sum()) < FEWEST_ITEMS:
        return False
    at_random = np.flatnonzero(sample.weights > 1)
    new = added[sample.rows[at_random]]
    if min(new.sum(), (~new).sum()) < FEWEST_ITEMS:
        return _model_sees_difference(folds.given, folds.values.astype(float), added)
    given = reviews.corpus.given.select(sample.rows[at_random])
    return _reviews_show_difference(reviews.true.select(at_random), given, new)


def unproven_rows(reviews: Reviews, correction: CorrectionModel) -> Flags:
    """The old part, the new or both, where no held-out review shows that the model's edits help."""
    edits, true = correction.held_out_edits, correction.true
    gains = edits.gains(true) * correction.trusted(edits, correction.held_out)
    new = reviews.added[correction.rows[true.rows_of(edits.places[:, 0])]]
    return np.where(reviews.added, gains[new].sum() <= 0, gains[~new].sum() <= 0)


def _reviews_show_difference(true: Labels, given: Labels, new: Flags) -> bool:
    """A permutation test of whether each true class gets the same given labels in both parts."""
    cells, cell = np.unique(
        np.column_stack([true.classes, given.classes]), axis=0, return_inverse=True
    )
    counts = np.zeros((len(true), len(cells)))  # of each pair of classes in each item
    np.add.at(counts, (true.items.unit_rows, cell.ravel()), 1)
    same_truth, total = np.equal.outer(cells[:, 0], cells[:, 0]), counts.sum(axis=0)
    rng = np.random.default_rng(0)
    parts = np.vstack([new, rng.permuted(np.tile(new, (PERMUTATIONS, 1)), axis=1)])
    seen = parts @ counts
    share = (seen @ same_truth) / (total @ same_truth)
    gaps = seen - share * total
    statistic = (gaps**2 / (total * share * (1 - share) + 1e-9)).sum(axis=1)
    labelled = total[cells.max(axis=1) >= true.first_class].sum()
    distance = (np.abs(gaps[0]) / (share[0] * (1 - share[0]) + 1e-9)).sum() / 2 / labelled
    return bool((statistic >= statistic[0]).mean() < BY_CHANCE and distance > LARGE)


def _model_sees_difference(given: Labels, probabilities: Floats, added: Flags) -> bool:
    """Whether the labels depart from out-of-fold probabilities in other ways in the two parts."""
    likeliest, new = probabilities.argmax(axis=1), added[given.items.unit_rows]
    labelled = np.maximum(likeliest, given.classes) >= given.first_class
    (old_gaps, old_variances), (new_gaps, new_variances) = (
        _departures(given.classes[part], probabilities[part], max(labelled[part].sum(), 1))
        for part in (~new, new)
    )
    gaps = np.abs(new_gaps - old_gaps)
    return bool(gaps[gaps > SURE * np.sqrt(old_variances + new_variances)].sum() > LARGE)


def _departures(classes: Indices, probabilities: Floats, labelled: int) -> tuple[Floats, Floats]:
    """(likeliest class, given class): the share of labels over that expected, and its variance."""
    residuals = -probabilities
    residuals[np.arange(len(classes)), classes] += 1
    totals = np.zeros((2, *probabilities.shape[1:] * 2))
    for total, power in zip(totals, (1, 2), strict=True):
        np.add.at(total, probabilities.argmax(axis=1), (residuals / labelled) ** power)
    return totals[0], totals[1]
