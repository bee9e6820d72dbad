"""Cross-validation by a review: whether the repaired corpus is worth training on, and the scores.

Neither a fold's model nor its repair has seen the reviews that judge it.
"""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

from noiseperf.corpus.labels import Labels
from noiseperf.errors import warn
from noiseperf.models.own.code import OwnCodeError
from noiseperf.models.trials.runner import Runner
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.quality.correction.held_out import CrossValidation, ScoresAfterRepair, Variant
from noiseperf.quality.opening import MIN_ITEMS
from noiseperf.sampling.intervals import IntervalEstimate
from noiseperf.training.choosing import Tried, reviewed_rows
from noiseperf.training.run import TrainingRun

logger = logging.getLogger(__name__)

GIVEN, REPAIRED, ALONE = "the given labels", "the repaired corpus", "the reviewed items alone"


@dataclass(frozen=True, eq=False)
class ByReview:
    audited: AuditedCorpus
    folds: CrossValidation
    predicted: dict[str, Labels]  # out of fold, by what the models learned from

    @cached_property
    def tried(self) -> list[Tried]:
        """The chosen first. Empty if the reviews are too few to train on.

        A corpus is not thrown away for a lead within its standard error.
        """
        if ALONE not in self.predicted:
            return []
        both = {name: self.predicted[name] for name in (REPAIRED, ALONE)}
        scores = self.folds.scores(both, self.audited.confidence)
        found = [Tried(name, "cross-validated", scores.score(name).value) for name in both]
        lead = scores.difference(ALONE, REPAIRED)
        return found[::-1] if lead.value > lead.error else found

    @property
    def alone(self) -> bool:
        """Whether the rest of the corpus does a model more harm than good."""
        return bool(self.tried) and self.tried[0].name == ALONE

    def on_reviews(self, run: TrainingRun) -> TrainingRun:
        """The same model on the reviewed items alone, as it was tried."""
        learner = run.learner.with_epochs(
            max(self.folds.reviewed_only.epochs or 0, run.method.kind.min_epochs)
        )
        given = run.given.select(reviewed_rows(self.audited)[0])
        return replace(run, learner=learner, given=given, may_stop=False)

    def scores(self) -> ScoresAfterRepair:
        """As `repair` measures them, but with the run's method. They allow for unsure reviews."""
        labels = self.predicted[GIVEN], self.predicted[ALONE if self.alone else REPAIRED]
        found = self.folds.before_and_after(*labels, self.audited.confidence)
        widened = self.audited.reviews.widened
        before, after = (
            IntervalEstimate(each.value, *widened(each.low, each.high), each.status)
            for each in (found.before, found.after)
        )
        return ScoresAfterRepair(before, after, found.gain)


def cross_validate(audited: AuditedCorpus, run: TrainingRun, to_score: bool) -> ByReview | None:
    """None where there is nothing to tell. A fine-tuned encoder takes too long just to choose."""
    reviews = audited.reviews
    if reviews.unconfirmed or (run.recipe.is_encoder and not to_score):
        return None
    model = audited.options.model or run.recipe.model
    with Runner(audited.corpus.pooled, None, audited.options, model=model) as runner:
        folds = CrossValidation(
            runner, audited.correction, reviews.sample, run.seed, reviews.covered
        )
        if not folds.is_possible:
            return None
        method = replace(run.method, settings=run.told | run.method.settings)

        def predict(variants: dict[str, Variant]) -> dict[str, Labels]:
            found = folds.predict({name: replace(x, method=method) for name, x in variants.items()})
            return {name: each[0] for name, each in found.items()}

        logger.info("Training on folds, to judge the model by the reviews")
        predicted = {}
        if len(reviewed_rows(audited)[0]) >= MIN_ITEMS and folds.reviewed_only.can_train(MIN_ITEMS):
            try:
                predicted = predict({ALONE: folds.reviewed_only})
            except OwnCodeError as error:  # a user's model may need more items
                warn(f"{ALONE} were not tried, as {error}")
        if not (predicted or to_score):
            return None
        given = {GIVEN: folds.as_given} if to_score else {}
        return ByReview(audited, folds, predicted | predict(given | {REPAIRED: folds.repaired}))
