"""All the rounds of review as one weighted sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.labels import Labels, concatenate
from noiseperf.quality.audit.estimate import audited_noise
from noiseperf.quality.audit.sampling import Frame
from noiseperf.quality.correction.linear import FeatureSet
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.rounds import Draw, combined


@dataclass(frozen=True, eq=False)
class Round(Draw):
    true: Labels  # the reviewer's labels of the items that are done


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
        return combined(self.each, len(self.given))

    @cached_property
    def undrawn(self) -> Flags:
        drawn = np.concatenate([each.drawn.rows for each in self.each])
        return ~np.isin(np.arange(len(self.given)), drawn)

    def noise(self, issues: LabelIssues, confidence: float) -> NoiseEstimate:
        return audited_noise(Frame(issues), self.sample, self.true, confidence)

    def correction(self, features: FeatureSet) -> CorrectionModel:
        return CorrectionModel(features, self.sample.rows, self.true)
