"""A user's criterion in the training loop, with its faults put into words."""

from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor

import stgn
from noiseperf.models.loop import Method
from noiseperf.models.own.code import OwnCodeError, running

CALL = "criterion(logits, labels, ids)"


class OwnLoss(Method):
    def __init__(self, criterion: Any, name: str, rate_read: Callable[[], bool]) -> None:
        self.who, self.rate_read = f"your loss {name}", rate_read
        if not callable(criterion) or isinstance(criterion, type):
            raise OwnCodeError(
                f"{self.who} returned a {type(criterion).__name__}; "
                f"it must return a module that is called as {CALL}"
            )
        super().__init__(Checked(criterion, self.who))

    def backward(self, loss: Tensor) -> None:
        with running(self.who, "in the backward pass"):
            loss.backward()

    def record(self) -> dict[str, Any]:
        return {"used_noise_rate": self.rate_read()}


class Checked(stgn.Criterion):
    def __init__(self, inner: Any, who: str) -> None:
        super().__init__()
        self.inner, self.who = inner, who

    def forward(self, logits: Tensor, labels: Tensor, ids: Tensor | None = None) -> Tensor:
        with running(self.who, f"in {CALL}"):
            loss = self.inner(logits, labels, ids)
        if fault := _fault(loss):
            raise OwnCodeError(
                f"{self.who} returned {fault}; it must return the batch's mean loss, "
                "as a finite scalar tensor with a gradient"
            )
        return loss

    def after_backward(self, parameters: Iterable[Tensor], loss_scale: float = 1.0) -> None:
        if hasattr(self.inner, "after_backward"):
            with running(self.who, "in after_backward"):
                self.inner.after_backward(parameters)


def _fault(loss: object) -> str | None:
    if not isinstance(loss, Tensor):
        return f"a {type(loss).__name__}"
    if loss.numel() != 1:
        return f"a tensor of shape {tuple(loss.shape)}"
    if not loss.requires_grad:
        return "a tensor with no gradient"
    return None if loss.isfinite() else str(loss.item())
