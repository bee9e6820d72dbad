"""Gradient noise on top of any base loss: the shared mechanism, and the untailored baselines."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from stgn.distributed import rank
from stgn.losses import Criterion, CrossEntropy, mean, require

PATIENT_CALLS = 200  # more batches than anyone accumulates into one step


class Perturbation(Criterion):
    """A base loss with noise. In `eval()` or under `no_grad` it is the base loss alone.

    The noise depends only on the seed and on a count of draws, both in the state dict. So a resumed
    run repeats it, and the global generator, which dropout uses, is left alone.
    """

    seed: Tensor
    draws: Tensor

    def __init__(self, sigma: float, base: Criterion | None, seed: int) -> None:
        super().__init__()
        require(0 <= sigma < math.inf, f"sigma must be 0 or more, not {sigma}")
        self.base = CrossEntropy() if base is None else base
        has_losses = isinstance(self.base, Criterion) and type(self.base).losses != Criterion.losses
        require(
            has_losses and not isinstance(base, Perturbation),
            f"base must be a loss such as stgn.GCE(), not {type(base).__name__}",
        )
        self.register_buffer("seed", torch.tensor(seed))
        self.register_buffer("draws", torch.tensor(0))

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.base.losses(logits, labels)

    def _next_generator(self, device: torch.device, stream: int) -> torch.Generator:
        self.draws.add_(1)
        # Python's hash of a tuple of integers is the same in every process.
        return torch.Generator(device).manual_seed(hash((int(self.seed), int(self.draws), stream)))


class LogitPerturbation(Perturbation):
    """Noise on the gradient of the batch-mean loss with respect to the logits."""

    def _noise(
        self, logits: Tensor, labels: Tensor, ids: Tensor | None, losses: Tensor, gradient: Tensor
    ) -> Tensor:
        raise NotImplementedError

    def _mean_loss(self, logits: Tensor, labels: Tensor, ids: Tensor | None) -> Tensor:
        if not (self.training and logits.requires_grad and torch.is_grad_enabled()):
            return super()._mean_loss(logits, labels, ids)
        detached = logits.detach().requires_grad_()
        losses = self.losses(detached, labels)
        loss = mean(losses)
        (gradient,) = torch.autograd.grad(loss, detached)
        noise = self._noise(logits.detach(), labels, ids, losses.detach(), gradient)
        if any(parameter.requires_grad for parameter in self.base.parameters()):
            # The base's own parameters need the real loss in the graph.
            only_noise = _WithGradient.apply(logits, torch.zeros_like(loss), noise)
            return super()._mean_loss(logits, labels, ids) + only_noise
        return _WithGradient.apply(logits, loss.detach(), noise.add_(gradient))

    def _draw(self, like: Tensor, *, uniform: bool = False) -> Tensor:
        """Standard normal, or uniform on (−½, ½); independent between ranks."""
        generator, drawn = self._next_generator(like.device, rank()), torch.empty_like(like)
        if uniform:
            return drawn.uniform_(-0.5, 0.5, generator=generator)
        return drawn.normal_(generator=generator)


class GNMO(LogitPerturbation):
    """Gaussian noise of deviation `sigma` on the logits' gradient, whatever the batch size."""

    def __init__(
        self, sigma: float = 0.05, *, base: Criterion | None = None, seed: int = 0
    ) -> None:
        super().__init__(sigma, base, seed)
        self.sigma = sigma

    def _noise(
        self, logits: Tensor, labels: Tensor, ids: Tensor | None, losses: Tensor, gradient: Tensor
    ) -> Tensor:
        return self.sigma * self._draw(logits)


class SLN(LogitPerturbation):
    """Stochastic label noise: the gradient of cross-entropy with the target one-hot + sigma · z."""

    def __init__(self, sigma: float = 0.5, *, base: Criterion | None = None, seed: int = 0) -> None:
        super().__init__(sigma, base, seed)
        self.sigma = sigma

    def _noise(
        self, logits: Tensor, labels: Tensor, ids: Tensor | None, losses: Tensor, gradient: Tensor
    ) -> Tensor:
        z = self._draw(logits)
        return (logits.softmax(1) * z.sum(1, keepdim=True) - z) * (self.sigma / max(len(z), 1))


class GNMP(Perturbation):
    """Gaussian noise of deviation `sigma` on every parameter's gradient.

    The loop must call `after_backward(model.parameters())` before it clips and steps.
    """

    def __init__(
        self, sigma: float = 5e-3, *, base: Criterion | None = None, seed: int = 0
    ) -> None:
        super().__init__(sigma, base, seed)
        self.sigma = sigma
        self.calls = 0

    def _mean_loss(self, logits: Tensor, labels: Tensor, ids: Tensor | None) -> Tensor:
        self.calls += self.training and logits.requires_grad
        if self.calls == PATIENT_CALLS and not self.draws:
            warnings.warn(
                "GNMP has added no noise: call criterion.after_backward(model.parameters()) "
                "between backward() and the optimiser's step",
                stacklevel=2,
            )
        return super()._mean_loss(logits, labels, ids)

    def after_backward(self, parameters: Iterable[Tensor], loss_scale: float = 1.0) -> None:
        """`loss_scale` is the GradScaler's scale, if the gradients have not been unscaled yet."""
        if not self.training:
            return
        generators: dict[torch.device, torch.Generator] = {}
        for gradient in (p.grad for p in parameters if p.grad is not None):
            if gradient.device not in generators:
                # One stream for all ranks, or their replicas would drift apart.
                generators[gradient.device] = self._next_generator(gradient.device, 0)
            z = torch.empty_like(gradient, dtype=torch.float32)
            z.normal_(generator=generators[gradient.device])
            gradient.add_(z, alpha=self.sigma * loss_scale)


class _WithGradient(torch.autograd.Function):
    """A loss of a given value and a given gradient.

    Unlike a hook's, this noise scales with the loss, as accumulation and loss scaling need. Unlike
    the term Σ noise · logits, it survives logits of −inf.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, value: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return value.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None, None]:
        return scale * ctx.saved_tensors[0], None, None
