"""What several annotators' merged probabilities add to a model's view of the merged labels."""

from dataclasses import replace

import numpy as np

from noiseperf.corpus.items import Floats
from noiseperf.corpus.labels import Labels
from noiseperf.quality.crossfit.alone import UNSEEN
from noiseperf.quality.crossfit.disagreement import Disagreement
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.crossfit.issues import LabelIssues, find_issues

ALL_WRONG = 0.01  # the least chance that a class keeps, however the votes fall
LOW_SHARE = 0.5  # of the errors that the merge expects, taken as certain


def voted_issues(folds: OutOfFold, votes: Floats) -> LabelIssues:
    """A label is most suspect where the annotators were split and the model is against it."""
    model = folds.pooled if folds.of_truth is None else folds.of_truth
    both = np.sqrt(model * votes.clip(ALL_WRONG))
    return find_issues(folds.given, both / both.sum(axis=1, keepdims=True), folds.boundaries)


def expected_wrong(given: Labels, votes: Floats) -> float:
    """The percent of the merged spans or labels that the merge itself expects to be wrong."""
    merged = LabelIssues(given, given, votes)
    return float(100 * (1 - merged.chances(merged.given_spans).mean()))


def with_votes(found: NoiseEstimate, seen: Disagreement, votes: Floats) -> NoiseEstimate:
    """Errors that the annotators share do not show, so the votes can only raise an estimate."""
    expected = expected_wrong(seen.issues.given, votes)
    if expected < 100 * UNSEEN:
        return found
    low = max(found.low, LOW_SHARE * expected)
    if found.cannot_tell or expected > found.noise:
        return replace(seen.scaled_to(expected / 100), low=low, high=100.0, lower_bound=True)
    return replace(found, low=low)
