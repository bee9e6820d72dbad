"""What every kind of network has in common: its batches, and how it labels text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.probabilities import Probabilities


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Tensor, ...]  # on the CPU; the network moves what it needs to its device
    ids: Tensor  # the unit (token or text) of the split that each row of the output stands for


class Batcher(Protocol):
    def batches(self, split: Labels, size: int, rng: np.random.Generator | None) -> Sequence[Batch]:
        """Every unit once: shuffled for training, or with no `rng`, in any order."""


class Architecture(Batcher, Protocol):
    """Made once for a corpus and recipe, and sent to each worker. It holds no trained weights."""

    def build(self) -> nn.Module:
        """A fresh network, whose `forward(*batch.inputs)` gives (units, classes) logits.

        A tagger may add one last column: the logit that a token starts a new entity, given that
        its left neighbour has the same class.
        """


def output_layer(network: nn.Module) -> nn.Linear:
    """Every network here registers it last."""
    return [module for module in network.modules() if isinstance(module, nn.Linear)][-1]


def group_by_length(lengths: Indices, size: int, rng: np.random.Generator | None) -> list[Indices]:
    """Rows in groups whose lengths add up to about `size`, each sorted by length.

    Groups are drawn at random, not from rows of one length, so that every update sees a fair
    sample of the corpus.
    """
    rows = np.argsort(lengths, kind="stable") if rng is None else rng.permutation(len(lengths))
    group = (np.cumsum(lengths[rows]) - lengths[rows]) // size
    rows = rows[np.lexsort((lengths[rows], group))]
    return np.split(rows, np.flatnonzero(np.diff(group)) + 1)


class QuickDropout(nn.Dropout):
    """Four 16-bit draws from each random number: a quarter of torch's time on the CPU."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and values.is_cpu and 0 < self.p < 1):
            return super().forward(values)
        kept = draws(*values.shape).to(values.dtype).ge_((self.p - 0.5) * 2**16)
        return values * kept.div_(1 - self.p)


def draws(*shape: int) -> Tensor:
    count = math.prod(shape)
    bits = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    return bits.view(torch.int16)[:count].view(shape)


PREDICTION_BATCH_FACTOR = 4


@dataclass(frozen=True, eq=False)
class Decided(Probabilities):
    """From a model that has its own way of choosing the labels."""

    chosen: Labels = field(kw_only=True)

    @cached_property
    def likeliest(self) -> Labels:
        return self.chosen


@dataclass(frozen=True)
class Model:
    network: nn.Module
    architecture: Batcher
    batch_size: int
    gives_probabilities = True  # a user's model may not

    def label(self, split: Labels) -> Labels:
        """The same items, with the model's labels."""
        return self.predict(split).likeliest

    @torch.no_grad()
    def predict(self, split: Labels) -> Probabilities:
        self.network.eval()
        batches = self.architecture.batches(split, self.batch_size * PREDICTION_BATCH_FACTOR, None)
        outputs = torch.cat([self.network(*batch.inputs) for batch in batches]).float().cpu()
        outputs = outputs[torch.cat([batch.ids for batch in batches]).argsort()]
        classes = len(split.labels)
        boundaries = (outputs[:, classes:] > 0).any(dim=1).numpy()
        values = outputs[:, :classes].softmax(dim=1).numpy()
        if outputs.shape[1] > classes:
            return Probabilities(split, values, boundaries)
        # With no logit for boundaries, as in the window model, each unit is labelled by itself.
        chosen = replace(split, missing=None).relabel(values.argmax(axis=1), boundaries)
        return Decided(split, values, boundaries, chosen=chosen)

    @torch.no_grad()
    def without_hooks(self, split: Labels) -> Self:
        """A method may shift the logits with a hook, which no file holds: move that into the bias.

        Only the weights are of use afterwards.
        """
        self.network.eval()
        inputs = self.architecture.batches(split.select(np.arange(1)), 1, None)[0].inputs
        shift = (self.network(*inputs) - self.network.forward(*inputs))[0]
        if shift.any():
            output_layer(self.network).bias.add_(shift)
        return self
