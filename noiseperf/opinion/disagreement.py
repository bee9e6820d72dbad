"""Noise from the noisy labels alone: where they disagree with a model that never saw them.

1. Count the disagreements that are most likely the labels' fault.
2. Take off those that a model of this strength would have with clean labels too.
3. Where errors go with the name, allow for those that the model has learned to repeat.
"""

from dataclasses import dataclass, replace

import numpy as np

from noiseperf.corpus.splits import TaggedSplit
from noiseperf.formulas.uncertainty import critical_value
from noiseperf.noise.error_kinds import confusion, errors_by_class
from noiseperf.noise.spans import BOUNDARY, MISSED, SPURIOUS, TYPE
from noiseperf.opinion.estimate import NoiseEstimate
from noiseperf.opinion.opinion import Floats, Opinion

# A model that is wrong on a share e of clean labels seems to see about BLUR × e² of noise in them.
# Measured on WNUT-17 and WikiGold.
BLUR = 1.5
# Heavy noise and a weak model look alike. With n items to learn from, no more than
# (WEAKEST / n) ** (1 / 3) of the disagreement is put down to the model: a quarter at 10,000.
WEAKEST = 160
# Errors that go with the name are at least this many times as frequent as the visible ones: the
# least ratio among NoiseBench's label sets, rounded down (benchmarks/scorecard.py).
HIDDEN = 1.8
# Below the first correlation between mentions, errors count as independent; above the second, as
# going with the name.
INDEPENDENT, CONSISTENT = 0.05, 0.15
SETTLED = 200  # rounds
LEAST_SKILL = 0.1  # of the way from chance to full agreement
FEEBLE = 0.5  # a model that agrees with the labels less than this proves nothing about them


@dataclass(frozen=True, eq=False)
class Disagreement:
    """Shares are fractions. `agreement` is the cross-validated F1 against the given labels."""

    opinion: Opinion
    agreement: float
    errors: Floats  # (classes, kinds)
    joint: Floats
    consistency: float | None  # None for texts, which have no names

    @property
    def raw(self) -> float:
        unmatched, growth = self._totals()
        return unmatched / (2 * len(self.opinion.given_items) + growth)

    @property
    def visible(self) -> float:
        """`raw`, less the model's own errors.

        Those repeat from mention to mention, so errors that do not repeat get the least allowance.
        """
        least, most = self._unblurred(rounds=1), self._unblurred(rounds=SETTLED)
        return most if self.consistency is None else self._by_consistency(least, most)

    def _unblurred(self, rounds: int) -> float:
        """Approach the n that solves raw = n + BLUR × e², where agreement = (1 − n)(1 − e)."""
        worst = (WEAKEST / len(self.opinion.given_items)) ** (1 / 3)
        noise = raw = min(self.raw, 0.999)
        for _ in range(rounds):
            model_error = np.clip(1 - self.agreement / (1 - noise), 0, worst)
            noise = max(0.0, raw - BLUR * model_error**2)
        return float(noise)

    def _by_consistency(self, independent: float, consistent: float) -> float:
        ends = [INDEPENDENT, CONSISTENT]
        return float(np.interp(self.consistency or 0, ends, [independent, consistent]))

    def with_hidden(self, noise: float, hidden: float) -> float:
        """Hidden errors fall on labels that are still right, so the result stays below 1."""
        return 1 - (1 - noise) ** self._by_consistency(1, hidden)

    def estimate(self, confidence: float, hidden: float = HIDDEN) -> NoiseEstimate:
        raw, visible = self.raw, self.visible
        judged = len(self.opinion.given_items) / 4  # the surer half, and mentions share names
        margin = float(critical_value(confidence, np.inf)) * np.sqrt(raw * (1 - raw) / judged)
        low = max(0.0, visible - (raw - visible) - margin)  # the blur may be twice what was taken
        low *= self.agreement >= FEEBLE
        noise = self.with_hidden(visible, hidden)
        if self.consistency is None:  # there is no way to look for errors that the model repeats
            lower_bound, noise = True, noise if low else 0.0
        else:
            lower_bound = bool(low) and self.consistency >= CONSISTENT
        high = 1.0 if lower_bound else self.with_hidden(min(1.0, raw + margin), hidden)
        if self.unlearnable or self.agreement < FEEBLE or (lower_bound and not low):
            return replace(self.scaled_to(noise), low=0.0, high=100.0, cannot_tell=True)
        return replace(
            self.scaled_to(noise), low=float(100 * low), high=100 * high, lower_bound=lower_bound
        )

    @property
    def chance(self) -> float:
        """The agreement of a model that does not read: it gives the commonest label."""
        given = self.opinion.given
        return 0.0 if given.task == "tagging" else np.bincount(given.classes).max() / len(given)

    @property
    def unlearnable(self) -> bool:
        return bool(self.agreement - self.chance < LEAST_SKILL * (1 - self.chance))

    def _totals(self) -> tuple[float, float]:
        """Spans without a match in the other set, and how many more are true than given."""
        each = self.errors.sum(axis=0)
        return each.sum() + each[TYPE] + each[BOUNDARY], each[MISSED] - each[SPURIOUS]

    def scaled_to(self, noise: float) -> NoiseEstimate:
        """Errors of the kinds that were seen, and as many as make this much noise."""
        given = self.opinion.given
        unmatched, growth = self._totals()
        factor = 2 * len(self.opinion.given_items) * noise / max(unmatched - noise * growth, 1e-9)
        totals = np.bincount(given.classes, minlength=len(given.labels))
        wrong = factor * self.joint * (1 - np.eye(len(totals)))
        wrong *= np.minimum(1, totals / wrong.sum(axis=0).clip(1e-9))
        joint, errors = wrong + np.diag((totals - wrong.sum(axis=0)).clip(0)), factor * self.errors
        rows = 1 - np.exp(-errors.sum() * self.opinion.error_shares).mean()
        points = 100 * noise
        return NoiseEstimate(points, points, points, False, errors, joint, float(100 * rows))


def find_disagreement(opinion: Opinion, agreement: float) -> Disagreement:
    pair, weights = (opinion.suggested, opinion.given), _weights(opinion)
    errors, joint = errors_by_class(*pair, weights), confusion(*pair, weights)
    return Disagreement(opinion, agreement, errors, joint, _consistency(opinion))


def _weights(opinion: Opinion) -> Floats:
    """How many disagreements the one at each unit stands for.

    A model tells well whether there is an entity, so each missed or spurious one counts. It often
    mistakes type and ends, so for those the surer half of each class speaks for the whole.
    """
    suggested, found = opinion.suggested_items, opinion.suggested_fates != MISSED
    spurious = opinion.given_items[opinion.given_fates == SPURIOUS]
    chances, weights = opinion.chances(suggested), np.zeros(len(suggested))
    for each in np.unique(suggested[found, 2]):
        members = np.flatnonzero(found & (suggested[:, 2] == each))
        surer = members[np.argsort(-chances[members], kind="stable")[: (len(members) + 1) // 2]]
        weights[surer] = len(members) / len(surer)
    weights *= (len(opinion.given_items) - len(spurious)) / max(weights.sum(), 1)
    by_unit = np.zeros(len(opinion.probabilities))
    weights = np.append(np.where(found, weights, 1), np.ones(len(spurious)))
    for (start, end, _), weight in zip(np.vstack([suggested, spurious]), weights, strict=True):
        by_unit[start:end] = weight
    return by_unit


def _consistency(opinion: Opinion) -> float | None:
    """The correlation between one mention of a word being disputed, and the next one too.

    Only the surer half of the entities' tokens count, for the model's own errors repeat as well.
    """
    if not isinstance(given := opinion.given, TaggedSplit):
        return None
    suggested, sureness = opinion.suggested.classes, opinion.probabilities.max(axis=1)
    inside = np.flatnonzero(suggested)
    last: dict[str, bool] = {}
    pairs = []
    for unit in np.sort(inside[np.argsort(sureness[inside])[len(inside) // 2 :]]):
        word, disputed = given.tokens[unit], suggested[unit] != given.classes[unit]
        if word in last:
            pairs.append((last[word], disputed))
        last[word] = disputed
    if len(pairs) < 2 or not np.std(pairs, axis=0).all():
        return 0.0
    return float(np.corrcoef(np.transpose(pairs))[0, 1])
