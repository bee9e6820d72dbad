"""A bidirectional LSTM layer over sentences stored end to end.

On the CPU it is one large product and `recurrence.py`. On a GPU, PyTorch's own LSTM does the same
with the same weights.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from noiseperf.models.recurrence import recur


class BiLSTM(nn.LSTM):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units, bidirectional=True)

    def read(self, inputs: Tensor, offsets: Tensor) -> Tensor:
        """(tokens, inputs) → (tokens, 2 × units). Fastest with sentences in order of length.

        `offsets` is int64, on the CPU, and runs from 0 to the number of tokens.
        """
        return self.read_rows(inputs, torch.arange(len(inputs)), offsets)

    def read_rows(self, table: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
        """`read(table[rows], offsets)`, with the largest products made only once a row."""
        if table.is_cpu and table.dtype == torch.float32:
            return _OnCPU.apply(table, rows, offsets, *self._flat_weights)
        return self.read_packed(table[rows], offsets)

    def read_packed(self, inputs: Tensor, offsets: Tensor) -> Tensor:
        positions = torch.arange(len(inputs)).split(offsets.diff().tolist())
        packing = pack_sequence(list(positions), enforce_sorted=False)
        order = packing.data.to(inputs.device)
        outputs, _ = self(PackedSequence(inputs[order], packing.batch_sizes))
        return outputs.data[order.argsort()]


class _OnCPU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, offsets: Tensor, *weights: Tensor) -> Tensor:
        # Each of nn.LSTM's four parameters, with one direction after the other.
        input_weights, recurrent, input_bias, bias = (torch.cat(weights[at::4]) for at in range(4))
        projections = torch.addmm(input_bias + bias, table, input_weights.T)
        ctx.recurrence = recur(
            projections, rows, offsets, recurrent.view(2, -1, recurrent.shape[1])
        )
        ctx.save_for_backward(table, input_weights)
        return ctx.recurrence.hidden.detach()  # the tensor itself would hold its own graph alive

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        table, input_weights = ctx.saved_tensors
        d_projections, d_recurrent = ctx.recurrence.gradients(d_hidden)
        d_bias = d_projections.sum(dim=0)
        whole = d_projections.T @ table, d_recurrent.flatten(0, 1), d_bias, d_bias.clone()
        ahead, back = zip(*(each.chunk(2) for each in whole), strict=True)
        # Frozen vectors need no gradient, which saves a third of the largest products.
        d_table = d_projections @ input_weights if ctx.needs_input_grad[0] else None
        return d_table, None, None, *ahead, *back
