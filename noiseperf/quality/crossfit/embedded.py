"""Out-of-fold probabilities for texts, from what a pretrained encoder makes of them.

A linear model sees the broad lines and a text's neighbours the local ones. Their geometric mean
finds wrong labels better than either.
"""

import warnings

import numpy as np

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.labels import Labels
from noiseperf.models.backbone import Vectors

INVERSE_PENALTY = 3  # scikit-learn's C, for vectors of length about 1
NEIGHBOURS = 50
MOST_COMPARED = 20_000  # texts among which neighbours are sought, so that the time stays linear
CHUNK = 1000
# Rules and LLMs drain errors into a few favourite classes, so how often a class is given says
# little of how often it is true. A higher power would fail corpora that really are lopsided.
BALANCING = 0.5


def classify_out_of_fold(
    vectors: Vectors, given: Labels, folds: Indices, groups: Indices
) -> Floats:
    """(texts, classes). No text is judged by its own label, or by that of a copy."""
    classes, size = given.classes, len(given.labels)
    centred = vectors - vectors.mean(axis=0)
    centred /= np.sqrt((centred**2).sum(axis=1).mean()) + 1e-9
    linear = np.zeros((len(classes), size))
    for fold in np.unique(folds):
        linear[folds == fold] = _linear(centred, classes, size, folds == fold)
    return _as_shares(np.sqrt(linear * _neighbours_labels(centred, classes, size, groups)))


def balanced(probabilities: Floats, classes: Indices) -> Floats:
    """From the chances of being given each class toward those of belonging to it."""
    counts = np.bincount(classes, minlength=probabilities.shape[1])
    return _as_shares(probabilities / np.maximum(counts, 1) ** BALANCING)


def _linear(vectors: Vectors, classes: Indices, size: int, hidden: Flags) -> Floats:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    known, chances = np.unique(classes[~hidden]), np.full((hidden.sum(), size), 1e-6)
    if len(known) < 2:
        chances[:, known] = 1
        return chances
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a rough optimum ranks as well
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=INVERSE_PENALTY, tol=1e-3).fit(
            vectors[~hidden], classes[~hidden]
        )
    chances[:, known] = model.predict_proba(vectors[hidden])
    return chances


def _neighbours_labels(vectors: Vectors, classes: Indices, size: int, groups: Indices) -> Floats:
    """Votes for each class. A group of copies has one, cast by any of its members."""
    order = np.random.default_rng(0).permutation(len(groups))
    voters = order[np.sort(np.unique(groups[order], return_index=True)[1])][:MOST_COMPARED]
    units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    count = min(NEIGHBOURS, int(np.sqrt(len(voters))), len(voters) - 1)
    votes, compared = np.full((len(classes), size), 0.5 / size), units[voters].T
    for rows in np.array_split(np.arange(len(classes)), len(classes) // CHUNK + 1):
        distances = np.where(groups[rows, None] == groups[voters], np.inf, -units[rows] @ compared)
        nearest = voters[np.argpartition(distances, count, axis=1)[:, :count]]
        np.add.at(votes, (rows[:, None], classes[nearest]), 1)
    return votes


def _as_shares(values: Floats) -> Floats:
    return values / values.sum(axis=1, keepdims=True)
