"""What noise costs and what each remedy would win, from the tryouts and the noise left by repair.

The cost has two parts. What a repair wins is measured. What the noise that it leaves still costs is
that noise times a price, and further reviews win back as much of this part as they remove.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from noiseperf.models.trials.runner import Runner
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.quality.audit.estimate import reviewed_noise
from noiseperf.quality.audit.left import Left, noise_left
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.diagnosis.clean_test import Interval
from noiseperf.quality.diagnosis.tryouts import Gain, Tryouts, plans_for, set_exam, try_out
from noiseperf.sampling.intervals import critical_value

REVIEWS = (100, 300, 1000)  # items in all
TIE = 1.5  # points: two trainings on the same labels differ by about as much
# If the error falls as 1 / √size, the next doubling wins this share of the last two's mean.
NEXT_DOUBLING = 0.6
MOST_PER_POINT = 2  # that a repair can win for each point that it changes; more is chance


@dataclass(frozen=True)
class Prices:
    """Fitted on real label sets; benchmarks/cost_scorecard.py leaves each text out of them."""

    left: float  # points lost for each point of noise that a repair leaves, if all is learnable
    spread: float  # the estimate's error, for each point of that noise
    misfit: float  # with no test file, the error of a measured gain, as a share of it


TAGGING, TEXTS = Prices(0.57, 0.16, 0.14), Prices(0.98, 0.23, 0.72)


@dataclass(frozen=True)
class Remedy:
    """Points of F1 or accuracy won over the model as it is."""

    kind: Literal["review", "double_data", "robust_trainer"]
    low: float
    gain: float
    high: float
    items: int | None = None  # reviewed in all, before the repair
    method: str | None = None

    @property
    def name(self) -> str:
        return f"review_{self.items}" if self.items else self.kind

    def in_words(self, reviewed: int, rows: str) -> str:
        if self.kind == "double_data":
            return "twice the data at today's quality"
        if self.kind == "robust_trainer":
            return f"training with {self.method}"
        if self.items == reviewed:
            return f"a repair from your {reviewed:,} reviews"
        return f"a repair from {self.items:,} reviewed {rows}"


@dataclass(frozen=True, eq=False)
class Outlook:
    tried: Tryouts
    lefts: Mapping[int, Left]  # by the items reviewed in all, from the fewest
    prices: Prices
    measured_lost: Interval | None = None  # from a clean-trained score that the user knows

    @cached_property
    def lost(self) -> Interval:
        return self.measured_lost or self._won(1.0)

    @cached_property
    def remedies(self) -> list[Remedy]:
        """In order of the labelling that they take."""
        tried, noise = self.tried, self._now.noise
        found = [
            Remedy("review", *self._won(left.next_gain / noise if noise else 1.0), items)
            for items, left in self.lefts.items()
        ]
        if tried.trainer:
            gain = self._interval(*self._doubted(tried.trainer))
            found.insert(1, Remedy("robust_trainer", *gain, method=tried.method))
        if tried.doubling:
            gain = self._interval(*(NEXT_DOUBLING * each for each in self._doubted(tried.doubling)))
            found.append(Remedy("double_data", *gain))
        return found

    @cached_property
    def best(self) -> list[Remedy]:
        """Several where they tie, and none where no gain stands out from chance."""
        most = max(each.gain for each in self.remedies)
        leaders = [each for each in self.remedies if most >= TIE > most - each.gain]
        return leaders if any(each.low > 0 for each in leaders) else []

    @property
    def learnable(self) -> float:
        """The noise left, times the share of the given noise that the repair has changed.

        Errors with no pattern to learn are mostly scattered or on unclear items, and cost little.
        """
        return self._now.noise * min(1.0, self.tried.changed / (self._now.before or 1))

    @cached_property
    def repair(self) -> Gain:
        points, deviation = self.tried.repair
        most = MOST_PER_POINT * self.tried.changed
        if self.measured_lost:
            most = min(most, self.measured_lost[1])
        return Gain(float(np.clip(points, 0, most)), min(deviation, most))

    @property
    def _now(self) -> Left:
        return next(iter(self.lefts.values()))

    def _doubted(self, gain: Gain) -> Gain:
        misfit = 0 if self.tried.on_test else self.prices.misfit * gain.points
        return Gain(gain.points, float(np.hypot(gain.deviation, misfit)))

    def _interval(self, points: float, deviation: float) -> Interval:
        margin = float(critical_value(self._now.confidence, np.inf)) * deviation
        return points - margin, points, points + margin

    def _won(self, share: float) -> Interval:
        """By the repair, and by removing this share of the noise that it leaves."""
        now, repair, price = self._now, self.repair, self.prices.left
        rest = (
            self.measured_lost[1] - repair.points if self.measured_lost else price * self.learnable
        )
        # `spread` is that of the whole cost, so it takes over from the measured part's misfit.
        measured = self._doubted(Gain((1 - share) * repair.points, repair.deviation))
        doubt = np.hypot(measured.deviation, share * self.prices.spread * now.noise)
        low, won, high = self._interval(repair.points + share * rest, doubt)
        # The noise left may be at the top of its interval, and all of it may cost the full price.
        high = won + np.hypot(high - won, share * max(0.0, price * now.high - rest))
        low, won, high = np.clip([low, won, high], 0, 100 - self.tried.score).tolist()
        return low, won, high


def look_ahead(
    runner: Runner, audited: AuditedCorpus, folds: OutOfFold, correction: CorrectionModel
) -> Outlook | None:
    """None where the corpus has too few distinct items to hold any out."""
    exam = set_exam(correction, folds.disagreement.groups, runner.corpus.test, audited.seed)
    if (
        not len(exam.text)
        or len(np.unique(correction.features.given.select(exam.seen).classes)) < 2
    ):
        return None
    tried = try_out(runner, plans_for(correction, exam, runner.recipe), exam, audited.seed)
    rounds, done = audited.reviews, len(correction.rows)
    before = reviewed_noise(rounds, folds.issues, audited.confidence)
    more = sorted({0, *(max(0, total - done) for total in REVIEWS)})
    lefts = [noise_left(rounds, before, correction, audited.confidence, size) for size in more]
    by_total = {done + left.next_size: left for left in lefts}
    return Outlook(tried, by_total, TAGGING if runner.corpus.task == "tagging" else TEXTS)
