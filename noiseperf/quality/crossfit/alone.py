"""Noise from the noisy labels alone, and whether it can be told at all.

1. A model that is wrong on a share e of clean labels seems to see blur × e² of noise in them.
   Noise shows only where the disagreement is more than the largest blur explains.
2. Where errors depend on the item, the model has learned some of them. A name-blind model learns
   fewest, and across real label sets those about make up for its own errors: the noise is close
   to its disagreement with the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.probabilities import Probabilities
from noiseperf.quality.crossfit.disagreement import Disagreement
from noiseperf.sampling.intervals import IntervalEstimate, critical_value
from noiseperf.store.constants import fitted

# Heavy noise and a weak tagger look alike. With n entities to learn from, no more than
# (WEAKEST / n) ** (1 / 3) of the disagreement is put down to it, and from PLENTY on, a quarter.
WEAKEST, PLENTY = 160, 10_000
FEEBLE = 0.5  # a tagger that agrees with the labels less than this proves nothing about them
# Below the first value errors count as independent; above the second, as depending on the item.
CONSISTENCY, BUNCHING = (0.05, 0.15), (0.15, 0.3)
FIRM = 0.05  # of disagreement beyond doubt, from which `low` leaves no room for a weak model
UNSEEN = 0.03  # of disagreement, allowed in `high` even where there is none
FEW_CONFLICTS = 0.03  # in any corpus, some short sentences mean different things in context
WIDEST = 0.35  # a range from 0 to beyond this tells nothing
LEAST_SHOWN = 0.01  # a lower limit below this is as good as none
LOW_SHARE = 0.5  # of the errors that a merge expects, taken as certain


@dataclass(frozen=True)
class Calibration:
    """Fitted over real corpora, by benchmarks/estimates/alone.py."""

    span_blur: Sequence[float]  # the usual and the largest
    text_blur: Sequence[float]
    # Where noise shows, 1 − noise is the name-blind agreement to this power: low, usual, high.
    powers: Sequence[float]
    hidden: float  # where none does, 1 − noise is at least (1 − raw) to this power


SHIPPED = Calibration(**fitted("corpus_alone"))


def estimate_alone(
    seen: Disagreement, confidence: float, calibration: Calibration = SHIPPED
) -> IntervalEstimate:
    """On 0-100. The limits are a rough range, with no stated coverage."""
    raw, margin, depends = seen.raw, _margin(seen, confidence), dependence(seen)
    blur, worst_blur = calibration.span_blur if seen.tagging else calibration.text_blur
    low, noise = beyond_doubt(seen, worst_blur, confidence), visible(seen, blur)
    high = min(1.0, max(raw, UNSEEN) + margin)
    if seen.unlearnable or (seen.tagging and seen.agreement < FEEBLE):
        return _with_status(seen, 0.0, noise, 1.0)
    if seen.blind_agreement is None:  # errors that are made for a name every time cannot be seen
        at_random = seen.tagging and low and not depends
        noise += depends * (raw - noise) * bool(low)
        return _with_status(seen, low, noise, high if at_random else 1.0)
    if not low:
        return _with_status(seen, 0.0, noise, 1 - (1 - high) ** calibration.hidden)
    least, usual, most = (1 - seen.blind_agreement**power for power in calibration.powers)
    low += depends * min(1, low / FIRM) * (max(least, raw - margin) - low)
    noise, high = noise + depends * (usual - noise), high + depends * max(0, most - high)
    return _with_status(seen, low, noise, high)


def beyond_doubt(seen: Disagreement, blur: float, confidence: float) -> float:
    """The disagreement that neither chance nor the weakest likely model explains."""
    return max(0.0, seen.raw - blur * worst_model_error(seen) ** 2 - _margin(seen, confidence))


def _margin(seen: Disagreement, confidence: float) -> float:
    judged = seen.distinct_items / 4  # the surest part, and mentions share names
    return float(critical_value(confidence, np.inf) * np.sqrt(seen.raw * (1 - seen.raw) / judged))


def _with_status(seen: Disagreement, low: float, noise: float, high: float) -> IntervalEstimate:
    if seen.conflicts.least_noise >= FEW_CONFLICTS:
        low = max(low, seen.conflicts.least_noise)
    low, noise = low * (low >= LEAST_SHOWN or high < 1), min(max(noise, low), 0.999)
    figures = 100 * noise, 100 * low, 100 * max(high, noise)
    if high > WIDEST and not low:
        return IntervalEstimate(*figures, "cannot_tell")
    return IntervalEstimate(*figures, "lower_bound" if high == 1 else "ok")


def expected_wrong(votes: Probabilities) -> float:
    """The percent of the merged spans or labels that the merge itself expects to be wrong."""
    return float(100 * (1 - votes.chances(votes.given.spans()).mean()))


def with_votes(found: IntervalEstimate, votes: Probabilities) -> IntervalEstimate:
    """Errors that the annotators share do not show, so the votes can only raise an estimate."""
    expected = expected_wrong(votes)
    if expected < 100 * UNSEEN:
        return found
    low = max(found.low, LOW_SHARE * expected)
    if found.status == "cannot_tell" or expected > found.value:
        return IntervalEstimate(expected, low, 100.0, "lower_bound")
    return IntervalEstimate(found.value, low, found.high, found.status)


def dependence(seen: Disagreement) -> float:
    """From 0, for errors that fall at random, to 1, for those that depend on the item."""
    if not seen.tagging:
        return 0.0
    signs = ((seen.consistency, CONSISTENCY), (seen.bunching, BUNCHING))
    return max(float(np.interp(value, ends, [0, 1])) for value, ends in signs)


def visible(seen: Disagreement, blur: float = SHIPPED.span_blur[0]) -> float:
    """The disagreement less the model's own errors e, where agreement = (1 − raw)(1 − e)."""
    return max(0.0, seen.raw - blur * _model_error(seen, seen.raw) ** 2)


def worst_model_error(seen: Disagreement) -> float:
    """Disagreement that depends on the item could all be the model's fault."""
    return _model_error(seen, (1 - dependence(seen)) * seen.raw)


def _model_error(seen: Disagreement, noise: float) -> float:
    error = 1 - (seen.agreement - seen.chance) / max(1 - noise - seen.chance, 1e-9)
    worst = (WEAKEST / min(seen.distinct_items, PLENTY)) ** (1 / 3) if seen.tagging else 1
    return float(min(max(error, 0), worst, 1))
