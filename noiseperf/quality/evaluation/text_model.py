"""A working model of each text's true class, from who gives it which, and from its words."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from noiseperf.corpus.arrays import Indices, numbered
from noiseperf.formats.offsets import token_bounds, tokens_at
from noiseperf.quality.evaluation.candidates import Candidates
from noiseperf.quality.evaluation.logistic import CrossFit, Examples, indicators
from noiseperf.quality.evaluation.working_model import Expectation, ReviewedSpans, scale_of_each

MOST_CHARACTERS = 1000  # that are read of one text
MOST_TEXTS = 50_000  # in a larger corpus, the words are left out
MOST_VALUES = 4_000_000  # of tied features, in memory at once
UNLIKELY = 0.03


class TextModel:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._classes = np.column_stack(  # (texts, labellings); -1 where a label is missing
            [np.where(x.known, x.classes, -1).astype(np.int16) for x in candidates.labellings]
        )

    def expect(self, reviewed: ReviewedSpans) -> Expectation:
        candidates, rows = self._candidates, reviewed.rows
        model = CrossFit(self._examples(rows), reviewed.spans[:, 2], reviewed.folds[rows])
        others, cells = np.flatnonzero(reviewed.folds < 0), candidates.cell_count
        total, variances, rivalry = np.zeros(cells), np.zeros(cells), sparse.csr_array((cells,) * 2)
        values = len(others) * candidates.class_count * (len(candidates.labellings) + 2)
        for part in np.array_split(others, values // MOST_VALUES + 1):
            chances = self._by_cell(part, model.predict(self._examples(part)))
            total += chances.sum(axis=0)
            variances += reviewed.weights[part] @ chances
            # One class excludes another. Pairs with an unlikely one add little but time.
            chances.data[chances.data < UNLIKELY] = 0
            chances.eliminate_zeros()
            rivalry += chances.T @ (chances * reviewed.weights[part, None])
        covariance = sparse.diags_array(variances, format="csr") - rivalry
        return Expectation(self._by_cell(rows, model.held_out), total, covariance)

    def _by_cell(self, rows: Indices, chances: NDArray) -> sparse.csr_array:
        """From (texts, classes) to (texts, cells)."""
        candidates, (count, classes) = self._candidates, chances.shape
        cells = candidates.unproposed_cells(rows[:, None], np.arange(classes))
        at, proposed = candidates.counts[rows].nonzero()
        cells[at, candidates.cell_classes[proposed]] = proposed
        parts = chances.ravel().astype(float), cells.ravel(), np.arange(count + 1) * classes
        return sparse.csr_array(parts, (count, candidates.cell_count))

    def _examples(self, rows: Indices) -> Examples:
        candidates, given = self._candidates, self._classes[rows]
        classes, groups = candidates.class_count, candidates.group_count
        each = np.float32(scale_of_each(given.shape[1]))
        votes = given[:, None] == np.arange(classes)[:, None]
        share = votes.mean(axis=2, dtype=np.float32, keepdims=True)
        tied = [1.5 * each * votes, 4 * share, np.float32(0.5) * (share == 1)]
        features = [
            indicators(np.zeros_like(rows), 0.7),
            indicators(candidates.groups[rows], 0.5 * (groups > 1), groups),
            *(indicators(column + 1, 0.6 * float(each), classes + 1) for column in given.T),
        ]
        if self._words is not None:
            words = self._words[rows]
            tied.append(1.6 * each * self._labels_of_words[rows])
            features.append(words * (2.5 / np.sqrt(words.sum(axis=1).clip(1)))[:, None])
        prior = share[:, :, 0] * (2.3 + math.log(classes) / 2)
        return Examples(prior, np.concatenate(tied, axis=2), sparse.hstack(features, format="csr"))

    @cached_property
    def _words(self) -> sparse.csr_array | None:
        """(texts, words and pairs of words that two texts or more have), as 0 or 1."""
        given, (texts, labellings) = self._candidates.given, self._classes.shape
        if texts > MOST_TEXTS or texts * labellings * len(given.labels) > 10 * MOST_VALUES:
            return None
        starts = (text[:MOST_CHARACTERS].lower() for text in given.texts)
        sequences = (["", *tokens_at(text, token_bounds(text))] for text in starts)
        grams = [dict.fromkeys([*words, *pairwise(words)]) for words in sequences]
        columns = numbered(gram for each in grams for gram in each)
        ends = np.cumsum([0, *map(len, grams)])
        words = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends))
        return words[:, np.flatnonzero(np.bincount(columns) > 1)]

    @cached_property
    def _labels_of_words(self) -> NDArray[np.float32]:
        """(texts, classes, labellings): how each labels the other texts with a text's words."""
        words, classes = self._words, np.arange(self._candidates.class_count)
        assert words is not None
        counts = words.sum(axis=0)
        telling = words * ((1 + np.log(words.shape[0] / counts)) / (counts + 1))
        logs = []
        for given in self._classes.T:
            labelled = np.equal.outer(given, classes).astype(np.float32)
            votes = telling @ (words.T @ labelled) - telling.sum(axis=1)[:, None] * labelled
            votes = votes.clip(1e-6)
            logs.append(np.log(votes / votes.sum(axis=1, keepdims=True) + 0.01) / 4)
        return np.stack(logs, axis=2, dtype=np.float32)
