"""The published model (Hedderich et al.): a classifier of each token in its 7-token window."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from noiseperf.corpus.labels import Labels
from noiseperf.models.model import Batch
from noiseperf.models.recipes import Recipe
from noiseperf.models.words.lexicon import PADDING, Lexicon, WordInputs

CONTEXT = 3
HEAD_UNITS = 100


class WindowNetwork(nn.Module):
    def __init__(self, lexicon: Lexicon, units: int, classes: int) -> None:
        super().__init__()
        self.words = WordInputs(lexicon)
        self.lstm = nn.LSTM(self.words.width, units, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(2 * units, HEAD_UNITS), nn.ReLU(), nn.Linear(HEAD_UNITS, classes)
        )

    def forward(self, windows: Tensor) -> Tensor:
        # As published: the two final states, not those at the centre token.
        words, rows = windows.unique(return_inverse=True)
        return self.head(final_states(self.lstm, self.words(words), rows))


@dataclass(frozen=True)
class WindowModel:
    lexicon: Lexicon
    recipe: Recipe
    classes: int

    def build(self) -> nn.Module:
        return WindowNetwork(self.lexicon, self.recipe.units, self.classes)

    def batches(self, split: Labels, size: int, rng: np.random.Generator | None) -> list[Batch]:
        """Windows run across sentences; only the ends of the split are padded."""
        words, _ = self.lexicon.encode(split)
        padded = torch.from_numpy(np.pad(words, CONTEXT, constant_values=PADDING))
        windows = padded.unfold(0, 2 * CONTEXT + 1, 1)
        order = np.arange(len(words)) if rng is None else rng.permutation(len(words))
        return [Batch((windows[ids],), ids) for ids in torch.from_numpy(order).split(size)]


_through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input
_through_tanh = torch.ops.aten.tanh_backward.grad_input


def final_states(lstm: nn.LSTM, table: Tensor, rows: Tensor) -> Tensor:
    """Both directions' final states for `table[rows]`: (windows, steps) → (windows, 2 × units).

    It takes fewer products than torch's: a word is projected once a batch however often it occurs,
    the first step has no state to multiply, and each weight's gradient is a single product.
    """
    if not table.is_cpu:  # there the time goes to launching kernels, and torch's is one
        return torch.cat(list(lstm(table[rows.to(table.device)])[1][0]), dim=1)
    halves = []
    for steps, parameters in zip((rows.T, rows.T.flip(0)), lstm.all_weights, strict=True):
        input_weights, weights, input_bias, bias = parameters
        projected = nn.functional.linear(table, input_weights, input_bias + bias)
        halves.append(_FinalState.apply(projected, steps, weights))
    return torch.cat(halves, dim=1)


class _FinalState(torch.autograd.Function):
    """One direction. The gates are in torch's order: input, forget, candidate, output."""

    @staticmethod
    def forward(ctx: Any, projected: Tensor, steps: Tensor, weights: Tensor) -> Tensor:
        units, rows = weights.shape[1], steps.flatten()
        gates = projected.index_select(0, rows).view(*steps.shape, 4 * units)
        candidates, cells, squashed, hidden = states = gates.new_empty(4, *steps.shape, units)
        for step, now in enumerate(gates):
            if step:
                now.addmm_(hidden[step - 1], weights.T)
            admit, keep, candidate, show = now.chunk(4, dim=1)
            candidate = candidates[step].copy_(candidate).tanh_()
            now.sigmoid_()
            cell = torch.mul(admit, candidate, out=cells[step])
            if step:
                cell.addcmul_(keep, cells[step - 1])
            torch.mul(show, torch.tanh(cell, out=squashed[step]), out=hidden[step])
        ctx.save_for_backward(gates, states, rows, weights)
        ctx.words = len(projected)
        return hidden[-1]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor, None, Tensor]:
        gates, (candidates, cells, squashed, hidden), rows, weights = ctx.saved_tensors
        admit, keep, _, show = gates.chunk(4, dim=2)
        # First each gate's slope, for all steps at once; the loop then scales them in place.
        d_gates = torch.empty_like(gates)
        d_admit, d_keep, d_candidate, d_show = d_gates.chunk(4, dim=2)
        _through_sigmoid(candidates, admit, grad_input=d_admit)
        _through_sigmoid(cells[:-1], keep[1:], grad_input=d_keep[1:])
        d_keep[0] = 0
        _through_tanh(admit, candidates, grad_input=d_candidate)
        _through_sigmoid(squashed, show, grad_input=d_show)
        d_cells = _through_tanh(show, squashed, grad_input=torch.empty_like(cells))
        by_cell = d_gates.unflatten(2, (4, -1))[:, :, :3]
        for step in reversed(range(len(gates))):
            d_cell = d_cells[step].mul_(d_hidden)
            if step + 1 < len(gates):
                d_cell.addcmul_(d_cells[step + 1], keep[step + 1])
            by_cell[step].mul_(d_cell.unsqueeze(1))
            d_show[step].mul_(d_hidden)
            if step:
                d_hidden = d_gates[step] @ weights
        d_projected = gates.new_zeros(ctx.words, gates.shape[2])
        d_projected.index_add_(0, rows, d_gates.flatten(0, 1))
        return d_projected, None, d_gates[1:].flatten(0, 1).T @ hidden[:-1].flatten(0, 1)
