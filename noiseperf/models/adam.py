"""Adam, without the wrappers of `torch.optim`.

Those take longer than the update of a small model, and the first use imports PyTorch's compiler.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class Adam:
    """The arithmetic of `torch.optim.AdamW(fused=True)`, to the bit."""

    def __init__(
        self, parameters: Sequence[Tensor], betas: tuple[float, float], weight_decay: float = 0.0
    ) -> None:
        self.parameters, self.betas, self.weight_decay = parameters, betas, weight_decay
        self.states = [
            {
                "step": torch.zeros((), device=weights.device),
                "exp_avg": torch.zeros_like(weights),
                "exp_avg_sq": torch.zeros_like(weights),
            }
            for weights in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update each parameter that has a gradient, and clear that."""
        used = [
            (weights, gradient, *state.values())
            for weights, state in zip(self.parameters, self.states, strict=True)
            if (gradient := weights.grad) is not None
        ]
        if not used:
            return
        parameters, gradients, steps, means, squares = zip(*used, strict=True)
        torch._foreach_add_(steps, 1)
        torch._fused_adamw_(
            *(parameters, gradients, means, squares, (), steps),
            lr=rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for weights in parameters:
            weights.grad = None

    def tensors(self) -> list[list[Tensor]]:
        """The parameters, the means of their gradients, and the means of the squares."""
        moments = ([state[name] for state in self.states] for name in ("exp_avg", "exp_avg_sq"))
        return [list(self.parameters), *moments]

    @property
    def steps(self) -> int:
        return int(self.states[0]["step"])

    def count(self, steps: int) -> None:
        """Note steps that were taken elsewhere, on `tensors`."""
        for state in self.states:
            state["step"] += steps

    def state_dict(self) -> dict[str, Any]:
        return {"state": dict(enumerate(self.states))}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for index, state in saved["state"].items():
            for name, value in state.items():
                self.states[index][name].copy_(value)
