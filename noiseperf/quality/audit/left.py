"""The noise that a repair leaves, and what one more round would take from it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from noiseperf.corpus.metrics import unmatched
from noiseperf.quality.audit.estimate import share_interval
from noiseperf.quality.audit.rounds import Rounds
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.estimate import NoiseEstimate

Limits = tuple[float, float, float]  # the noise, and the ends of its interval

NEXT_SIZE = 50
LEARNING = 0.45  # the noise left falls as the number of reviewed items to the power of minus this
WORTH = 0.5  # points


@dataclass(frozen=True)
class Left:
    """The noise in a repaired corpus, on 0-100."""

    before: float  # that of the given labels
    noise: float
    low: float
    high: float
    confidence: float
    next_size: int
    next_gain: float  # the points that a round of that size should remove

    @property
    def worth_a_round(self) -> bool:
        return self.next_size > 0 and self.next_gain >= WORTH * self.next_size / NEXT_SIZE

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"worth_a_round": self.worth_a_round}


def noise_left(
    rounds: Rounds,
    before: NoiseEstimate,
    correction: CorrectionModel | None,
    confidence: float,
    next_size: int = NEXT_SIZE,
) -> Left:
    """Without a model, only the reviews are put back, and nothing is said of more rounds."""
    learned = correction is not None and correction.is_trusted
    if len(rounds.true) == len(rounds.given):
        return Left(before.noise, 0.0, 0.0, 0.0, confidence, 0, 0.0)
    limits = (
        _repaired(rounds, correction, confidence)
        if correction and learned
        else _put_back(rounds, before)
    )
    if correction is None:
        return Left(before.noise, *limits, confidence, 0, 0.0)
    size, reviewed = min(next_size, int(rounds.undrawn.sum())), len(rounds.true)
    expected = np.delete(correction.posterior.expected(correction.repaired)[0], rounds.sample.rows)
    mended = np.sort(expected)[::-1][:size].sum() / (expected.sum() or 1)
    taught = learned * (1 - (reviewed / (reviewed + size)) ** LEARNING)
    return Left(before.noise, *limits, confidence, size, float(limits[0] * max(mended, taught)))


def _repaired(rounds: Rounds, correction: CorrectionModel, confidence: float) -> Limits:
    """What the model expects of the unreviewed items, set right by how it did on held-out ones.

    Those drawn at random stand for the rest, so a poor model makes the interval wider but not
    wrong (Särndal's difference estimator).
    """
    sample, true = rounds.sample, rounds.true
    expected, spans = (
        np.delete(each, sample.rows).sum()
        for each in correction.posterior.expected(correction.repaired)
    )
    found, found_spans = unmatched(true, correction.held_out_labels)
    foreseen, foreseen_spans = correction.held_out.expected(correction.held_out_labels)
    others, scale = (sample.weights - 1).clip(0), (found.sum() + 1) / (foreseen.sum() + 1)
    surprises, more_spans = found - scale * foreseen, found_spans - foreseen_spans
    total = max(spans + others @ more_spans + unmatched(true, true)[1].sum(), 1)
    share = float(np.clip((scale * expected + others @ surprises) / total, 0, 1))
    variance = (others * sample.weights) @ (surprises - share * more_spans) ** 2 / total**2
    # Held-out models learned from less and err more, which is caution enough.
    low, high = share_interval(share, variance, sample.weights, found_spans, true, confidence, 0)
    return 100 * share, 100 * low, 100 * high


def _put_back(rounds: Rounds, before: NoiseEstimate) -> Limits:
    """The noise of the given labels, less the errors that the reviewers mended."""
    sample, given = rounds.sample, rounds.given
    mended, spans = unmatched(rounds.true, given.select(sample.rows))
    labelled = unmatched(given, given)[1]
    missing = spans - labelled[sample.rows]  # true items, less given ones
    total = max(labelled.sum() + sample.weights @ missing, 1)
    errors = np.array([before.noise, before.low, before.high]) * total - 100 * mended.sum()
    noise, low, high = (errors / max(total + missing.sum(), 1)).clip(0, 100).tolist()
    return noise, low, high
