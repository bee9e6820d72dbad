"""What the training loop needs from a kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor, nn

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels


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
