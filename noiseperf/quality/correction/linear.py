"""A linear model of the true labels. Every weight has a standard normal prior, so the scale of a
feature says how much it may matter before the reviewed items show more.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.quality.correction.chain import LARGEST_SCORE, Chain, edges_of
from noiseperf.quality.correction.descent import minimise

Table = NDArray[np.float32]

STEPS = 25
USUAL_DOUBT = 0.004  # p(1 − p) of a fitted label
TRUST = 1.5  # the score of the given labels before anything is learned


@dataclass(frozen=True, eq=False)
class Block:
    """FeatureSet that many units share, such as a word's: unit i has `gain[i] * table[rows[i]]`."""

    table: Table
    rows: Indices
    gain: Table

    def of(self, units: Indices) -> Table:
        return self.table[self.rows[units]] * self.gain[units, None]


def block(table: NDArray, gain: float | NDArray, rows: Indices | None = None) -> Block:
    rows = np.arange(len(table)) if rows is None else rows
    gains = np.broadcast_to(np.float32(gain), len(rows))
    return Block(table.astype(np.float32, copy=False), rows, gains)


def one_hot(values: Indices, size: float) -> sparse.csr_array:
    cells = np.full(len(values), size, np.float32), values, np.arange(len(values) + 1)
    return sparse.csr_array(cells)


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """What is known of each unit without any review."""

    given: Labels
    blocks: list[Block]  # these and the next have a weight for each class
    rare: sparse.csr_array  # (units, many)
    tied: Table  # (units, classes, few): evidence for each class, with one weight for all
    clusters: Indices  # a group for each unit: a review of one member tells of the others
    plain: "FeatureSet | None" = None  # without the further labellings, where there are some


def targets(split: Labels) -> Table:
    """(units, outputs): each unit's class as a 1 among zeros and, in tagging, its edge."""
    classes = np.eye(len(split.labels), dtype=np.float32)[split.classes]
    return np.hstack([classes, edges_of(split)]) if isinstance(split, SpanLabels) else classes


def marked(other: Labels) -> Table:
    """As `targets`, with zeros where the labelling is missing."""
    return targets(other) * other.known[other.items.unit_rows, None]


class Weights(NamedTuple):
    dense: Table  # (outputs, models, features)
    rare: Table  # (outputs, models, features)
    tied: Table  # (models, features)


class Models:
    """Several models that are fitted at once, which is little more work than one.

    `true` holds the right labels of `rows`, and `seen` (models, rows) says which each learns from.
    """

    def __init__(self, features: FeatureSet, rows: Indices, true: Labels, seen: Flags) -> None:
        units = features.given.units_of(rows)
        self.features, self._true = features, true
        dense = np.hstack([each.of(units) for each in features.blocks])
        self._axes = np.linalg.eigh(dense.T @ dense)[1]  # the same prior, and quicker descent
        self._dense = dense @ self._axes
        self._columns = np.unique(features.rare[units].indices)
        self._rare = features.rare[units][:, self._columns]
        self._tied = features.tied[units].transpose(1, 2, 0).copy()
        self._prior = TRUST * targets(features.given.select(rows)).T[:, None].copy()
        self._wanted = targets(true).T[:, None].copy()
        self._seen = seen[:, true.rows_of(np.arange(len(units)))].astype(np.float32)
        each = len(self._wanted), len(seen)
        self._shapes: list[tuple[int, ...]] = [
            (*each, part.shape[1]) for part in (self._dense, self._rare)
        ]
        self._shapes.append((len(seen), features.tied.shape[2]))
        self._weights = self._unpacked(minimise(self._loss, self._curvatures(), STEPS))

    def reviewed_scores(self) -> Table:
        """(outputs, models, units) of the reviewed items."""
        return self._scores(self._weights)

    def corpus_scores(self, model: int) -> Table:
        """(outputs, units) of the whole corpus."""
        features, (dense, rare, tied) = self.features, self._weights
        scores = (
            TRUST * targets(features.given) + features.rare[:, self._columns] @ rare[:, model].T
        )
        scores[:, : features.tied.shape[1]] += features.tied @ tied[model]
        ends = np.cumsum([each.table.shape[1] for each in features.blocks])
        for each, weights in zip(
            features.blocks, np.split(self._axes @ dense[:, model].T, ends), strict=False
        ):
            scores += (each.table @ weights)[each.rows] * each.gain[:, None]
        return scores.T

    def _curvatures(self) -> Table:
        """Of the loss along each weight, roughly."""
        tied = self._tied - self._tied.mean(axis=0)
        sizes = (
            (self._dense**2).sum(axis=0),
            (self._rare**2).sum(axis=0),
            (tied**2).sum(axis=(0, 2)),
        )
        spread = map(np.broadcast_to, sizes, self._shapes)
        return 1 + USUAL_DOUBT * np.concatenate(list(spread), axis=None, dtype=np.float32)

    def _unpacked(self, flat: Table) -> Weights:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]]))
        return Weights(*map(np.reshape, parts, self._shapes))

    def _scores(self, weights: Weights) -> Table:
        outputs, models, _ = weights.dense.shape
        dense, rare = (each.reshape(outputs * models, -1) for each in weights[:2])
        scores = (dense @ self._dense.T + rare @ self._rare.T).reshape(outputs, models, -1)
        scores[: len(self._tied)] += weights.tied @ self._tied
        return scores + self._prior

    def _loss(self, flat: Table) -> tuple[float, Table]:
        scores = self._scores(self._unpacked(flat)).clip(-LARGEST_SCORE, LARGEST_SCORE)
        log_totals, chances = _normalised(scores, self._true)
        losses = (log_totals - (scores * self._wanted).sum(axis=0)) * self._seen
        errors = (chances.astype(np.float32) - self._wanted) * self._seen
        rows = errors.reshape(-1, errors.shape[-1])
        tied = (errors[: len(self._tied)] @ self._tied.transpose(0, 2, 1)).sum(axis=0)
        gradient = np.concatenate([rows @ self._dense, rows @ self._rare, tied], axis=None)
        return float(losses.sum()) + float(flat @ flat) / 2, gradient + flat


def _normalised(scores: Table, text: Labels) -> tuple[Floats, Floats]:
    if isinstance(text, SpanLabels):
        chain = Chain(scores, text.offsets)
        return chain.log_totals, chain.marginals
    weights = np.exp(scores, dtype=float)
    totals = weights.sum(axis=0)
    return np.log(totals), weights / totals
