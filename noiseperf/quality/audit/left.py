"""The noise that a repair leaves, and what one more round would take from it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from noiseperf.corpus.arrays import Flags
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import unmatched
from noiseperf.quality.audit.estimate import share_interval
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.sampling.intervals import IntervalEstimate

Limits = tuple[float, float, float]  # the noise, and the ends of its interval

NEXT_SIZE = 50
LEARNING = 0.45  # the noise left falls as the number of reviewed items to the power of minus this
WORTH = 0.5  # points
CLEAN = 2.5  # points: people disagree with each other by more, so a review cannot go below it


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
        gains = self.next_gain >= WORTH * self.next_size / NEXT_SIZE
        return self.next_size > 0 and self.noise > CLEAN and gains

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"worth_a_round": self.worth_a_round}

    def before_and_after(self, labels: Labels, when: str) -> str:
        name, sign = labels.noise_name, labels.noise_sign
        before, after = f"{self.before:.1f}{sign}", f"{self.noise:.1f}{sign}"
        if self.low == self.high:
            return f"{name}: {before} as given, and {after} {when}."
        return (
            f"{name}: about {before} as given, and about {after} {when} "
            f"({self.confidence:.0%} interval {self.low:.1f} to {self.high:.1f})."
        )

    def advice(self, nouns: str, subject: str = "Another round") -> str:
        if not self.next_size:
            return f"All the {nouns} have been drawn for review."
        gain = f"about {self.next_gain:.1f}" if self.next_gain >= 0.1 else "less than 0.1"
        worth = "is worth it" if self.worth_a_round else "is hardly worth it"
        return f"{subject} {worth}: {self.next_size:,} more {nouns} should remove {gain} points."


def repaired_labels(reviews: Reviews, correction: CorrectionModel, kept: Flags) -> Labels:
    """The reviewers' labels, and elsewhere the model's, except in the rows that are `kept`."""
    given = reviews.corpus.given
    labels = correction.repaired.mixed(given, kept[given.items.unit_rows])
    return labels.put(reviews.sample.rows, reviews.true)


def noise_left(
    reviews: Reviews,
    before: IntervalEstimate,
    correction: CorrectionModel | None,
    confidence: float,
    next_size: int = NEXT_SIZE,
    kept: Flags | None = None,
) -> Left:
    """In the rows that the reviews cover. The model changes none that are `kept`.

    Without a model, only the reviews are put back, and nothing is said of more rounds.
    """
    kept = np.zeros_like(reviews.covered) if kept is None else kept
    unreviewed = reviews.covered.copy()
    unreviewed[reviews.sample.rows] = False
    if not unreviewed.any():
        return Left(before.value, 0.0, *reviews.widened(0, 0), confidence, 0, 0.0)
    if correction is None:
        return Left(before.value, *_put_back(reviews, before), confidence, 0, 0.0)
    repaired = repaired_labels(reviews, correction, kept)
    expected, spans = (each[unreviewed] for each in correction.posterior.expected(repaired))
    if learned := correction.is_trusted:
        noise, low, high = _repaired(
            reviews, correction, kept, expected.sum(), spans.sum(), confidence
        )
        limits = (noise, *reviews.widened(low, high))
        start = _reachable(before, noise, reviews, repaired)
    else:
        limits, start = _put_back(reviews, before), before.value
    size, reviewed = min(next_size, int(reviews.undrawn.sum())), len(reviews.true)
    mended = np.sort(expected)[::-1][:size].sum() / (expected.sum() or 1)
    taught = learned * (1 - (reviewed / (reviewed + size)) ** LEARNING)
    return Left(start, *limits, confidence, size, float(limits[0] * max(mended, taught)))


def _reachable(before: IntervalEstimate, after: float, reviews: Reviews, repaired: Labels) -> float:
    """The noise as given, brought within what the changes can account for.

    It has the wider interval of the two, and each change mends or makes at most one error.
    """
    given, covered = reviews.corpus.given, reviews.covered
    changes, spans = (each[covered].sum() for each in unmatched(given, repaired))
    total = unmatched(repaired, repaired)[1][covered].sum()  # repaired and true spans, nearly
    errors = after * total / 100
    least, most = (100 * each / max(spans, 1) for each in (abs(changes - errors), changes + errors))
    return float(np.clip(before.value, least, most))


def _repaired(
    reviews: Reviews,
    correction: CorrectionModel,
    kept: Flags,
    expected: float,
    spans: float,
    confidence: float,
) -> Limits:
    """What the model expects of the unreviewed items, set right by how it did on held-out ones.

    Those drawn at random stand for the rest, so a poor model makes the interval wider but not
    wrong (Särndal's difference estimator).
    """
    sample, true, held_out = reviews.sample, reviews.true, correction.held_out
    labels = correction.held_out_labels.mixed(
        held_out.given, kept[sample.rows][true.items.unit_rows]
    )
    found, found_spans = unmatched(true, labels)
    foreseen, foreseen_spans = held_out.expected(labels)
    others, scale = (sample.weights - 1).clip(0), (found.sum() + 1) / (foreseen.sum() + 1)
    surprises, more_spans = found - scale * foreseen, found_spans - foreseen_spans
    total = max(spans + others @ more_spans + unmatched(true, true)[1].sum(), 1)
    share = float(np.clip((scale * expected + others @ surprises) / total, 0, 1))
    variance = (others * sample.weights) @ (surprises - share * more_spans) ** 2 / total**2
    # Held-out models learned from less and err more, which is caution enough.
    low, high = share_interval(share, variance, sample.weights, found_spans, true, confidence, 0)
    return 100 * share, 100 * low, 100 * high


def _put_back(reviews: Reviews, before: IntervalEstimate) -> Limits:
    """The noise of the given labels, less the errors that the reviewers mended."""
    sample, given = reviews.sample, reviews.corpus.given
    mended, spans = unmatched(reviews.true, given.select(sample.rows))
    labelled = unmatched(given, given)[1]
    missing = spans - labelled[sample.rows]  # true items, less given ones
    total = max(labelled[reviews.covered].sum() + sample.weights @ missing, 1)
    errors = np.array([before.value, before.low, before.high]) * total - 100 * mended.sum()
    noise, low, high = (errors / max(total + missing.sum(), 1)).clip(0, 100).tolist()
    return noise, low, high
