"""Predictions for every unit of a corpus from models that never saw its label.

A model that has seen a name's other mentions repeats whatever they were called, right or wrong.
So a tagged corpus is cut twice: by passages, and by words, with all mentions of a word held out
together. The second model must judge a name by its vector, shape and context alone.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.decoding import likeliest
from noiseperf.corpus.scoring import count
from noiseperf.corpus.splits import Flags, Indices, Split, TaggedSplit, rows_of
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.opinion.disagreement import Disagreement, find_disagreement
from noiseperf.opinion.opinion import Opinion, form_opinion
from noiseperf.trials.runner import Runner
from noiseperf.trials.workers import Task

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

FOLDS = 3
PASSAGES = 12  # runs of sentences, so that most documents stay in one fold
STEM = 5  # letters: the inflected forms of a name share a fold


@dataclass(frozen=True, eq=False)
class OutOfFold:
    given: Split
    probabilities: NDArray[np.floating]  # (units, classes), from folds of passages or texts
    boundaries: Flags | None = None
    name_blind: NDArray[np.floating] | None = None  # the same, from folds of words

    @cached_property
    def predicted(self) -> Split:
        return likeliest(self.given, self.probabilities, self.boundaries)

    @property
    def pooled(self) -> NDArray[np.floating]:
        blind = self.name_blind
        return self.probabilities if blind is None else (self.probabilities + blind) / 2

    @cached_property
    def opinion(self) -> Opinion:
        return form_opinion(self.given, self.pooled, self.boundaries)

    @cached_property
    def disagreement(self) -> Disagreement:
        return find_disagreement(self.opinion, count(self.given, self.predicted).f1 / 100)


def cross_validate(runner: Runner, split: Split, seed: int) -> OutOfFold:
    """`split` holds text of the runner's corpus, with any labels."""
    if not isinstance(split, TaggedSplit):
        folds = np.random.default_rng(seed).permutation(len(split)) % FOLDS
        return OutOfFold(split, _gather(folds, runner.map(_tasks(split, folds, False, seed)))[0])
    passages = split.sentence_of_token * min(PASSAGES, len(split)) // len(split) % FOLDS
    tasks = _tasks(split, passages, False, seed)
    stems = (f"{seed} {word.lower()[:STEM]}".encode(errors="replace") for word in split.tokens)
    words = np.array([zlib.crc32(stem) % FOLDS for stem in stems])
    if not runner.recipe.judges_unseen_names or len(np.unique(words)) < FOLDS:
        return OutOfFold(split, *_gather(passages, runner.map(tasks)))
    results = runner.map(tasks + _tasks(split, words, True, seed + FOLDS))
    return OutOfFold(split, *_gather(passages, results[:FOLDS]), _gather(words, results[FOLDS:])[0])


def estimate_transitions(
    runner: Runner, split: Split, seed: int = 0
) -> tuple[float, TransitionMatrix]:
    """What `auto` stands for: the share of wrong tokens (or texts), and their matrix."""
    estimate = cross_validate(runner, split, seed).disagreement.estimate(confidence=0.9)
    return estimate.unit_noise / 100, TransitionMatrix(split.labels, row_shares(estimate.joint))


def _tasks(split: Split, folds: Indices, by_word: bool, seed: int) -> list[Task]:
    return [partial(_predict, split, folds == fold, by_word, seed + fold) for fold in range(FOLDS)]


def _predict(
    split: Split, hidden: Flags, by_word: bool, seed: int, learner: "Learner"
) -> tuple[NDArray, Flags]:
    from noiseperf.models.held_out import HeldOut

    if by_word:
        prediction = learner.train(split, seed=seed, method=HeldOut(hidden)).predict(split)
        return prediction.probabilities[hidden], prediction.boundaries[hidden]
    seen, unseen = (np.unique(rows_of(split, np.flatnonzero(units))) for units in (~hidden, hidden))
    prediction = learner.train(split.select(seen), seed=seed).predict(split.select(unseen))
    return prediction.probabilities, prediction.boundaries


def _gather(folds: Indices, results: list[tuple[NDArray, Flags]]) -> tuple[NDArray, Flags]:
    """The folds' results, back in the order of the corpus."""
    order = np.argsort(np.argsort(folds, kind="stable"))
    probabilities, boundaries = (np.concatenate(part)[order] for part in zip(*results, strict=True))
    return probabilities, boundaries
