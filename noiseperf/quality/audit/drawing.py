"""The items of a round, in random order."""

import math

import numpy as np

from noiseperf.quality.audit.rounds import Rounds
from noiseperf.quality.audit.sampling import Frame
from noiseperf.quality.correction.choosing import most_worth_reviewing
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.draw import Sample

RANDOM_SHARE = 0.2  # of a later round, to keep the estimate in step with the review


def first_round(issues: LabelIssues, size: int, seed: int) -> Sample:
    rng = np.random.default_rng(seed)
    return _shuffled(Frame(issues).draw(size, rng), rng)


def next_round(
    issues: LabelIssues, rounds: Rounds, correction: CorrectionModel, size: int, seed: int
) -> Sample:
    """Mostly what is most worth reviewing; the others stand for all that is left."""
    rng, undrawn = np.random.default_rng([seed, len(rounds.each)]), rounds.undrawn.copy()
    at_random = max(math.ceil(RANDOM_SHARE * size), min(size, 2))
    chosen = most_worth_reviewing(correction, undrawn, size - at_random)
    undrawn[chosen] = False
    drawn = Frame(issues).draw(at_random, rng, np.flatnonzero(undrawn))
    both = Sample(np.append(chosen, drawn.rows), np.append(np.ones(len(chosen)), drawn.weights))
    return _shuffled(both, rng)


def _shuffled(sample: Sample, rng: np.random.Generator) -> Sample:
    order = rng.permutation(len(sample.rows))
    return Sample(sample.rows[order], sample.weights[order])
