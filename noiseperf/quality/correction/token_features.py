"""What hints at a token's true label: the given ones, other models, its other mentions.

The features' scales were chosen by hand, on the development sets of docs/evidence/repair.md.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from noiseperf.corpus.arrays import Floats, Indices, numbered
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.quality.correction.chain import CONTINUES, EDGES, edges_of
from noiseperf.quality.correction.linear import (
    Block,
    FeatureSet,
    Table,
    block,
    marked,
    one_hot,
    targets,
)
from noiseperf.quality.crossfit.folds import STEM, OutOfFold

FLAGS = 16  # the last columns of a word's input tell how it is written
NEAR = 4  # sentences on either side, which are mostly of one document
PASSAGE = 12  # sentences


def token_features(
    folds: OutOfFold,
    vectors: Table,
    encoded: Table | None,
    votes: Sequence[Floats],
    labellings: Sequence[Labels],
) -> FeatureSet:
    """`vectors` has a row for each word, in order of first mention, and `encoded` for each token.

    `votes` are further (tokens, classes) probabilities.
    """
    given, others = folds.given, list(map(marked, labellings))
    assert isinstance(given, SpanLabels)
    text, classes = Tokens(given), [each[:, :-EDGES] for each in others]
    sources = [folds.values, folds.issues.values, *votes]
    sources += [] if folds.name_blind is None else [folds.name_blind]
    sources += [*classes, *(_elsewhere(text.lower, each) for each in classes)]
    shares = _shares(text, sources, folds.pooled)
    namelike = np.maximum(1 - folds.issues.values[:, 0], given.classes > 0)
    blocks = [
        block(np.ones((1, 1)), 3, np.zeros_like(text.words)),
        *_label_blocks(text, shares),
        *(block(each, 1) for each in others),
        block(_edge_features(text, [folds.likeliest, folds.issues.suggested]), 0.7),
        *_vector_blocks(text, vectors, namelike),
        *([] if encoded is None else [block(encoded - encoded.mean(axis=0), 6)]),
    ]
    word_as_given = numbered(text.lower * len(given.labels) + given.classes)
    stems = numbered(word.lower()[:STEM] for word in given.tokens)
    rare = [
        one_hot(text.lower, 1.3),
        one_hot(word_as_given, 0.9),
        one_hot(stems, 0.9),
    ]
    return FeatureSet(
        given, blocks, sparse.hstack(rare, format="csr"), _tied(given, shares), text.lower
    )


class Tokens:
    """A corpus's tokens as numbers, each with its sentence."""

    def __init__(self, given: SpanLabels) -> None:
        self.given, self.sentence = given, given.items.unit_rows
        self.words = numbered(given.tokens)
        self.lower = numbered(word.lower() for word in given.tokens)
        self.units = np.arange(len(self.words))

    def beside(self, step: int) -> tuple[Indices, NDArray[np.bool_]]:
        """Each token's neighbour, and whether it has one in its sentence."""
        at = (self.units + step) % len(self.units)
        return at, (self.sentence[at] == self.sentence) & (at == self.units + step)

    def shifted(self, values: NDArray, step: int) -> NDArray:
        at, there = self.beside(step)
        return values[at] * there[:, None]


def _totals(groups: Indices, values: NDArray) -> NDArray:
    return one_hot(groups, 1).T @ values


def _means(groups: Indices, values: NDArray) -> NDArray:
    return _totals(groups, values) / np.bincount(groups).clip(1)[:, None].astype(np.float32)


def _elsewhere(groups: Indices, values: NDArray) -> NDArray:
    """The mean over a unit's group without the unit, shrunk toward zero where that is small."""
    return (_totals(groups, values)[groups] - values) / (np.bincount(groups)[groups, None] - 0.5)


def _shares(text: Tokens, sources: list[NDArray], pooled: NDArray) -> list[NDArray]:
    """Each is (tokens, classes), and speaks for a class by being large."""
    given = text.given
    labelled = np.eye(len(given.labels), dtype=np.float32)[given.classes]
    nearby = numbered(text.lower * len(given) + text.sentence // PASSAGE)
    pieces = np.cumsum(~edges_of(given)[:, CONTINUES]) - 1  # a given entity, or a token outside
    bounds = np.append(np.flatnonzero(np.diff(pieces, prepend=-1)), len(pieces)).tolist()
    lower = text.lower.tolist()
    names = numbered(tuple(lower[a:b]) for a, b in pairwise(bounds))[pieces]
    return [
        *sources,
        _means(text.words, pooled)[text.words],
        _means(pieces, pooled)[pieces],
        *(_elsewhere(groups, labelled) for groups in (text.words, text.lower, nearby, names)),
    ]


def _tied(given: SpanLabels, shares: list[NDArray]) -> Table:
    """Each share as it is, and among the types alone, for a name that was missed has a type too."""
    classes = len(given.labels)
    tied = np.zeros((len(given.tokens), classes, 2 * len(shares) + 1), np.float32)
    tied[:, :, -1] = targets(given)[:, :classes]
    for index, share in enumerate(shares):
        types = np.log(share[:, 1:] + 0.01 * share[:, 1:].sum(axis=1, keepdims=True) + 1e-3)
        tied[:, :, 2 * index] = np.log(share + 0.01) / 4
        tied[:, 1:, 2 * index + 1] = (types - types.max(axis=1, keepdims=True)) / 4
    return tied


def _label_blocks(text: Tokens, shares: list[NDArray]) -> list[Block]:
    given = text.given
    labelled, inside = targets(given).astype(np.float32), (given.classes > 0)[:, None]
    odds = [np.log((share[:, 1:].sum(axis=1) + 0.01) / (share[:, 0] + 0.01)) for share in shares]
    entity = np.column_stack(odds).astype(np.float32) / 4
    sides = [text.beside(step) for step in (-1, 1)]
    return [
        block(labelled, 1),
        block(np.hstack([entity, entity * inside, entity * text.shifted(entity, -1)]), 0.35),
        *(block(labelled, 0.4 * there, at) for at, there in sides),
        *(block(entity, 0.35 * there, at) for at, there in sides),
    ]


def _edge_features(text: Tokens, labellings: list) -> Table:
    """Where others put the ends of entities, and how firmly two words hold together."""
    before, has_before = text.beside(-1)
    previous = np.where(has_before, text.lower[before] + 1, 0)
    pairs = numbered((previous * len(text.lower) + text.lower).tolist())
    edges = edges_of(text.given).astype(np.float32)
    together, counts = np.bincount(pairs)[pairs] - 1, np.bincount(text.lower)[text.lower]
    columns = [
        *map(edges_of, labellings),
        *(_elsewhere(groups, edges) for groups in (pairs, text.lower, previous)),
        together / counts,
        together / counts[before],
        ~has_before,
        ~text.beside(1)[1],
        1 / counts,
    ]
    return np.column_stack(columns).astype(np.float32)


def _vector_blocks(text: Tokens, vectors: Table, namelike: Floats) -> list[Block]:
    words, flags, inside = text.words, vectors[:, -FLAGS:], text.given.classes > 0
    main = vectors[:, :48][words]
    sentences = _means(text.sentence, main)
    running = np.cumsum(np.pad(sentences, ((NEAR + 1, NEAR), (0, 0))), axis=0)
    passages = (running[2 * NEAR + 1 :] - running[: len(sentences)]) / (2 * NEAR + 1)
    contexts = [text.shifted(main, -1), text.shifted(main, 1), sentences[text.sentence]]
    usual_context = np.hstack([_means(words, context) for context in contexts])
    sides = [text.beside(step) for step in (-1, 1)]
    return [
        block(vectors, 0.35, words),
        block(flags, 0.15 * inside, words),
        *(block(flags, 0.15 * there, words[at]) for at, there in sides),
        *(block(vectors[:, :64], 0.1 * there, words[at]) for at, there in sides),
        block(np.hstack([sentences, passages]), 0.8 * namelike, text.sentence),
        block(usual_context, 0.3 * namelike, words),
    ]
