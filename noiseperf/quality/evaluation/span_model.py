"""A working model of which proposed entities are true, and of how many nobody proposed."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from noiseperf.corpus.arrays import Floats, Indices, numbered
from noiseperf.corpus.labels import SpanLabels
from noiseperf.quality.evaluation.candidates import Candidates
from noiseperf.quality.evaluation.logistic import FOLDS, CrossFit, Examples, indicators
from noiseperf.quality.evaluation.working_model import Expectation, ReviewedSpans, scale_of_each

MOST_TOKENS = 1_000_000  # in a larger corpus, the words are left out
MOST_CANDIDATES = 100_000  # whose features are in memory at once
RARE = 4  # a word that occurs less often


class SpanModel:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._labellings = [x for x in candidates.labellings if isinstance(x, SpanLabels)]
        self._text = self._labellings[0].items
        self._reads_words = len(self._text.tokens) <= MOST_TOKENS and len(candidates) > 0

    def expect(self, reviewed: ReviewedSpans) -> Expectation:
        candidates = self._candidates
        found, folds = candidates.find(reviewed.spans), reviewed.folds[candidates.rows]
        known, others = np.flatnonzero(folds >= 0), np.flatnonzero(folds < 0)
        model = CrossFit(self._examples(known), np.isin(known, found).astype(int), folds[known])
        chances = np.zeros(len(candidates))
        chances[known] = model.held_out[:, 1]
        for part in np.array_split(others, len(others) // MOST_CANDIDATES + 1):
            chances[part] = model.predict(self._examples(part))[:, 1]

        shape = len(self._text), candidates.cell_count
        proposed = sparse.csr_array((chances, (candidates.rows, candidates.cells)), shape)
        missed = self._unproposed(reviewed, reviewed.spans[found < 0])
        doubts = reviewed.weights[candidates.rows] * chances * (1 - chances)
        variances = np.bincount(candidates.cells, doubts, shape[1]) + reviewed.weights @ missed
        return Expectation(
            proposed[reviewed.rows] + missed[reviewed.rows],
            (reviewed.folds < 0) @ proposed + (reviewed.folds < 0) @ missed,
            sparse.diags_array(variances, format="csr"),
        )

    def _unproposed(self, reviewed: ReviewedSpans, missed: Indices) -> sparse.csr_array:
        """(items, cells): the entities that nobody proposed, at a rate for each kind of token.

        `missed` are those in the reviewed items. Each fold has its own rates, and the last row,
        which fold -1 selects, learns from all.
        """
        candidates, kinds = self._candidates, self._token_kinds
        rows, classes = np.arange(len(self._text)), np.arange(candidates.class_count)
        tokens = sparse.csr_array((np.ones(len(kinds), np.float32), (candidates.unit_rows, kinds)))
        folds = np.arange(FOLDS + 1)[:, None]
        seen = (reviewed.folds[reviewed.rows] != folds) @ tokens[reviewed.rows]
        taught = reviewed.folds[candidates.unit_rows[missed[:, 0]]] != folds
        counts = taught @ indicators(kinds[missed[:, 0]], width=tokens.shape[1])
        usual = (counts.sum(axis=1, keepdims=True) + 0.5) / (seen.sum(axis=1, keepdims=True) + 1)
        rates: Floats = (counts + 0.5) / (seen + 0.5 / usual)
        proposed = np.bincount(candidates.classes, minlength=len(classes)) + (classes > 0)
        shares = taught @ indicators(missed[:, 2], width=len(classes))
        shares = shares + 5 * proposed / max(proposed.sum(), 1)
        shares /= shares.sum(axis=1, keepdims=True).clip(1)
        expected = (tokens @ rates.T)[rows, reviewed.folds, None] * shares[reviewed.folds]
        cells = candidates.unproposed_cells(rows[:, None], classes)
        parts = expected.ravel(), cells.ravel(), np.arange(len(rows) + 1) * len(classes)
        return sparse.csr_array(parts, (len(rows), candidates.cell_count))

    @cached_property
    def _token_kinds(self) -> Indices:
        """Whether a token is in a candidate or starts one; if not, how like a name it is."""
        candidates = self._candidates
        inside = np.any([each.classes > 0 for each in self._labellings], axis=0)
        kinds = inside.astype(np.int64)
        kinds[candidates.starts] = 2
        kinds[candidates.starts[candidates.votes.all(axis=0)]] = 3
        if not self._reads_words:
            return kinds
        named_elsewhere = _elsewhere(self._words, inside[:, None])[:, 0] > 0.1
        rare = np.bincount(self._words)[self._words] < RARE
        capital = np.array([token[:1].isupper() for token in self._text.tokens])
        return np.where(inside, kinds, 4 + capital + 2 * np.where(named_elsewhere, 2, rare))

    @cached_property
    def _words(self) -> Indices:
        return numbered(token.lower() for token in self._text.tokens)

    def _examples(self, chosen: Indices) -> Examples:
        """Of two classes: that the candidate is false, and that it is true."""
        candidates = self._candidates
        votes, each = candidates.votes[:, chosen].T, scale_of_each(len(candidates.votes))
        support = votes.mean(axis=1, keepdims=True) - 0.5
        by_class = indicators(candidates.classes[chosen], 0.35, candidates.class_count)
        plain = [np.ones_like(support), each * (votes - 0.5), 2 * support, (support == 0.5) / 2]
        features = [
            sparse.csr_array(0.85 * np.hstack(plain)),
            indicators((candidates.ends - candidates.starts)[chosen].clip(max=4), 0.35, 5),
            by_class,
            *(by_class * (each * voted[:, None]) for voted in votes.T),
            *([self._word_features[chosen]] if self._reads_words else []),
        ]
        prior = np.hstack([np.zeros_like(support), 3 * support], dtype=np.float32)
        untied = np.zeros((len(chosen), 2, 0), np.float32)
        return Examples(prior, untied, sparse.hstack(features, format="csr"))

    @cached_property
    def _word_features(self) -> sparse.csr_array:
        """A candidate's words and their neighbours, and how they are labelled elsewhere."""
        candidates, words, tokens = self._candidates, self._words, self._text.tokens
        first, last, classes = candidates.starts, candidates.ends - 1, candidates.classes
        pairs = numbered((np.roll(words, 1) * len(words) + words).tolist())
        endings = numbered(token.lower()[-3:] for token in tokens)
        shapes = numbered((x[:1].isupper(), x.isupper(), x.isalpha(), x.isalnum()) for x in tokens)
        spans = zip(first, candidates.ends, classes, strict=True)
        names = numbered((*words[start:end].tolist(), kind) for start, end, kind in spans)

        inside = np.column_stack([each.classes > 0 for each in self._labellings])
        begins = np.column_stack([each.begins for each in self._labellings])
        continues = inside & ~begins
        ends = inside & ~np.roll(continues, -1, axis=0)
        by_labelling = [
            continues[first],
            (inside & ~ends)[last],
            _elsewhere(words, begins)[first],
            _elsewhere(words, ends)[last],
            *self._around(_elsewhere(words, inside))[2:],
            *self._around(_elsewhere(pairs, continues))[::3],
            _elsewhere(names, candidates.votes.T),
        ]
        share, counts = 1 / len(self._labellings), np.bincount(words)[words]
        votes = [indicators(each.classes, share, len(each.labels)) for each in self._labellings]
        typed = sum(votes[1:], votes[0]).toarray()
        own_class = np.arange(len(classes)), classes
        dense = np.column_stack(
            [
                *(0.4 * scale_of_each(len(self._labellings)) * x for x in by_labelling),
                *(0.8 * x.mean(axis=1) for x in by_labelling),
                *(1.5 * self._within(_elsewhere(x, typed))[own_class] for x in (words, endings)),
                self._within(_elsewhere(words, inside)).mean(axis=1),
                *self._around(0.15 * np.log(counts)),
                *self._around(0.6 * (np.bincount(pairs)[pairs] - 1) / counts)[::3],
            ]
        )
        kinds = [*self._around(words + 1), *self._around(shapes + 1), endings[last]]
        rare = [indicators(names), *(indicators(each, 0.5) for each in kinds)]
        return sparse.hstack([dense - dense.mean(axis=0), *rare], format="csr", dtype=np.float32)

    def _around(self, values: NDArray) -> list[NDArray]:
        """At each candidate's first and last token, and at those before and after it, or else 0."""
        starts, ends, offsets = self._candidates.starts, self._candidates.ends, self._text.offsets
        before = np.where(np.isin(starts, offsets), -1, starts - 1)
        after = np.where(np.isin(ends, offsets), -1, ends)
        padded = np.concatenate([values, np.zeros_like(values[:1])])
        return [padded[at] for at in (starts, ends - 1, before, after)]

    def _within(self, values: NDArray) -> NDArray:
        """The mean over each candidate's tokens."""
        starts, ends = self._candidates.starts, self._candidates.ends
        sums = np.cumsum(np.pad(values, ((1, 0), (0, 0))), axis=0, dtype=float)
        return (sums[ends] - sums[starts]) / (ends - starts)[:, None]


def _elsewhere(groups: Indices, values: NDArray) -> NDArray:
    """The mean over a row's group without the row, shrunk toward zero where the group is small."""
    totals = indicators(groups).T @ values.astype(np.float32)
    return (totals[groups] - values) / (np.bincount(groups)[groups, None] - 0.5)
