"""Predictions for every unit of a corpus from models that never saw its label.

A model that has seen a name's other mentions repeats whatever they were called, right or wrong.
So a tagged corpus is cut twice: by passages, and by words, with all mentions of a word held out
together. The second model must judge a name by its vector, shape and context alone.
Copies of a text always share a fold, or the model would repeat their labels as well.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.metrics import count
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.errors import InputError
from noiseperf.models.backbone import Backbone
from noiseperf.models.hub import digest
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.workers import Task
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.options import Options
from noiseperf.quality.crossfit.alone import estimate_alone
from noiseperf.quality.crossfit.disagreement import Disagreement
from noiseperf.quality.crossfit.embedded import balanced, classify_out_of_fold
from noiseperf.quality.crossfit.issues import LabelIssues, find_issues
from noiseperf.store.cache import Arrays

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

FOLDS = 3
LINEAR_FOLDS = 5
PASSAGES = 12  # runs of sentences, so that most documents stay in one fold
FEW_EPOCHS = 5  # in so few a model memorises little, so held-out items need not stop it
STEM = 5  # letters: the inflected forms of a name share a fold
VERSION = 2  # of the cached folds: raise it when they change
ALL_WRONG = 0.01  # the least chance that a class keeps, however the annotators voted
PRIOR_UNITS = 5  # of each class, on which a further labelling is presumed to answer at random


@dataclass(frozen=True, eq=False)
class OutOfFold(Probabilities):
    """`values` come from folds of passages or texts."""

    name_blind: NDArray[np.floating] | None = None  # the same, from folds of words
    of_truth: NDArray[np.floating] | None = None  # for suspects, where more is known of the truth
    groups: Indices | None = None  # of copies, if they are at hand

    @property
    def pooled(self) -> NDArray[np.floating]:
        return self.values if self.name_blind is None else (self.values + self.name_blind) / 2

    @cached_property
    def issues(self) -> LabelIssues:
        if self.of_truth is None:
            return self._of_the_labels
        return find_issues(self.given, self.of_truth, self.boundaries)

    def issues_with(
        self, labellings: Sequence[Labels], votes: Probabilities | None = None
    ) -> LabelIssues:
        """In the light of further labellings of the items, and of annotators' merged votes."""
        if not (labellings or votes):
            return self.issues
        model = self.pooled if self.of_truth is None else self.of_truth
        joint = model if votes is None else np.sqrt(model * votes.values.clip(ALL_WRONG))
        for each in labellings:
            joint = joint * _likelihoods(each, model)
        return find_issues(self.given, joint / joint.sum(axis=1, keepdims=True), self.boundaries)

    @cached_property
    def disagreement(self) -> Disagreement:
        agreement = count(self.given, self.likeliest).f1 / 100
        groups = self.given.items.groups if self.groups is None else self.groups
        blind = None
        if self.name_blind is not None:
            blind = count(self.given, Probabilities(self.given, self.name_blind).likeliest).f1 / 100
        return Disagreement(self._of_the_labels, agreement, groups, blind)

    @cached_property
    def _of_the_labels(self) -> LabelIssues:
        return find_issues(self.given, self.pooled, self.boundaries)


def _likelihoods(other: Labels, model: NDArray[np.floating]) -> Floats:
    """(units, classes): the chance of the labelling's answer, were each class the true one.

    Its confusions are counted against the model, as in one step of Dawid and Skene (1979). So a
    labelling that answers at random says nothing.
    """
    known = other.known[other.items.unit_rows]
    counts = np.zeros((model.shape[1],) * 2)  # (answer, class)
    np.add.at(counts, other.classes[known], model[known])
    counts += PRIOR_UNITS * counts.sum(axis=1, keepdims=True) / counts.sum()
    return np.where(known[:, None], (counts / counts.sum(axis=0))[other.classes], 1)


def cached_folds(corpus: Corpus, options: Options, seed: int) -> OutOfFold:
    """Of the given labels. Later commands on the same corpus train nothing for them."""
    backbone = Backbone(replace(corpus.pooled, test=None), options)
    with Runner(backbone.corpus, None, backbone.quick) as runner:

        def train() -> Arrays:
            by_features = backbone.judges_by_features
            folds = (
                _by_features(backbone, seed) if by_features else train_folds(runner, given, seed)
            )
            values = {each.name: getattr(folds, each.name) for each in fields(folds)}
            return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

        given, key = corpus.given, digest([backbone.recipe.identity(), seed, VERSION])
        arrays: dict[str, Any] = runner.cached("folds", key, train)
    return OutOfFold(given, **arrays)


def _by_features(backbone: Backbone, seed: int) -> OutOfFold:
    given = backbone.corpus.train
    groups, vectors = _groups(given), backbone.features(given.items)
    assert vectors is not None
    found = classify_out_of_fold(vectors, given, cut_folds(groups, LINEAR_FOLDS, seed), groups)
    return OutOfFold(given, found, of_truth=balanced(found, given.classes), groups=groups)


def train_folds(runner: Runner, split: Labels, seed: int) -> OutOfFold:
    """With the runner's own recipe. `split` holds text of its corpus, with any labels."""
    groups, (epochs,) = _groups(split), stopped_epochs(runner, [split], seed)
    if not isinstance(split, SpanLabels):
        folds = cut_folds(groups, FOLDS, seed)
        results = runner.map(_tasks(split, folds, False, seed, epochs))
        return OutOfFold(split, _gather(folds, results)[0], groups=groups)
    passages = cut_folds(groups, FOLDS, passages=PASSAGES)[split.items.unit_rows]
    tasks = _tasks(split, passages, False, seed, epochs)
    stems = (f"{seed} {word.lower()[:STEM]}".encode(errors="replace") for word in split.tokens)
    words = np.array([zlib.crc32(stem) % FOLDS for stem in stems])
    if not runner.recipe.judges_unseen_names or len(np.unique(words)) < FOLDS:
        return OutOfFold(split, *_gather(passages, runner.map(tasks)), groups=groups)
    results = runner.map(tasks + _tasks(split, words, True, seed + FOLDS, epochs))
    blind = _gather(words, results[FOLDS:])[0]
    return OutOfFold(split, *_gather(passages, results[:FOLDS]), blind, groups=groups)


def stopped_epochs(runner: Runner, splits: Sequence[Labels], seed: int) -> list[int]:
    """For a training on each: the recipe's, or as many as held-out items choose of a long one."""
    if runner.recipe.epochs <= FEW_EPOCHS or not runner.backbone.may_memorise:
        return [runner.recipe.epochs] * len(splits)
    return runner.map([partial(_chosen_epochs, each, seed) for each in splits])


def _chosen_epochs(split: Labels, seed: int, learner: "Learner") -> int:
    from noiseperf.models.stopping import chosen_epochs

    return chosen_epochs(learner, split, seed=seed)


def estimate_transitions(
    runner: Runner, split: Labels, seed: int = 0
) -> tuple[float, TransitionMatrix]:
    """What `auto` stands for: the best guess at the share of wrong units, and their matrix."""
    seen = train_folds(runner, split, seed).disagreement
    found = seen.scaled_to(estimate_alone(seen, confidence=0.9).value / 100)
    return found.unit_noise / 100, TransitionMatrix(split.labels, row_shares(found.joint))


def _groups(split: Labels) -> Indices:
    groups = split.items.groups
    if groups.max() + 1 < FOLDS:
        raise InputError(
            f"the {len(split):,} sentences or texts are copies of only {groups.max() + 1}, too few "
            "to learn from; check that --text-column names the column with the text"
        )
    return groups


def _tasks(split: Labels, folds: Indices, by_word: bool, seed: int, epochs: int) -> list[Task]:
    return [
        partial(_predict, split, folds == fold, by_word, seed + fold, epochs)
        for fold in range(FOLDS)
    ]


def _predict(
    split: Labels, hidden: Flags, by_word: bool, seed: int, epochs: int, learner: "Learner"
) -> tuple[NDArray, Flags]:
    from noiseperf.models.loop import HeldOut

    learner = learner.with_epochs(epochs)
    if by_word:
        found = learner.train(split, seed=seed, method=HeldOut(hidden)).predict(split)
    else:
        rows = split.by_row(np.flatnonzero(hidden)) > 0
        seen, unseen = (split.select(np.flatnonzero(each)) for each in (~rows, rows))
        found, hidden = learner.train(seen, seed=seed).predict(unseen), hidden[hidden]
    assert found.boundaries is not None
    return found.values[hidden], found.boundaries[hidden]


def _gather(folds: Indices, results: list[tuple[NDArray, Flags]]) -> tuple[NDArray, Flags]:
    """The folds' results, back in the order of the corpus."""
    order = np.argsort(np.argsort(folds, kind="stable"))
    probabilities, boundaries = (np.concatenate(part)[order] for part in zip(*results, strict=True))
    return probabilities, boundaries
