"""Weighing what there is to go on: an audit before a clean test file, before the corpus alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from noiseperf.corpus.items import Floats
from noiseperf.corpus.labels import Labels
from noiseperf.quality.audit.estimate import audited_noise
from noiseperf.quality.audit.sampling import Frame
from noiseperf.quality.crossfit.alone import (
    SHIPPED,
    Calibration,
    dependence,
    estimate_alone,
    visible,
)
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.crossfit.voted import with_votes
from noiseperf.quality.diagnosis import costs
from noiseperf.quality.diagnosis.clean_test import CleanTest, Interval
from noiseperf.quality.diagnosis.costs import Cost, NoiseCurve
from noiseperf.quality.diagnosis.remedies import Outlook
from noiseperf.sampling.draw import Sample

LEAST_F1 = 10  # a model that scores less has nothing to lose, which says nothing of the noise


@dataclass(frozen=True, eq=False)
class Evidence:
    folds: OutOfFold
    test: CleanTest | None = None
    audit: tuple[Sample, Labels] | None = None  # and the sample's corrected labels
    known_clean_f1: float | None = None
    confidence: float = 0.9
    votes: Floats | None = None  # several annotators' merged probabilities
    outlook: Outlook | None = None  # from an audit, where the model may be trained
    # What is calibrated on real label sets; the scorecard leaves each set out of it.
    curve: NoiseCurve = field(default_factory=costs.realistic_curve)
    calibration: Calibration = SHIPPED

    @property
    def tagging(self) -> bool:
        return self.folds.given.task == "tagging"

    @property
    def reviewed(self) -> int:
        return len(self.audit[1]) if self.audit else 0

    @property
    def rows(self) -> str:
        return "sentences" if self.tagging else "texts"

    @property
    def metric(self) -> str:
        return "span F1" if self.tagging else "accuracy"

    @cached_property
    def estimate(self) -> NoiseEstimate:
        if self.audit:
            return audited_noise(Frame(self.folds.issues), *self.audit, self.confidence)
        seen = self.folds.disagreement
        alone = estimate_alone(seen, self.confidence, self.calibration)
        if self.votes is not None:
            alone = with_votes(alone, seen, self.votes)
        if self.from_test is None:
            return alone
        if seen.unlearnable and self.from_test[0]:
            low, noise, _ = self.from_test
            return replace(seen.scaled_to(noise / 100), low=low, high=100.0, lower_bound=True)
        # Each misses what the other sees: a score hardly falls under independent errors, and
        # cross-validation is blind to consistent ones. So the larger stands.
        low, noise, high = self.from_test
        shows = 100 * visible(seen) if self.tagging else alone.noise * (not alone.cannot_tell)
        if seen.unlearnable or shows > high or not (self.tagging or low):
            return alone
        noise = max(noise, shows)
        low = min(noise, max(low, alone.low))
        at_random = alone.status == "ok" and not dependence(seen)
        high = max(high, alone.high * at_random) if self.tagging else 100.0
        return replace(
            seen.scaled_to(noise / 100), low=low, high=high, lower_bound=not self.tagging
        )

    @cached_property
    def from_test(self) -> Interval | None:
        if self.test and not self.tagging:
            return self.test.label_noise(len(self.folds.given.labels), self.confidence)
        if self.test and self.folds.disagreement.unlearnable:  # a wrong span is no lucky hit
            return self.test.label_noise(np.inf, self.confidence)
        if self.test and self._tested_clean_f1:
            curve = self.curve.for_errors(self.folds.disagreement.errors)
            return self.test.entity_noise(self._tested_clean_f1, curve, self.confidence)
        return None

    @cached_property
    def _tested_clean_f1(self) -> Interval | None:
        return self.test.clean_f1(self.known_clean_f1, self.confidence) if self.test else None

    @cached_property
    def cost(self) -> Cost | None:
        """None where it cannot be told. For texts it takes an audit or a clean test file: no
        curve stands for their real noise.
        """
        if self.estimate.cannot_tell:
            return None
        curve = self.curve.for_errors(self.estimate.errors) if self.tagging else None
        issues = self.folds.issues
        if self.outlook:
            low, lost, high = self.outlook.lost
            clean_f1 = self.known_clean_f1 or self.outlook.tried.score + lost
            won = costs.gains(lost, self.estimate.noise, issues, curve)
            return Cost(clean_f1, lost, low, high, won) if clean_f1 >= LEAST_F1 else None
        if self.test and self._tested_clean_f1:
            low, lost, high = self.test.lost(self._tested_clean_f1)
            won = costs.gains(lost, self.estimate.noise, issues, curve)
            return Cost(self._tested_clean_f1[1], lost, low, high, won)
        if curve is None or (self.folds.disagreement.unlearnable and not self.known_clean_f1):
            return None
        clean_f1 = self.known_clean_f1 or min(100.0, self._implied_clean_f1(curve))
        if clean_f1 < LEAST_F1:
            return None
        return costs.predicted_cost(self.estimate, clean_f1, issues, curve, self.confidence)

    def _implied_clean_f1(self, curve: NoiseCurve) -> float:
        """The best score at hand, divided by the share of it that this much noise leaves."""
        if self.test:
            return self.test.f1 / curve.kept_at(self.estimate.noise)
        seen = self.folds.disagreement
        # The model agrees with consistent errors, so only the others lower its score.
        scattered = visible(seen) * (1 - max(0.0, seen.consistency))
        return 100 * seen.agreement / (1 - scattered)
