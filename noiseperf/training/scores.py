"""How good a trained model is on a test file, what a repair won, and how fast it labels."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from noiseperf.corpus.arrays import Floats
from noiseperf.corpus.labels import Labels, unite
from noiseperf.corpus.metrics import count, unmatched
from noiseperf.models.recipes import OwnRecipe
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.correction.held_out import ScoresAfterRepair
from noiseperf.sampling.intervals import IntervalEstimate, critical_value, korn_graubard
from noiseperf.training.by_review import ByReview
from noiseperf.training.model import TrainedModel
from noiseperf.training.run import TrainingRun, within

Tested = tuple[Labels, Labels]  # a test split's labels, and a model's
LONG_ENOUGH = 0.2  # seconds


@dataclass(frozen=True)
class Repaired:
    """What the reviews did to a training's labels, and to its model."""

    reviews: Reviews
    changed: int  # training items
    scores: ScoresAfterRepair | None
    alone: bool  # the model learned only from the reviewed items


def after_repair(
    audited: AuditedCorpus, run: TrainingRun, on_clean_test: Tested | None, review: ByReview | None
) -> Repaired:
    """`run` is on the repaired labels, and its epochs are yet to be chosen."""
    scores, given = None, audited.corpus.train
    if on_clean_test:
        before = replace(run, given=within(given, run.given.labels)).stopped_in_time()
        own = isinstance(run.recipe, OwnRecipe)
        model = before.fit() if own else before.portable().through_cache(audited.options)
        earlier = labelled_by(model.label, run.given.labels, on_clean_test[0])
        scores = scores_on_test(earlier, on_clean_test, audited.confidence)
    elif review:
        scores = review.scores()
    repaired = audited.repaired.select(audited.corpus.split_rows["train"])
    changed = int(np.count_nonzero(unmatched(given, repaired)[0]))
    return Repaired(audited.reviews, changed, scores, alone=bool(review and review.alone))


def items_a_second(model: TrainedModel, split: Labels) -> float:
    """By the clock, on ever more of the items until that takes long enough to time."""
    for step in (len(split) // size + 1 for size in (50, 500, 5000)):
        sample, started = split.select(np.arange(0, len(split), step)), time.perf_counter()
        model.label(sample)
        if (seconds := time.perf_counter() - started) > LONG_ENOUGH:
            break
    return len(sample) / seconds


def labelled_by(label: Callable[[Labels], Labels], labels: tuple[str, ...], test: Labels) -> Tested:
    """Over one label set, though the model knows only `labels`."""
    true, predicted = unite([test, label(replace(test.blank(), labels=labels))])
    return true, predicted


def score_on_test(true: Labels, predicted: Labels, confidence: float) -> IntervalEstimate:
    """Its interval is for the draw of the test's items."""
    share, residuals, spans = _share_right(true, predicted)
    variance = float(residuals @ residuals)
    limits = korn_graubard(share, variance, spans / 2, len(true), confidence, 0.5)
    return IntervalEstimate(count(true, predicted).f1, 100 * limits[0], 100 * limits[1])


def scores_on_test(before: Tested, after: Tested, confidence: float) -> ScoresAfterRepair:
    """Of two results of `labelled_by`. Both models label the same items, so the gain is paired."""
    first, second = (score_on_test(*each, confidence) for each in (before, after))
    apart = _share_right(*after)[1] - _share_right(*before)[1]
    margin = float(100 * critical_value(confidence, max(len(apart) - 1, 1)) * np.linalg.norm(apart))
    gain = second.value - first.value
    return ScoresAfterRepair(first, second, IntervalEstimate(gain, gain - margin, gain + margin))


def _share_right(true: Labels, predicted: Labels) -> tuple[float, Floats, float]:
    """F1 as a share, each item's part in its error (a ratio's linearisation), and all the spans."""
    wrong, spans = unmatched(true, predicted)
    total = float(spans.sum()) or 1
    return float(1 - wrong.sum() / total), (wrong - wrong.sum() / total * spans) / total, total
