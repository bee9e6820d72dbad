"""AdamW's state, in tensors that the compiled step can share.

The update is PyTorch's function. Its optimiser class would import the compiler, which takes longer
than a whole trial of the default model.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    def __init__(
        self, parameters: Sequence[Tensor], betas: tuple[float, float], weight_decay: float = 0.0
    ) -> None:
        self.parameters, self.betas, self.weight_decay = parameters, betas, weight_decay
        self.means = [torch.zeros_like(each) for each in parameters]  # of the gradients
        self.squares = [torch.zeros_like(each) for each in parameters]
        self.steps = [torch.zeros((), device=each.device) for each in parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update each parameter that has a gradient, and clear that."""
        used = [at for at, each in enumerate(self.parameters) if each.grad is not None]
        every = self.parameters, self.means, self.squares, self.steps
        parameters, means, squares, steps = ([tensors[at] for at in used] for tensors in every)
        gradients: list[Any] = [each.grad for each in parameters]
        adamw(
            *(parameters, gradients, means, squares, [], steps),
            fused=True,
            lr=rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for each in parameters:
            each.grad = None
