"""A corpus with its reviews so far, and what follows from them. Each part is made on first use."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Floats
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.options import Options
from noiseperf.quality.audit.drawing import first_round, next_round
from noiseperf.quality.audit.left import NEXT_SIZE, Left, noise_left
from noiseperf.quality.audit.reviews import Audits, Reviewed, Reviews, audit_paths, read_reviews
from noiseperf.quality.audit.rounds import Rounds
from noiseperf.quality.correction.features import (
    build_features,
    cached_folds,
    without_fine_tuning,
)
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.crossfit.probabilities import ProbabilitySource, read_probabilities
from noiseperf.quality.opening import open_labelled
from noiseperf.sampling.draw import Sample


@dataclass(frozen=True, eq=False)
class Desk:
    labelled: Corpus
    options: Options = field(default_factory=Options)
    probabilities: Floats | None = None  # the user's own, in place of training folds
    seed: int = 0
    confidence: float = 0.9
    reviews: Reviews | None = None
    source: CorpusSource = None  # as the user named it

    def with_reviews(self, audits: Audits, reviewed: Reviewed = None) -> "Desk":
        """An audit may bring labels that the corpus lacks; then everything takes them on."""
        if not audit_paths(audits):
            if reviewed not in (None, (), []):
                raise InputError("--reviewed says how far an audit has got; name the audit too")
            return self
        reviews = read_reviews(audits, self.labelled, self.options, reviewed, self.source)
        own, old, new = self.probabilities, self.labelled.pooled, reviews.labelled.pooled
        if own is not None:
            own = own @ np.equal.outer(old.labels, new.labels)
        return replace(self, labelled=reviews.labelled, probabilities=own, reviews=reviews)

    @property
    def unit(self) -> str:
        return self.labelled.given.items.nouns

    @property
    def rounds(self) -> Rounds:
        assert self.reviews is not None
        return self.reviews.rounds

    @cached_property
    def folds(self) -> OutOfFold:
        labelled, options = self.labelled, self.options
        if self.probabilities is not None:
            return OutOfFold(labelled.given, self.probabilities)
        options = without_fine_tuning(labelled, options) if self.reviews else options
        return cached_folds(labelled, options, self.seed)

    @cached_property
    def correction(self) -> CorrectionModel:
        return self.rounds.correction(build_features(self.labelled, self.folds, self.options))

    @cached_property
    def noise(self) -> NoiseEstimate:
        """Of the given labels."""
        return self.rounds.noise(self.folds.issues, self.confidence)

    def left(self, next_size: int = NEXT_SIZE) -> Left:
        return noise_left(self.rounds, self.noise, self.correction, self.confidence, next_size)

    @property
    def undrawn(self) -> int:
        return int(self.rounds.undrawn.sum()) if self.reviews else len(self.labelled.given)

    def draw(self, size: int) -> Sample:
        """The next round."""
        if self.reviews is None:
            return first_round(self.folds.issues, size, self.seed)
        return next_round(self.folds.issues, self.rounds, self.correction, size, self.seed)


def open_desk(
    corpus: CorpusSource,
    options: Options,
    probabilities: ProbabilitySource | None = None,
    seed: int = 0,
    confidence: float = 0.9,
) -> Desk:
    labelled = open_labelled(corpus, options)
    given = labelled.given
    own = None if probabilities is None else read_probabilities(probabilities, given)
    return Desk(labelled, options, own, seed, confidence, source=corpus)
