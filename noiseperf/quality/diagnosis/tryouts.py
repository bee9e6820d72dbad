"""The user's model, trained as it is and with each remedy, and scored against the true labels.

A clean test file has them. Otherwise a fifth of the corpus is held out, and scored as the repair's
model expects of its true labels. The reviewed items alone would make a poor test: they are few,
and the repaired labels have learned from them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noiseperf.corpus.items import Floats, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.metrics import Counts, count, entity_noise, unmatched
from noiseperf.models.methods.names import PLAIN, choose_method
from noiseperf.models.recipes import OwnRecipe, Recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.correction.posterior import Posterior
from noiseperf.quality.diagnosis.clean_test import SEED_SCATTER
from noiseperf.quality.opening import MIN_ITEMS

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

Marks = tuple[Floats, Floats]  # as `unmatched` gives them

PARTS = 5  # one is held out
RUNS = 100  # of sentences, so that most documents stay in one part


class Gain(NamedTuple):
    """Points of F1 or accuracy, and their standard error."""

    points: float
    deviation: float


@dataclass(frozen=True)
class Tryouts:
    """Each gain is over the model trained on the given labels. What was not tried is None."""

    score: float  # of that model
    on_test: Counts | None  # behind that score, if it is on a test file
    changed: float  # how far the repaired labels are from the given ones, as noise
    repair: Gain
    doubling: Gain | None = None  # for each doubling, from a quarter of the data to all of it
    trainer: Gain | None = None
    method: str | None = None  # the trainer's name


@dataclass(frozen=True, eq=False)
class Exam:
    seen: Indices  # the corpus's rows that the models train on
    quarter: Indices  # of those
    text: Labels  # what they then label
    marks: Callable[[Labels], Marks]  # against the true labels
    on_test: bool


class Plan(NamedTuple):
    labels: Labels
    method: str = str(PLAIN)


def set_exam(correction: CorrectionModel, groups: Indices, test: Labels | None, seed: int) -> Exam:
    """Copies, which share a group, are never on both sides."""
    given, size = correction.features.given, groups.max() + 1
    if isinstance(given, SpanLabels):
        places = groups * min(RUNS, size) // size + seed
    else:  # texts may be sorted, or take their classes in turn
        places = np.random.default_rng(seed).permutation(size)[groups]
    if test is not None:
        quarter = np.flatnonzero(places % 4 == 0)
        return Exam(np.arange(len(given)), quarter, test, partial(unmatched, test), True)
    seen, quarter, held = map(np.flatnonzero, (places % PARTS, *(places % PARTS == [[1], [0]])))
    return Exam(
        seen, quarter, given.select(held), partial(_expected_marks, correction, held), False
    )


def _expected_marks(correction: CorrectionModel, held: Indices, predicted: Labels) -> Marks:
    """Reviewed rows need no guess."""
    given = correction.features.given
    posterior = Posterior(given.select(held), correction.posterior.scores[:, given.units_of(held)])
    known = unmatched(correction.repaired.select(held), predicted)
    wrong, items = np.where(np.isin(held, correction.rows), known, posterior.expected(predicted))
    return wrong, items


def robust_trainer(task: str, recipe: Recipe) -> str | None:
    """The method that gains most on real noise, of those that need only the labels."""
    if isinstance(recipe, OwnRecipe):
        return "prune" if task == "classification" else None
    return "self-train" if task == "tagging" else "gce"


def plans_for(correction: CorrectionModel, exam: Exam, recipe: Recipe) -> dict[str, Plan]:
    given, repaired = correction.features.given, correction.repaired.select(exam.seen)
    seen, small = given.select(exam.seen), given.select(exam.quarter)
    plans = {"given": Plan(seen)}
    if entity_noise(seen, repaired):
        plans["repaired"] = Plan(repaired)
    if len(small) >= MIN_ITEMS and np.ptp(small.classes):
        plans["quarter"] = Plan(small)
    if method := robust_trainer(given.task, recipe):
        plans["trainer"] = Plan(seen, method)
    return plans


def try_out(runner: Runner, plans: Mapping[str, Plan], exam: Exam, seed: int) -> Tryouts:
    tasks = [partial(_label, plan, exam.text, seed) for plan in plans.values()]
    labelled = dict(zip(plans, runner.map(tasks), strict=True))
    score, gains = _gains({name: exam.marks(split) for name, split in labelled.items()})
    doubling = None
    if shrunk := gains.get("quarter"):
        doublings = float(np.log2(len(exam.seen) / len(exam.quarter)))
        doubling = Gain(-shrunk.points / doublings, shrunk.deviation / doublings)
    changed = entity_noise(plans["given"].labels, plans.get("repaired", plans["given"]).labels)
    repair = gains.get("repaired", Gain(0.0, 0.0))
    method = plans["trainer"].method if "trainer" in plans else None
    on_test = count(exam.text, labelled["given"]) if exam.on_test else None
    return Tryouts(score, on_test, changed, repair, doubling, gains.get("trainer"), method)


def _label(plan: Plan, text: Labels, seed: int, learner: "Learner") -> Labels:
    method = Trial(None, 0, seed, choose_method(plan.method)).method_for(learner, plan.labels)
    return learner.train(plan.labels, seed=seed, method=method).label(text)


def _gains(marks: Mapping[str, Marks]) -> tuple[float, dict[str, Gain]]:
    """The score of `given`, and each model's lead. All label the same rows, so they are paired."""
    scores, residuals = {}, {}
    for name, (wrong, items) in marks.items():
        total = items.sum() or 1
        share = wrong.sum() / total
        scores[name], residuals[name] = 100 * (1 - share), 100 * (wrong - share * items) / total
    gains = {}
    for name in marks:
        variance = np.sum((residuals[name] - residuals["given"]) ** 2) + 2 * SEED_SCATTER**2
        gains[name] = Gain(float(scores[name] - scores["given"]), float(np.sqrt(variance)))
    return float(scores["given"]), gains
