"""Predictions for every unit of a corpus from models that never saw its label.

A model that has seen a name's other mentions repeats whatever they were called, right or wrong.
So a tagged corpus is cut twice: by passages, and by words, with all mentions of a word held out
together. The second model must judge a name by its vector, shape and context alone.
Copies of a text always share a fold, or the model would repeat their labels as well.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.labels import ClassLabels, Labels, SpanLabels
from noiseperf.corpus.metrics import count
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.errors import InputError
from noiseperf.models.backbone import embed_texts
from noiseperf.models.recipes import choose_recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.workers import Task
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.quality.crossfit.alone import estimate_alone
from noiseperf.quality.crossfit.disagreement import Disagreement
from noiseperf.quality.crossfit.issues import LabelIssues, find_issues
from noiseperf.quality.crossfit.meanings import evened, judge_by_meaning

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

FOLDS = 3
LINEAR_FOLDS = 5
PASSAGES = 12  # runs of sentences, so that most documents stay in one fold
STEM = 5  # letters: the inflected forms of a name share a fold


@dataclass(frozen=True, eq=False)
class OutOfFold:
    given: Labels
    probabilities: NDArray[np.floating]  # (units, classes), from folds of passages or texts
    boundaries: Flags | None = None
    name_blind: NDArray[np.floating] | None = None  # the same, from folds of words
    of_truth: NDArray[np.floating] | None = None  # for suspects, where more is known of the truth
    groups: Indices | None = None  # `copy_groups(given)`, if they are at hand

    @cached_property
    def predicted(self) -> Labels:
        return Probabilities(self.given, self.probabilities, self.boundaries).likeliest

    @property
    def pooled(self) -> NDArray[np.floating]:
        blind = self.name_blind
        return self.probabilities if blind is None else (self.probabilities + blind) / 2

    @cached_property
    def issues(self) -> LabelIssues:
        if self.of_truth is None:
            return self._of_the_labels
        return find_issues(self.given, self.of_truth, self.boundaries)

    @cached_property
    def _of_the_labels(self) -> LabelIssues:
        return find_issues(self.given, self.pooled, self.boundaries)

    @cached_property
    def disagreement(self) -> Disagreement:
        agreement = count(self.given, self.predicted).f1 / 100
        groups = self.given.items.groups if self.groups is None else self.groups
        blind = None
        if self.name_blind is not None:
            blind = count(self.given, Probabilities(self.given, self.name_blind).likeliest).f1 / 100
        return Disagreement(self._of_the_labels, agreement, groups, blind)


def cross_validate(runner: Runner, split: Labels, seed: int) -> OutOfFold:
    """`split` holds text of the runner's corpus, with any labels."""
    if not (isinstance(split, ClassLabels) and reads_meanings(runner)):
        return train_folds(runner, split, seed)
    groups = _groups(split)
    vectors = embed_texts(split.texts, device=runner.device, progress=runner.progress)
    folds = cut_folds(groups, LINEAR_FOLDS, seed)
    found = judge_by_meaning(vectors, split.classes, len(split.labels), folds, groups)
    return OutOfFold(split, found, of_truth=evened(found, split.classes), groups=groups)


def reads_meanings(runner: Runner) -> bool:
    """Sentence embeddings stand in for the default model, but for no other that is asked for."""
    corpus = runner.corpus
    real_texts = corpus.task == "classification" and not corpus.generated
    return real_texts and runner.recipe == choose_recipe(corpus)


def train_folds(runner: Runner, split: Labels, seed: int) -> OutOfFold:
    """With the runner's own recipe."""
    groups = _groups(split)
    if not isinstance(split, SpanLabels):
        folds = cut_folds(groups, FOLDS, seed)
        results = runner.map(_tasks(split, folds, False, seed))
        return OutOfFold(split, _gather(folds, results)[0], groups=groups)
    passages = cut_folds(groups, FOLDS, passages=PASSAGES)[split.items.unit_rows]
    tasks = _tasks(split, passages, False, seed)
    stems = (f"{seed} {word.lower()[:STEM]}".encode(errors="replace") for word in split.tokens)
    words = np.array([zlib.crc32(stem) % FOLDS for stem in stems])
    if not runner.recipe.judges_unseen_names or len(np.unique(words)) < FOLDS:
        return OutOfFold(split, *_gather(passages, runner.map(tasks)), groups=groups)
    results = runner.map(tasks + _tasks(split, words, True, seed + FOLDS))
    blind = _gather(words, results[FOLDS:])[0]
    return OutOfFold(split, *_gather(passages, results[:FOLDS]), blind, groups=groups)


def estimate_transitions(
    runner: Runner, split: Labels, seed: int = 0
) -> tuple[float, TransitionMatrix]:
    """What `auto` stands for: the best guess at the share of wrong units, and their matrix."""
    estimate = estimate_alone(train_folds(runner, split, seed).disagreement, confidence=0.9)
    return estimate.unit_noise / 100, TransitionMatrix(split.labels, row_shares(estimate.joint))


def _groups(split: Labels) -> Indices:
    groups = split.items.groups
    if groups.max() + 1 < FOLDS:
        raise InputError(
            f"the {len(split):,} sentences or texts are copies of only {groups.max() + 1}, too few "
            "to learn from; check that --text-column names the column with the text"
        )
    return groups


def _tasks(split: Labels, folds: Indices, by_word: bool, seed: int) -> list[Task]:
    return [partial(_predict, split, folds == fold, by_word, seed + fold) for fold in range(FOLDS)]


def _predict(
    split: Labels, hidden: Flags, by_word: bool, seed: int, learner: "Learner"
) -> tuple[NDArray, Flags]:
    from noiseperf.models.loop import HeldOut

    if by_word:
        prediction = learner.train(split, seed=seed, method=HeldOut(hidden)).predict(split)
        return prediction.values[hidden], prediction.boundaries[hidden]
    seen, unseen = (np.unique(split.rows_of(np.flatnonzero(units))) for units in (~hidden, hidden))
    prediction = learner.train(split.select(seen), seed=seed).predict(split.select(unseen))
    return prediction.values, prediction.boundaries


def _gather(folds: Indices, results: list[tuple[NDArray, Flags]]) -> tuple[NDArray, Flags]:
    """The folds' results, back in the order of the corpus."""
    order = np.argsort(np.argsort(folds, kind="stable"))
    probabilities, boundaries = (np.concatenate(part)[order] for part in zip(*results, strict=True))
    return probabilities, boundaries
