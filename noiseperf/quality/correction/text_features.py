"""What hints at a text's true label: the given one, its embedding, its words, its neighbours.

The features' scales were chosen by hand, on the development sets of docs/evidence/repair.md.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from noiseperf.corpus.arrays import Floats, numbered
from noiseperf.corpus.labels import Labels
from noiseperf.formats.offsets import token_bounds, tokens_at
from noiseperf.quality.correction.linear import FeatureSet, Table, block, marked, one_hot, targets
from noiseperf.quality.crossfit.folds import OutOfFold

NEIGHBOURS = 20
CANDIDATES = 5000  # neighbours are sought among this many texts, so the time grows in a line
MOST_WORDS = 300


def text_features(
    folds: OutOfFold,
    embeddings: Table | None,
    votes: Sequence[Floats],
    labellings: Sequence[Labels],
) -> FeatureSet:
    """`votes` are further (texts, classes) probabilities."""
    given, others = folds.given, list(map(marked, labellings))
    labelled, words = targets(given), _weighted_words(given.texts)
    shares = [folds.values, _labels_of_words(words, labelled), *votes]
    blocks = [block(np.ones((len(given), 1)), 2), *(block(x, 1) for x in (labelled, *others))]
    if embeddings is not None:
        embeddings = embeddings - embeddings.mean(axis=0)
        near, main = _neighbours(embeddings), _main_axes_stressed(embeddings)
        shares += [near @ each for each in (labelled, *others)]
        blocks += [block(main, 3), block(near @ main, 4)]
    logs = [np.log(share + 0.01) / 4 for share in shares]
    blocks += [block(each - each.mean(axis=0), 1) for each in logs]
    copies = numbered(given.items.words())
    rare = sparse.hstack([3 * words, one_hot(copies, 1.5)], format="csr")
    return FeatureSet(
        given, blocks, rare, 2 * np.stack([labelled, *others, *logs], 2, dtype=np.float32), copies
    )


def _weighted_words(texts: list[str]) -> sparse.csr_array:
    """TF-IDF of the words and pairs of words that two texts or more have; rows of length 1."""
    sequences = (
        ["", *tokens_at(text, token_bounds(text))[:MOST_WORDS]] for text in map(str.lower, texts)
    )
    grams = [list(dict.fromkeys([*words, *pairwise(words)])) for words in sequences]
    columns = numbered(gram for each in grams for gram in each)
    rows = np.repeat(np.arange(len(texts)), [len(each) for each in grams])
    counts = np.bincount(columns)[columns]
    rows, columns, counts = rows[counts > 1], columns[counts > 1], counts[counts > 1]
    weights = 1 + np.log(len(texts) / counts)
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    return sparse.csr_array((weights.astype(np.float32), (rows, columns)))


def _labels_of_words(words: sparse.csr_array, labelled: Table) -> Table:
    """How the other texts with a text's words are labelled."""
    counts = np.bincount(words.indices, minlength=words.shape[1])
    has, telling = words.sign(), words @ sparse.diags_array(1 / (counts + 1.0))
    votes = (telling @ (has.T @ labelled) - telling.sum(axis=1)[:, None] * labelled).clip(1e-9)
    return votes / votes.sum(axis=1, keepdims=True)


def _neighbours(embeddings: Table) -> sparse.csr_array:
    """(texts, texts): the mean over each text's nearest others."""
    size = len(embeddings)
    candidates = np.random.default_rng(0).permutation(size)[:CANDIDATES]
    known, count, nearest = embeddings[candidates].T, min(NEIGHBOURS, size // 5), []
    for rows in np.array_split(np.arange(size), size // 1000 + 1):
        distances = -embeddings[rows] @ known
        distances[rows[:, None] == candidates] = np.inf
        nearest.append(candidates[np.argpartition(distances, count, axis=1)[:, :count]])
    cells = np.full(size * count, 1 / count, np.float32), np.concatenate(nearest, axis=None)
    return sparse.csr_array((*cells, np.arange(size + 1) * count), shape=(size, size))


def _main_axes_stressed(embeddings: Table) -> Table:
    """Classes mostly part along the axes of most variance, which a few reviews cannot find."""
    variances, axes = np.linalg.eigh(embeddings.T @ embeddings)
    stressed = embeddings @ (axes * variances.clip(0) ** 0.25)
    return stressed / (np.sqrt((stressed**2).sum(axis=1).mean()) or 1)
