"""What noise costs and what each remedy would win, by training the user's model with each.

The cost has two parts. What a repair wins is measured. What the noise that it leaves still costs
follows from `rest_lost`, and further reviews win back as much of this part as they remove.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from noiseperf.corpus.metrics import count, entity_noise, unmatched
from noiseperf.models.recipes import OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.quality.audit.estimate import LEARNING, Left
from noiseperf.quality.correction.held_out import CrossValidation, Variant
from noiseperf.quality.correction.model import FOLDS
from noiseperf.quality.diagnosis.costs import SEED_SCATTER, NormalEstimate, scored
from noiseperf.quality.opening import MIN_ITEMS
from noiseperf.sampling.intervals import IntervalEstimate
from noiseperf.store.constants import fitted

REVIEWS = (100, 300, 1000)  # items in all
TIE = 1.5  # points: two trainings on the same labels differ by about as much
# If the error falls as 1 / √size, the next doubling wins 1 − 1 / √2 of it, and the last two won as
# much as all of it.
NEXT_DOUBLING = 1 - 0.5**0.5
# A fold's model lacks that fold's reviews. With them, it would lose only this share as much.
WITH_ALL_REVIEWS = (1 - 1 / FOLDS) ** LEARNING
MOST_PER_POINT = 2  # that a repair can win for each point that it changes; more is chance
# The standard deviation of a gain on new text, as a share of what is not measured on a test file.
SPREAD = fitted("remedies")["spread"]


@dataclass(frozen=True)
class Trainings:
    """What the cross-validated models showed. Scores are true ones, on 0-100."""

    score: float  # of the model trained on the given labels; on the test file, if there is one
    gains: Mapping[str, NormalEstimate]  # over that model, by variant
    on_test: bool
    changed: float  # how far the repaired labels are from the given ones, as noise
    learned: float  # the repaired model's agreement with the repaired labels, over its true score
    method: str | None  # of the robust training


@dataclass(frozen=True)
class Remedy:
    name: str
    description: str
    gain: IntervalEstimate  # points of F1 or accuracy, over the model as it is


def rest_lost(score: float, learned: float, noise: float) -> float:
    """What a model would gain if the noise in its labels were gone.

    Errors that it learns lower its true score, and the others lower its agreement with the labels.
    So the product of the two is the clean-trained score squared, times 1 − noise, as in triple
    collocation. Agreement above the true score is not counted: repaired labels are a model's, and
    easier to learn than the truth.
    """
    return score * max(0.0, (min(learned, 1) / max(1 - noise / 100, 0.01)) ** 0.5 - 1)


@dataclass(frozen=True, eq=False)
class Outlook:
    """The cost and the remedies."""

    trained: Trainings
    lefts: Mapping[int, Left]  # by the items reviewed in all, from the fewest
    nouns: str
    spread: float = SPREAD
    measured_lost: IntervalEstimate | None = None  # from a clean-trained score that the user knows

    @cached_property
    def lost(self) -> IntervalEstimate:
        return self.measured_lost or self._won(1.0)

    @cached_property
    def remedies(self) -> list[Remedy]:
        """In order of the labelling that they take."""
        noise, reviewed = self._left.noise, min(self.lefts)
        now, *later = (
            Remedy(
                f"review_{items}",
                f"a repair from {items:,} reviewed {self.nouns}",
                self._won(1 - WITH_ALL_REVIEWS * (1 - left.next_gain / noise) if noise else 1.0),
            )
            for items, left in self.lefts.items()
        )
        return [
            replace(now, description=f"a repair from your {reviewed:,} reviews"),
            *self._measured("reviewed_only", f"training on your {reviewed:,} reviews alone"),
            *self._measured("robust_trainer", f"training with {self.trained.method}"),
            *later,
            *self._measured("double_data", "twice the data at today's quality"),
        ]

    @cached_property
    def best(self) -> list[Remedy]:
        """Several where they tie, and none where no gain stands out from chance."""
        most = max(each.gain.value for each in self.remedies)
        leaders = [each for each in self.remedies if most >= TIE > most - each.gain.value]
        return leaders if any(each.gain.low > 0 for each in leaders) else []

    @property
    def _left(self) -> Left:
        return self.lefts[min(self.lefts)]

    def _measured(self, name: str, description: str) -> list[Remedy]:
        gain = self.trained.gains.get(name)
        if gain is None:
            return []
        if name == "reviewed_only":
            value = self.lost.value - WITH_ALL_REVIEWS * (self.lost.value - gain.value)
            gain = gain._replace(value=value)
        return [Remedy(name, description, self._on_new_text(gain))]

    def _on_new_text(self, gain: NormalEstimate, inferred: float = 0.0) -> IntervalEstimate:
        untested = inferred + (0 if self.trained.on_test else gain.value)
        error = float(np.linalg.norm([gain.error, SEED_SCATTER, self.spread * untested]))
        return gain._replace(error=error).interval(self._left.confidence)

    def _won(self, share: float) -> IntervalEstimate:
        """By the repair, and by removing this share of the noise that it leaves."""
        trained, left = self.trained, self._left
        most = MOST_PER_POINT * trained.changed
        most = min(most, self.measured_lost.value) if self.measured_lost else most
        gain, error = trained.gains["repair"]
        gain = float(np.clip(gain, 0, most))
        score = trained.score + gain
        rest = rest_lost(score, trained.learned, left.noise)
        least, usual, highest = (rest_lost(score, 1, x) for x in (left.low, left.noise, left.high))
        if self.measured_lost:
            rest, least, usual, highest = self.measured_lost.value - gain, 0, 0, 0
        reach = self._on_new_text(NormalEstimate(gain, min(error, most)), share * usual).high
        below, above = np.hypot(reach - gain, share * np.array([usual - least, highest - usual]))
        figures = gain + share * rest + np.array([0, -below, above])
        return IntervalEstimate(*figures.clip(0, 100 - trained.score).tolist())


def look_ahead(
    runner: Runner, audited: AuditedCorpus, variants: tuple[str, ...] | None = None
) -> Outlook | None:
    """None where the corpus has too few distinct items to hold any out.

    `variants` name the remedies to try beside the repair; by default, all.
    """
    reviews, test, correction = audited.reviews, runner.corpus.test, audited.correction
    folds = CrossValidation(runner, correction, reviews.sample, audited.seed, reviews.covered)
    if not folds.is_possible:
        return None
    method = robust_trainer(runner)
    changed = entity_noise(runner.corpus.train, correction.repaired)
    others = _remedies(folds, method)
    tried = {"given": folds.as_given} | ({"repair": folds.repaired} if changed else {})
    tried |= {name: each for name, each in others.items() if variants is None or name in variants}
    found = folds.predict(tried)
    found.setdefault("repair", found["given"])
    predicted = {name: each[0] for name, each in found.items()}
    scores = folds.scores(predicted, audited.confidence)

    if test is None:
        leads = {name: scores.difference(name, "given") for name in predicted}
        gains = {name: NormalEstimate(100 * x.value, 100 * x.error) for name, x in leads.items()}
        score = scores.score("given").value
    else:
        marks = {k: np.sum([unmatched(test, x) for x in v[1:]], axis=0) for k, v in found.items()}
        gains = {name: scored(each, marks["given"]) for name, each in marks.items()}
        score = scored(marks["given"]).value
    if quarter := gains.pop("quarter", None):
        gains["double_data"] = NormalEstimate(*NEXT_DOUBLING * np.array(quarter) * [-1, 1])
    agreement = count(folds.held_out_repair, predicted["repair"]).f1
    learned = agreement / max(scores.score("repair").value, 1e-9)

    done = len(reviews.sample.rows)
    lefts = map(audited.left, sorted({0, *(max(0, total - done) for total in REVIEWS)}))
    return Outlook(
        Trainings(score, gains, test is not None, changed, learned, method),
        {done + left.next_size: left for left in lefts},
        runner.corpus.train.items.nouns,
    )


def robust_trainer(runner: Runner) -> str | None:
    """The method that gains most on real noise, of those that need only the labels."""
    if isinstance(runner.recipe, OwnRecipe):
        return None if runner.corpus.train.tagging else "prune"
    return "self-train" if runner.corpus.train.tagging else "gce"


def _remedies(folds: CrossValidation, method: str | None) -> dict[str, Variant]:
    """Those beside the repair, where they leave enough to learn from."""
    given = folds.as_given
    variants = {
        "reviewed_only": folds.reviewed_only,
        "quarter": replace(given, used=np.roll(~given.used, 1, axis=0)),  # one other fold
    }
    variants = {name: each for name, each in variants.items() if each.can_train(MIN_ITEMS)}
    return variants | ({"robust_trainer": replace(given, method=method)} if method else {})
