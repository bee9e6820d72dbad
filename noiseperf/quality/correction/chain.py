"""Probabilities of entity spans from scores of tokens: a linear-chain random field.

A labelling scores the sum of each token's class and of the edge before each token. An edge opens
an entity after O, closes one before O, starts one that touches another, continues one, or lies
between two Os and scores nothing. Edges ignore types, so the work grows with the number of classes
and not with its square.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.corpus.labels import SpanLabels

OPENS, CLOSES, TOUCHES, CONTINUES = range(4)
EDGES = 4
LARGEST_SCORE = 60.0


def edges_of(split: SpanLabels) -> NDArray[np.bool_]:
    """(tokens, 4): which edge lies before each token."""
    inside = split.classes > 0
    after = np.roll(inside, 1)
    after[split.offsets[:-1]] = False
    begins = split.begins
    return np.column_stack([begins & ~after, after & ~inside, begins & after, inside & ~begins])


class Chain:
    """`scores` is (classes + 4, ..., tokens); any axes between hold independent models.

    All sentences take each step together. So inside, the first tokens come first, those of the
    longest sentences leading, then the second tokens, and so on.
    """

    def __init__(self, scores: NDArray[np.floating], offsets: Indices) -> None:
        self.offsets, lengths = offsets, np.diff(offsets)
        starts = offsets[:-1][np.argsort(-lengths, kind="stable")]
        longer = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
        order = np.concatenate([starts[:count] + step for step, count in enumerate(longer)])
        self._steps = list(pairwise([0, *np.cumsum(longer).tolist()]))
        self._place = np.argsort(order)
        scores = scores.take(order, axis=-1).clip(-LARGEST_SCORE, LARGEST_SCORE)
        self._classes, self._edges = np.split(np.exp(scores).astype(float), [-EDGES])
        self._before, norms = self._forward()
        self._onward = self._backward(norms)
        self._classes /= norms
        # Their sum over a sentence is the log of the total over its labellings.
        self.log_totals = self._in_order(np.log(norms))

    @cached_property
    def marginals(self) -> Floats:
        """Like `scores`: the chance of each class, and of each edge."""
        before, onward = self._before, self._onward
        inside, entity = before[1:].sum(axis=0), onward[1:].sum(axis=0)
        same = (before[1:] * onward[1:]).sum(axis=0)
        edges = np.array([before[0] * entity, inside * onward[0], inside * entity, same])
        classes = _moved(before, self._edges) * onward
        return self._in_order(np.concatenate([classes, edges * self._edges]))

    def spans(self, least: float) -> tuple[Indices, Floats]:
        """Rows of (start, end, class) with a chance of at least `least`, and those chances."""
        arrays = self._classes, self._edges, self._before, self._onward
        classes, edges, before, onward = map(self._in_order, arrays)
        entering = before[0] * edges[OPENS] + before[1:].sum(axis=0) * edges[TOUCHES]
        leaving = np.append(edges[CLOSES] * onward[0] + edges[TOUCHES] * onward[1:].sum(axis=0), 0)
        goes_on = np.append(edges[CONTINUES], 0)
        leaving[self.offsets], goes_on[self.offsets] = 1, 0
        kinds, starts = np.nonzero(entering * onward[1:] >= least)
        kinds, ends = kinds + 1, starts + 1
        run = entering[starts] * classes[kinds, starts]
        found, chances = [np.empty((0, 3), np.int64)], [np.empty(0)]
        while len(starts):
            chance = run * leaving[ends]
            found.append(np.column_stack([starts, ends, kinds])[chance >= least])
            chances.append(chance[chance >= least])
            at, run = ends.clip(max=len(entering) - 1), run * goes_on[ends]
            alive = run * onward[kinds, at] >= least
            run = (run * classes[kinds, at])[alive]
            starts, ends, kinds = starts[alive], ends[alive] + 1, kinds[alive]
        return np.concatenate(found), np.concatenate(chances)

    def _in_order(self, packed: Floats) -> Floats:
        return packed.take(self._place, axis=-1)

    def _forward(self) -> tuple[Floats, Floats]:
        """The chances of the class before each token, given the tokens so far; and the norms."""
        before, norms = np.empty_like(self._classes), np.empty_like(self._classes[0])
        state = np.zeros_like(before[..., : len(self.offsets) - 1])
        state[0] = 1
        for start, end in self._steps:
            before[..., start:end] = state = state[..., : end - start]
            state = _moved(state, self._edges[..., start:end]) * self._classes[..., start:end]
            norms[..., start:end] = total = state.sum(axis=0)
            state /= total
        return before, norms

    def _backward(self, norms: Floats) -> Floats:
        """The weight of each class at a token, with all that may follow it."""
        onward = self._classes / norms
        for (last, _), (start, end) in reversed(list(pairwise(self._steps))):
            opens, closes, touches, continues = self._edges[..., start:end]
            back = np.array([closes, opens, touches, continues])
            onward[..., last : last + end - start] *= _moved(onward[..., start:end], back)
        return onward


def _moved(state: Floats, edges: Floats) -> Floats:
    """Weights of classes, carried over one edge."""
    outside, inside = state[0], state[1:].sum(axis=0)
    moved = state * edges[CONTINUES] + (outside * edges[OPENS] + inside * edges[TOUCHES])
    moved[0] = outside + inside * edges[CLOSES]
    return moved
