"""Plain training of the default tagger, with each step one call of `_training.h`.

The model is so small that PyTorch's calls would take longer than its arithmetic.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from noiseperf.models import recurrence
from noiseperf.models.adam import Adam
from noiseperf.models.architecture import Batch
from noiseperf.models.bilstm import SentenceNetwork

TALL = 6  # as in _recurrence.c


class Targets(Protocol):
    """Of every token of a split."""

    labels: Tensor
    asked: Tensor
    begins: Tensor


def suits(network: nn.Module) -> bool:
    """A tagger on frozen vectors, with no dropout, on the CPU."""
    return (
        type(network) is SentenceNetwork
        and not (network.pooled or network.words.learned or network.dropout.p)
        and recurrence.is_compiled_for(network.lstm.hidden_size)
        and all(
            each.is_cpu and each.dtype == torch.float32 and each.requires_grad
            for each in network.parameters()
        )
    )


@torch.no_grad()
def train(
    network: Any, adam: Adam, steps: Sequence[tuple[Batch, Targets]], rates: Sequence[float]
) -> None:
    """Leaves the network and the optimiser as `loop.Training` would, up to rounding."""
    vectors, units = network.words.vectors.float().contiguous(), network.lstm.hidden_size
    dimensions, outputs = vectors.shape[1], network.head.out_features
    width = math.ceil((dimensions + 2) / TALL) * TALL
    sizes = [width * 8 * units, 8 * units**2, outputs * 2 * units, outputs]
    weights, gradients, means, squares = (torch.zeros(sum(sizes)) for _ in range(4))
    twins = [
        pair
        for flat, tensors in zip((weights, means, squares), adam.tensors(), strict=True)
        for pair in zip(_as_parameters(flat.split(sizes), dimensions, units), tensors, strict=True)
    ]
    for compiled, own in twins:
        compiled.copy_(own)

    slots = torch.zeros(len(vectors), dtype=torch.int64)
    shared = [each.data_ptr() for each in (vectors, slots, weights, gradients, means, squares)]
    shape, (beta1, beta2) = (units, dimensions, width, outputs - 1), adam.betas
    numbered = enumerate(zip(steps, rates, strict=True), adam.steps + 1)
    for count, ((batch, targets), rate) in numbered:
        words, offsets = batch.inputs
        tensors = words, offsets, batch.ids, targets.labels, targets.asked, targets.begins
        recurrence.KERNEL.train(
            *(recurrence.MOST_LANES, offsets.numel() - 1, *shape),
            *map(Tensor.data_ptr, tensors),
            *(*shared, rate, beta1, beta2, 1 - beta1**count, 1 - beta2**count),
        )

    for compiled, own in twins:
        own.copy_(compiled)
    adam.count(len(steps))


def _as_parameters(layers: Sequence[Tensor], dimensions: int, units: int) -> list[Tensor]:
    """Views of the routine's `Layers`, in the order and shapes of the network's parameters."""
    inputs, recurrent, head, head_bias = layers
    views = []
    for side, weights in enumerate(recurrent.view(2, units, 4 * units)):
        rows = inputs.view(-1, 2, 4 * units)[:, side]
        views += [rows[:dimensions].T, weights.T, rows[dimensions], rows[dimensions + 1]]
    return [*views, head.view(-1, 2 * units), head_bias]
