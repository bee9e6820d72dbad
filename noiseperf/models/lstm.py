"""A bidirectional LSTM layer over sentences stored end to end.

On the CPU the recurrence runs in `_recurrence.c`. On a GPU, or where that could not be compiled,
PyTorch's own LSTM does the same with the same weights.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

_KERNEL_NAME = "noiseperf.models._recurrence"
KERNEL: Any = import_module(_KERNEL_NAME) if find_spec(_KERNEL_NAME) else None


class BiLSTM(nn.LSTM):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units, bidirectional=True)

    def read(self, inputs: Tensor, offsets: Tensor) -> Tensor:
        """(tokens, inputs) → (tokens, 2 × units). Fastest with sentences in order of length.

        `offsets` is int64, on the CPU, and runs from 0 to the number of tokens.
        """
        if self._is_compiled_for(inputs):
            return _CompiledLSTM.apply(inputs, offsets.contiguous(), *self._flat_weights)
        return self.read_packed(inputs, offsets)

    @torch.no_grad()
    def read_rows(self, table: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
        """`read(table[rows], offsets)` with no gradient. The largest product is made once a row."""
        if not self._is_compiled_for(table):
            return self.read_packed(table[rows], offsets)
        halves = []
        for reverse, (input_weights, weights, input_bias, bias) in enumerate(self.all_weights):
            gates = torch.addmm(input_bias + bias, table, input_weights.T).index_select(0, rows)
            halves.append(_recur(gates, weights, offsets.contiguous(), reverse)[1])
        return torch.cat(halves, dim=1)

    def _is_compiled_for(self, inputs: Tensor) -> bool:
        fits = inputs.is_cpu and inputs.dtype == torch.float32 and self.hidden_size % 16 == 0
        return bool(KERNEL) and fits

    def read_packed(self, inputs: Tensor, offsets: Tensor) -> Tensor:
        positions = torch.arange(len(inputs)).split(offsets.diff().tolist())
        packing = pack_sequence(list(positions), enforce_sorted=False)
        order = packing.data.to(inputs.device)
        outputs, _ = self(PackedSequence(inputs[order], packing.batch_sizes))
        return outputs.data[order.argsort()]


def _run(step: Any, tensors: list[Tensor], offsets: Tensor, units: int, reverse: int) -> None:
    addresses = [tensor.data_ptr() for tensor in (*tensors, offsets)]
    step(*addresses, len(offsets) - 1, units, reverse)


def _recur(gates: Tensor, weights: Tensor, offsets: Tensor, reverse: int) -> Tensor:
    """One direction's cells, hidden states and previous hidden states."""
    units = weights.shape[1]
    states = gates.new_empty(3, len(gates), units)
    _run(KERNEL.forward, [gates, *states, weights.T.contiguous()], offsets, units, reverse)
    return states


class _CompiledLSTM(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, offsets: Tensor, *parameters: Tensor) -> Tensor:
        outputs, saved = [], []
        for reverse in (0, 1):
            input_weights, weights, input_bias, bias = parameters[4 * reverse : 4 * reverse + 4]
            gates = torch.addmm(input_bias + bias, inputs, input_weights.T)
            cells, hidden, previous = _recur(gates, weights, offsets, reverse)
            outputs.append(hidden)
            saved += [gates, cells, previous, input_weights, weights]
        ctx.save_for_backward(inputs, offsets, *saved)
        return torch.cat(outputs, dim=1)

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        inputs, offsets, *saved = ctx.saved_tensors
        # Frozen vectors need no gradient, which saves a third of the largest products.
        d_inputs = torch.zeros_like(inputs) if ctx.needs_input_grad[0] else None
        d_parameters = []
        for reverse, d_half in enumerate(d_outputs.chunk(2, dim=1)):
            gates, cells, previous, input_weights, weights = saved[5 * reverse : 5 * reverse + 5]
            d_hidden = d_half.clone(memory_format=torch.contiguous_format)
            d_gates = torch.empty_like(gates)
            tensors = [gates, cells, d_hidden, d_gates, weights.contiguous()]
            _run(KERNEL.backward, tensors, offsets, weights.shape[1], reverse)
            d_bias = d_gates.sum(dim=0)
            d_parameters += [d_gates.T @ inputs, d_gates.T @ previous, d_bias, d_bias.clone()]
            if d_inputs is not None:
                d_inputs.addmm_(d_gates, input_weights)
        return d_inputs, None, *d_parameters
