"""The correction model's distribution over the true labels of some items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.quality.correction.chain import EDGES, OPENS, TOUCHES, Chain
from noiseperf.quality.correction.linear import Table

LEAST_CHANCE = 0.02
# F1 rises by any span whose chance is above half of that F1 (Lipton et al., 2014).
WORTH_A_SPAN = 0.37


@dataclass(frozen=True, eq=False)
class Posterior:
    given: Labels
    scores: Table  # (outputs, units)

    @cached_property
    def _chain(self) -> Chain:
        assert isinstance(self.given, SpanLabels)
        return Chain(self.scores, self.given.offsets)

    @cached_property
    def probabilities(self) -> Floats:
        """(units, classes)"""
        if isinstance(self.given, SpanLabels):
            return self._chain.marginals[:-EDGES].T
        return special.softmax(self.scores.T.astype(float), axis=1)

    @cached_property
    def _spans(self) -> dict[tuple[int, ...], float]:
        spans, chances = self._chain.spans(LEAST_CHANCE)
        order = np.argsort(-chances, kind="stable")
        return dict(zip(map(tuple, spans[order].tolist()), chances[order].tolist(), strict=True))

    @cached_property
    def proposed(self) -> Labels:
        if not isinstance(self.given, SpanLabels):
            return self.given.relabel(self.scores.argmax(axis=0))
        taken, chosen = bytearray(len(self.given.tokens)), []
        for (start, end, kind), chance in self._spans.items():
            if chance > WORTH_A_SPAN and not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                chosen.append((start, end, kind))
        return self.given.with_spans(np.array(chosen, np.int64).reshape(-1, 3))

    def chances(self, rows: Indices) -> Floats:
        """That each span, a row of (start, end, class), is just so."""
        if isinstance(self.given, SpanLabels):
            return np.array([self._spans.get(tuple(row), 0.0) for row in rows.tolist()])
        return self.probabilities[rows[:, 0], rows[:, 2]]

    @cached_property
    def _starts(self) -> Floats:
        """The chance that a true span starts at each unit."""
        if isinstance(self.given, SpanLabels):
            return self._chain.marginals[-EDGES:][[OPENS, TOUCHES]].sum(axis=0)
        return np.ones(len(self.given))

    def expected(self, labels: Labels) -> tuple[Floats, Floats]:
        """What `unmatched` should give for these labels against the truth, by row."""
        found = labels.spans()
        true = labels.by_row(np.arange(len(labels.classes)), self._starts)
        both = true + labels.by_row(found[:, 0])
        return (both - 2 * labels.by_row(found[:, 0], self.chances(found))).clip(0), both

    @cached_property
    def doubts(self) -> Floats:
        """From 0 to a half: how nearly each unit's likeliest label ties with another."""
        second, first = np.sort(self.probabilities, axis=1)[:, -2:].T
        doubts = (1 - first + second) / 2
        if isinstance(self.given, SpanLabels):
            edges = self._chain.marginals[-EDGES:].T
            return np.maximum(doubts, 1 - np.maximum(edges.max(axis=1), 1 - edges.sum(axis=1)))
        return doubts
