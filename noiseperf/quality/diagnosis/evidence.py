"""Weighing what there is to go on: an audit before a clean test file, before the corpus alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.quality.audit.estimate import covered_frame, reviewed_noise
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.correction.features import further_labellings
from noiseperf.quality.crossfit.alone import (
    SHIPPED,
    Calibration,
    dependence,
    estimate_alone,
    visible,
    with_votes,
)
from noiseperf.quality.crossfit.disagreement import Breakdown, Disagreement
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.quality.diagnosis import costs
from noiseperf.quality.diagnosis.breakdown import audited_breakdown
from noiseperf.quality.diagnosis.clean_test import CleanTest
from noiseperf.quality.diagnosis.costs import COST_CURVE, CostCurve
from noiseperf.quality.diagnosis.remedies import Outlook
from noiseperf.quality.evaluation.scores import true_scores
from noiseperf.sampling.intervals import IntervalEstimate

LEAST_F1 = 10  # a model that scores less has nothing to lose, which says nothing of the noise


@dataclass(frozen=True, eq=False)
class Evidence:
    corpus: Corpus
    folds: OutOfFold
    test: CleanTest | None = None
    reviews: Reviews | None = None  # only those from which something may be concluded
    outlook: Outlook | None = None  # from an audit, where the model may be trained
    known_clean_f1: float | None = None
    confidence: float = 0.9
    # What is fitted on real label sets; a benchmark leaves each set out of it.
    curve: CostCurve = COST_CURVE
    calibration: Calibration = SHIPPED

    @property
    def given(self) -> Labels:
        return self.folds.given

    @property
    def tagging(self) -> bool:
        return self.given.task == "tagging"

    @property
    def seen(self) -> Disagreement:
        return self.folds.disagreement

    @property
    def reviewed(self) -> int:
        return len(self.reviews.true) if self.reviews else 0

    @cached_property
    def issues(self) -> LabelIssues:
        """Before any review."""
        return self.folds.issues_with(further_labellings(self.corpus))

    @cached_property
    def noise(self) -> IntervalEstimate:
        if self.reviews:
            return reviewed_noise(self.reviews, self.issues, self.confidence)
        seen, tested = self.seen, self.from_test
        alone = estimate_alone(seen, self.confidence, self.calibration)
        if self.corpus.votes is not None:
            alone = with_votes(alone, self.corpus.votes)
        if tested is None:
            return alone
        if seen.unlearnable and tested.low:
            return IntervalEstimate(tested.value, tested.low, 100.0, "lower_bound")
        # Each misses what the other sees: a score hardly falls under independent errors, and
        # cross-validation is blind to consistent ones. So the larger stands.
        told = alone.value * (alone.status != "cannot_tell")
        shows = 100 * visible(seen) if self.tagging else told
        if seen.unlearnable or shows > tested.high or not (self.tagging or tested.low):
            return alone
        noise = max(tested.value, shows)
        low = min(noise, max(tested.low, alone.low))
        if not self.tagging:
            return IntervalEstimate(noise, low, 100.0, "lower_bound")
        at_random = alone.status == "ok" and not dependence(seen)
        return IntervalEstimate(noise, low, max(tested.high, alone.high * at_random))

    @property
    def cannot_tell(self) -> bool:
        return self.noise.status == "cannot_tell"

    @cached_property
    def breakdown(self) -> Breakdown:
        """Without an audit it is a guess: the errors that show, scaled to the noise."""
        if self.reviews:
            frame, sample = covered_frame(self.reviews, self.issues)
            return audited_breakdown(frame, sample, self.reviews.true, self.confidence)
        return self.seen.scaled_to(self.noise.value / 100)

    @property
    def knows_kinds(self) -> bool:
        """Not where only the clean test file shows the noise."""
        if self.cannot_tell or (self.seen.unlearnable and not self.reviews):
            return False
        return bool(self.breakdown.errors.any() or not self.noise.value)

    @cached_property
    def from_test(self) -> IntervalEstimate | None:
        """The noise, by the clean test file."""
        if self.test and not self.tagging:
            return self.test.label_noise(len(self.given.labels), self.confidence)
        if self.test and self.seen.unlearnable:  # a wrong span is no lucky hit
            return self.test.label_noise(np.inf, self.confidence)
        if self.test and self._tested_clean_f1:
            curve = self.curve.for_errors(self.seen.errors)
            return curve.noise(self.test.f1, self._tested_clean_f1, self.confidence)
        return None

    @cached_property
    def lost(self) -> IntervalEstimate | None:
        """Points of F1 or accuracy. None where it cannot be told: for texts that takes an audit or
        a clean test file, as no curve stands for their real noise.
        """
        if self.cannot_tell:
            return None
        if outlook := self.outlook:
            clean_f1 = self.known_clean_f1 or outlook.trained.score + outlook.lost.value
            return outlook.lost if clean_f1 >= LEAST_F1 else None
        if self.test and self._tested_clean_f1:
            return self.test.lost(self._tested_clean_f1)
        if self._curve is None or (self.seen.unlearnable and not self.known_clean_f1):
            return None
        noise, clean_f1 = self._learned_noise(self._curve)
        clean_f1 = self.known_clean_f1 or min(100.0, clean_f1)
        return self._curve.lost(noise, clean_f1, self.confidence) if clean_f1 >= LEAST_F1 else None

    @property
    def clean_f1(self) -> float | None:
        """What the model would score with clean labels. It takes a clean test file to tell."""
        if self.lost is None:
            return None
        return self.known_clean_f1 or (self.test.f1 + self.lost.value if self.test else None)

    @cached_property
    def gains(self) -> dict[int, float] | None:
        """By the percent of items that are corrected, the most suspect first."""
        if self.lost is None:
            return None
        return costs.gains(self.lost.value, self.noise.value, self.issues, self._curve)

    @cached_property
    def _curve(self) -> CostCurve | None:
        return self.curve.for_errors(self.breakdown.errors) if self.tagging else None

    @cached_property
    def _tested_clean_f1(self) -> IntervalEstimate | None:
        return self.test.clean_f1(self.known_clean_f1, self.confidence) if self.test else None

    def _learned_noise(self, curve: CostCurve) -> tuple[IntervalEstimate, float]:
        """The noise that the model is taken to learn, and the clean-trained F1 that follows."""
        noise, agreement = self.noise, 100 * self.seen.agreement
        if self.test:
            return noise, self.test.f1 / curve.kept_at(noise.value)
        if not self.reviews:
            # The model agrees with consistent errors, so only the others lower its score.
            scattered = visible(self.seen) * (1 - max(0.0, self.seen.consistency))
            return noise, agreement / (1 - scattered)
        frame, sample = covered_frame(self.reviews, self.issues)
        systems = {"model": self.folds.likeliest.select(np.flatnonzero(self.reviews.covered))}
        score = true_scores(frame.given, systems, sample, self.reviews.true).score("model").value
        # Where it agrees less with the labels than with the truth, it saw through so much noise.
        right = (100 - np.array([noise.value, noise.low])) * max(1, score / max(agreement, 1))
        value, low = (100 - right).clip(0).tolist()
        return IntervalEstimate(value, low, noise.high), score / curve.kept_at(value)
