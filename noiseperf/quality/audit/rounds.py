"""All the rounds of review as one weighted sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noiseperf.corpus.items import Flags, Floats, Indices
from noiseperf.corpus.labels import Labels, concatenate
from noiseperf.quality.audit.estimate import audited_noise
from noiseperf.quality.audit.sampling import Frame, Sample
from noiseperf.quality.correction.linear import FeatureSet
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.issues import LabelIssues


@dataclass(frozen=True, eq=False)
class Round:
    drawn: Sample  # in random order, so that any first part of it is a sample too
    done: Flags  # which of them were reviewed
    true: Labels  # the reviewer's labels of those
    after: Sequence["Round"] = ()  # none of their items could be drawn

    @property
    def rows(self) -> Indices:
        return self.drawn.rows[self.done]

    def weights(self, population: int) -> Floats:
        """For each row of the corpus: its weight in this round's own estimate of a total.

        Earlier rounds' items are known, and stand for themselves (Des Raj, 1956).
        """
        weights = np.zeros(population)
        for each in self.after:
            weights[each.rows] = 1 / each.done.mean()
        weights[self.rows] = self.drawn.weights[self.done] / self.done.mean()
        return weights

    def variance(self, population: int) -> float:
        """Of that estimate, up to a factor, were its sample a simple random one."""
        weights = self.weights(population)
        unknown = population - np.count_nonzero(weights == 1)
        at_random = self.drawn.weights > 1  # chosen items say nothing of the others
        sampled = np.count_nonzero(self.done & at_random if at_random.any() else self.done) or 1e-9
        return unknown * max(unknown - sampled, 0) / sampled


@dataclass(frozen=True, eq=False)
class Rounds:
    given: Labels  # the whole corpus
    each: Sequence[Round]

    @cached_property
    def _last_reviews(self) -> tuple[Indices, Indices]:
        """The reviewed rows, and where each lies among the rounds' items, end to end."""
        rows = np.concatenate([each.rows for each in self.each])
        distinct, from_end = np.unique(rows[::-1], return_index=True)
        return distinct, len(rows) - 1 - from_end

    @cached_property
    def true(self) -> Labels:
        """The reviewers' labels of `sample.rows`. Of two reviews of one item, the later counts."""
        return concatenate([each.true for each in self.each]).select(self._last_reviews[1])

    @cached_property
    def sample(self) -> Sample:
        """The rounds' estimates are each unbiased, and so is their mean by precision."""
        population, rows = len(self.given), self._last_reviews[0]
        if len(rows) == population:
            return Sample(rows, np.ones(population))
        precisions = [1 / (each.variance(population) + 1e-9) for each in self.each]
        weights = [each.weights(population)[rows] for each in self.each]
        return Sample(rows, np.average(weights, axis=0, weights=precisions))

    @cached_property
    def undrawn(self) -> Flags:
        drawn = np.concatenate([each.drawn.rows for each in self.each])
        return ~np.isin(np.arange(len(self.given)), drawn)

    def noise(self, issues: LabelIssues, confidence: float) -> NoiseEstimate:
        return audited_noise(Frame(issues), self.sample, self.true, confidence)

    def correction(self, features: FeatureSet) -> CorrectionModel:
        return CorrectionModel(features, self.sample.rows, self.true)
