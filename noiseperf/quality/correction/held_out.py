"""What models really score, from a review and with no clean test file.

Each fold of the corpus is labelled by a model that learned from the other folds, and those were
repaired without that fold's reviews. So no model is scored on a review that it learned from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noiseperf.corpus.arrays import Flags, Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.labels import Labels
from noiseperf.models.hub import digest
from noiseperf.models.methods.names import PLAIN, MethodName, choose_method
from noiseperf.models.recipes import OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.quality.correction.model import FOLDS, CorrectionModel
from noiseperf.quality.crossfit.folds import stopped_epochs
from noiseperf.quality.evaluation.scores import TrueScores, true_scores
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.intervals import IntervalEstimate
from noiseperf.store.cache import Arrays, cached_arrays

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

PASSAGES = 100  # runs of sentences, so that most documents stay in one fold


class Fitting(NamedTuple):
    labels: Labels
    texts: Sequence[Labels]  # which its model is to label
    seed: int
    epochs: int | None = None  # by default, the recipe's
    method: str | MethodName = PLAIN


def train_and_label(runner: Runner, trainings: Sequence[Fitting]) -> list[list[Labels]]:
    """What each training's model makes of its texts. A later run repeats none of them."""
    key = None if isinstance(runner.recipe, OwnRecipe) else runner.identity
    return runner.map([partial(_label, each, key) for each in trainings])


def _label(training: Fitting, key: str | None, learner: "Learner") -> list[Labels]:
    labels, texts, seed, epochs, method = training
    trial = Trial(None, 0, seed, choose_method(method) if isinstance(method, str) else method)
    learner = learner.with_epochs(
        max(epochs or learner.recipe.epochs, trial.method.kind.min_epochs)
    )

    def train() -> Arrays:
        model = learner.train(labels, seed=seed, method=trial.method_for(learner, labels))
        return {str(at): model.label(text).spans() for at, text in enumerate(texts)}

    if key is None or trial.method.kind.code:  # a user's code may read files that have changed
        spans = train()
    else:
        inputs = [key, trial.identity, epochs, *(each.content() for each in (labels, *texts))]
        spans = cached_arrays("labelled", digest(inputs), train)
    return [text.with_spans(spans[str(at)]) for at, text in enumerate(texts)]


def epochs_for(labels: Labels, runner: Runner) -> int:
    """As many as the model would get if these were the whole corpus."""
    alone = Corpus("reviewed", labels, generated=runner.corpus.generated)
    return replace(runner.backbone, corpus=alone).recipe.epochs


@dataclass(frozen=True, eq=False)
class Variant:
    """One way to train: the model of fold k learns from `labels[k]`, at the rows `used[k]`."""

    labels: Sequence[Labels]
    used: Flags  # (folds, rows)
    method: str | MethodName = PLAIN
    epochs: int | None = None  # by default, as `stopped_epochs` gives them

    def training_set(self, fold: int) -> Labels:
        return self.labels[fold].select(np.flatnonzero(self.used[fold]))

    def can_train(self, fewest: int = 1) -> bool:
        """Whether every fold's model has so many items, and more than one class."""
        parts = map(self.training_set, range(FOLDS))
        return all(len(part) >= fewest and np.ptp(part.classes) for part in parts)


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The runner's training split is the corpus that `correction` repairs.

    `sample` is the one that it learned from, and stands for the `covered` rows: by default, all.
    """

    runner: Runner
    correction: CorrectionModel
    sample: Sample
    seed: int = 0
    covered: Flags | None = None

    @cached_property
    def folds(self) -> Indices:
        given = self.runner.corpus.train
        passages = PASSAGES * given.tagging  # texts may be sorted by class
        return cut_folds(given.items.groups, FOLDS, self.seed, passages=passages)

    @cached_property
    def as_given(self) -> Variant:
        return Variant([self.runner.corpus.train] * FOLDS, self.folds != np.arange(FOLDS)[:, None])

    @cached_property
    def repaired(self) -> Variant:
        correction = replace(self.correction, folds=self.folds[self.correction.rows])
        return replace(self.as_given, labels=[correction.repaired_without(k) for k in range(FOLDS)])

    @cached_property
    def reviewed_only(self) -> Variant:
        reviewed = np.isin(np.arange(len(self.folds)), self.sample.rows)
        epochs = epochs_for(self.correction.true, self.runner)
        return Variant(self.repaired.labels, self.as_given.used & reviewed, epochs=epochs)

    @cached_property
    def held_out_repair(self) -> Labels:
        """Each fold's labels as the reviews of the other folds repair them."""
        pairs = enumerate(self.repaired.labels)
        return self._joined([labels.select(self._rows(fold)) for fold, labels in pairs])

    @property
    def is_possible(self) -> bool:
        """Not for a corpus of hardly any distinct items."""
        return self.folds.max() + 1 == FOLDS and self.as_given.can_train()

    def predict(self, variants: Mapping[str, Variant]) -> dict[str, list[Labels]]:
        """Each variant's labels of the corpus, out of fold; then its models' of any test file."""
        trainings, test = [], [self.runner.corpus.test] if self.runner.corpus.test else []
        unset = [each.training_set(0) for each in variants.values() if not each.epochs]
        stopped = iter(stopped_epochs(self.runner, unset, self.seed))
        for each in variants.values():
            epochs = each.epochs or next(stopped)
            for fold in range(FOLDS):
                texts = [each.labels[fold].select(self._rows(fold)), *test]
                labels = each.training_set(fold)
                trainings.append(Fitting(labels, texts, self.seed + fold, epochs, each.method))
        results = iter(train_and_label(self.runner, trainings))
        found = {name: zip(*islice(results, FOLDS), strict=True) for name in variants}
        return {name: [self._joined(own), *chain(*rest)] for name, (own, *rest) in found.items()}

    def scores(self, predicted: Mapping[str, Labels], confidence: float) -> TrueScores:
        """The held-out repair goes with them, since it hints at the truth."""
        systems = {**predicted, "held-out repair": self.held_out_repair}
        given, sample = self.runner.corpus.train, self.sample
        if self.covered is not None and not self.covered.all():
            rows = np.flatnonzero(self.covered)
            given, systems = given.select(rows), {k: v.select(rows) for k, v in systems.items()}
            sample = Sample(np.searchsorted(rows, sample.rows), sample.weights)
        return true_scores(given, systems, sample, self.correction.true, confidence)

    def before_and_after(
        self, before: Labels, after: Labels, confidence: float
    ) -> "ScoresAfterRepair":
        scores = self.scores({"before": before, "after": after}, confidence)
        gain = scores.difference("after", "before").interval(confidence)
        return ScoresAfterRepair(scores.score("before"), scores.score("after"), gain)

    def _rows(self, fold: int) -> Indices:
        return np.flatnonzero(self.folds == fold)

    def _joined(self, parts: Sequence[Labels]) -> Labels:
        labels = self.runner.corpus.train
        for fold, part in enumerate(parts):
            labels = labels.put(self._rows(fold), part)
        return labels


@dataclass(frozen=True)
class ScoresAfterRepair:
    """True scores on 0-100, of the model trained on the given labels and on the repaired ones.

    They are those of four fifths of the corpus and of its reviews, so they tend to be a little low.
    """

    before: IntervalEstimate
    after: IntervalEstimate
    gain: IntervalEstimate


def scores_after_repair(
    runner: Runner,
    correction: CorrectionModel,
    sample: Sample,
    *,
    seed: int = 0,
    confidence: float = 0.9,
    covered: Flags | None = None,
) -> ScoresAfterRepair | None:
    """It trains the model up to ten times. None where the corpus is too small to hold items out."""
    folds = CrossValidation(runner, correction, sample, seed, covered)
    if not folds.is_possible:
        return None
    found = folds.predict({"before": folds.as_given, "after": folds.repaired})
    return folds.before_and_after(found["before"][0], found["after"][0], confidence)
