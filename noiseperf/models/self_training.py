"""Self-training for tagging: small teachers, one after another, fill in what the labels missed."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import stgn
from noiseperf.corpus.splits import Split, TaggedSplit
from noiseperf.models.bilstm import SentenceNetwork
from noiseperf.models.loop import Method, Pass
from noiseperf.models.model import Model
from noiseperf.models.relabelling import LIKELY, SUREST, TINY, Chances, Ranking, revise
from noiseperf.models.teacher import Teachers

MOST_DROPOUT = 0.4
DROPOUT_PER_GAP = 3


class Lesson(NamedTuple):
    targets: Chances
    gaps: float = 0  # the share of the surest entities that is labelled O
    trust: float = 0


def teach(model: Model, split: TaggedSplit, rounds: int, rng: np.random.Generator) -> Lesson:
    """Each teacher learns from the targets that the one before it left."""
    labelled = split.classes > 0
    lesson, given = Lesson(labelled.astype(float)), np.eye(len(split.labels))[split.classes]
    if labelled.all() or not labelled.any():
        return lesson
    teachers, types = Teachers(model, split), given[:, 1:]
    for number in range(rounds):
        targets = lesson.targets
        verdict = teachers.train(np.column_stack([1 - targets, targets[:, None] * types]), rng)
        ranking = Ranking.by(1 - verdict.blind[:, 0], targets, teachers.mentions)
        if not ranking.tells_apart:
            break
        if number == 0:  # later teachers have learned from earlier ones, and would agree with them
            lesson = Lesson(targets, 1 - ranking.found(SUREST), ranking.trust)
        if not lesson.trust:
            break
        revised = revise(targets, 1 - verdict.pooled[:, 0], ranking.found(LIKELY), ranking.made_up)
        lesson = lesson._replace(targets=targets + lesson.trust * (revised - targets))
        guesses = verdict.pooled[:, 1:] + TINY
        types = np.where(labelled[:, None], types, guesses / guesses.sum(axis=1, keepdims=True))
    return lesson


class EntityTargets(stgn.Criterion):
    """Cross-entropy toward an entity with the chance `targets[id]`, and toward O for the rest.

    The entity is of the given type or, where the label is O, of whichever the model prefers.
    """

    targets: Tensor

    def __init__(self, targets: Tensor) -> None:
        super().__init__()
        self.register_buffer("targets", targets)

    def _mean_loss(self, logits: Tensor, labels: Tensor, ids: Tensor | None) -> Tensor:
        logs = logits.log_softmax(1)
        given = logs.gather(1, labels[:, None]).squeeze(1)
        entity = given.where(labels > 0, logs[:, 1:].logsumexp(1))
        return -logs[:, 0].lerp(entity, self.targets[ids]).mean()


class SelfTraining(Method):
    """The teachers train before the first epoch. The model then gets its usual epochs."""

    criterion: EntityTargets

    def __init__(self, given: Split, rounds: int, most_dropout: float) -> None:
        super().__init__(EntityTargets(torch.tensor(given.classes > 0, dtype=torch.float32)))
        self.rounds, self.most_dropout = rounds, most_dropout

    def plan(self, epoch: int, split: Split, model: Model, rng: np.random.Generator) -> list[Pass]:
        assert isinstance(split, TaggedSplit)
        if epoch == 0:
            # With a generator of their own, the batches stay those of the other methods.
            self.lesson = lesson = teach(model, split, self.rounds, rng.spawn(1)[0])
            self.criterion.targets.copy_(torch.from_numpy(lesson.targets))
            if isinstance(model.network, SentenceNetwork):  # an encoder has dropout enough
                dropout = lesson.trust * min(DROPOUT_PER_GAP * lesson.gaps, self.most_dropout)
                model.network.dropout.p = max(model.network.dropout.p, dropout)
        return super().plan(epoch, split, model, rng)
