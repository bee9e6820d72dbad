"""Self-training for tagging: small teachers, one after another, fill in what the labels missed."""

from typing import Any

import numpy as np

from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.models.loop import Method, Pass
from noiseperf.models.model import Model
from noiseperf.models.relabelling import (
    LIKELY,
    TINY,
    Lesson,
    confident_spans,
    found,
    ranked,
    revise,
    trust,
)
from noiseperf.models.teacher import Teachers, Verdict

FIRST_TEACHERS = 3  # one alone is swayed by the folds that a few common words fall in


def teach(model: Model, given: SpanLabels, most_rounds: float, rng: np.random.Generator) -> Lesson:
    """Each teacher learns from the targets that the one before it left.

    The first also settle how many rounds the labels call for, a part of one included. Later ones
    cannot: they have learned from earlier ones, and would agree with them.
    """
    labelled, types = given.classes > 0, np.eye(len(given.labels))[given.classes, 1:]
    targets = labelled.astype(float)
    if labelled.all() or not labelled.any() or not most_rounds:
        return confident_spans(given, targets, types)
    teachers = Teachers(model, given)
    first = [teachers.train(targets, types, rng) for _ in range(FIRST_TEACHERS)]
    verdict = Verdict(*np.mean(first, axis=0))
    rounds = most_rounds * trust(ranked(targets, 1 - verdict.pooled[:, 0]))
    for done in range(int(np.ceil(rounds))):
        if done:
            verdict = teachers.train(targets, types, rng)
        share_found = found(ranked(targets, 1 - verdict.blind[:, 0]), LIKELY)
        revised = revise(targets, 1 - verdict.pooled[:, 0], share_found)
        targets = targets + min(rounds - done, 1) * (revised - targets)
        guesses = verdict.pooled[:, 1:] + TINY
        types = np.where(labelled[:, None], types, guesses / guesses.sum(axis=1, keepdims=True))
    return confident_spans(given, targets, types)


class SelfTraining(Method):
    """The teachers train before the first epoch. The model then trains plainly on their labels."""

    def __init__(self, rounds: float) -> None:
        super().__init__()
        self.rounds = rounds
        self.changes: dict[str, Any] = {}

    def plan(self, epoch: int, split: Labels, model: Model, rng: np.random.Generator) -> list[Pass]:
        assert isinstance(split, SpanLabels)
        if epoch == 0:
            # With a generator of their own, the batches stay those of the other methods.
            self.lesson = teach(model, split, self.rounds, rng.spawn(1)[0])
            self.changes = {
                "filled_tokens": int((self.lesson.split.classes != split.classes).sum()),
                "ignored_tokens": int((~self.lesson.used).sum()),
            }
        return [Pass(self.lesson.split, self.criterion, self.lesson.used)]

    def record(self) -> dict[str, Any]:
        return self.changes
