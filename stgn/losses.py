"""The call that every criterion shares, and the base losses."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

IGNORED = -100


class Criterion(nn.Module):
    """`criterion(logits, labels, ids)` is the mean loss over the labels that are not −100.

    Logits have shape (..., classes); labels and ids have the shape (...). For a base loss of your
    own, subclass this and write `losses`.
    """

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """One loss a sample, from float32 logits (samples, classes)."""
        raise NotImplementedError

    def forward(self, logits: Tensor, labels: Tensor, ids: Tensor | None = None) -> Tensor:
        logits, labels, ids = _labelled(logits, labels, ids)
        with torch.autocast(logits.device.type, enabled=False):
            return self._mean_loss(logits, labels, ids)

    def after_backward(self, parameters: Iterable[Tensor], loss_scale: float = 1.0) -> None:
        """Call once an optimiser step, before clipping. Only GNMP does anything here."""

    def _mean_loss(self, logits: Tensor, labels: Tensor, ids: Tensor | None) -> Tensor:
        return mean(self.losses(logits, labels))


class CrossEntropy(Criterion):
    """Plain training."""

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels, reduction="none")


class GCE(Criterion):
    """Generalised cross-entropy, (1 − p^q) / q: cross-entropy as q → 0, absolute error at 1."""

    def __init__(self, q: float = 0.7) -> None:
        super().__init__()
        require(0 < q <= 1, f"q must be above 0 and at most 1, not {q}")
        self.q = q

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        surprise = functional.cross_entropy(logits, labels, reduction="none")
        return -torch.expm1(-self.q * surprise) / self.q


class ForwardCorrection(Criterion):
    """Cross-entropy of softmax(logits) · matrix, so that the logits model the true label.

    `matrix[i][j]` is P(given label j | true label i).
    """

    matrix: Tensor

    def __init__(self, matrix: Tensor | Sequence[Sequence[float]]) -> None:
        super().__init__()
        matrix = torch.as_tensor(matrix, dtype=torch.float32).clone()
        square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
        require(square, f"the matrix must be square, not of shape {tuple(matrix.shape)}")
        require(bool((matrix >= 0).all()), "the matrix holds a negative or missing probability")
        rows, columns = (bool(((matrix.sum(axis) - 1).abs() < 1e-3).all()) for axis in (1, 0))
        hint = "; its columns do, so transpose it" if columns else ""
        require(rows, f"each row of the matrix (one true label) must sum to 1{hint}")
        self.register_buffer("matrix", matrix)

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        # In logs, so that a saturated softmax still has a gradient.
        channel = (self.matrix.to(logits) + 1e-7).log().T.index_select(0, labels)
        return -(logits.log_softmax(1) + channel).logsumexp(1)


class NoiseModel(ForwardCorrection):
    """Forward correction by the matrix counted on a sample whose true labels are known.

    Hedderich et al. (2021) alternate a pass over that sample, with `CrossEntropy`, and a pass over
    noisy samples with this criterion. A class that the sample lacks is taken to be noise-free.
    """

    def __init__(self, true_labels: Tensor, given_labels: Tensor, num_classes: int) -> None:
        true, given = (torch.as_tensor(x).long().flatten() for x in (true_labels, given_labels))
        require(len(true) == len(given), f"{len(true)} true labels but {len(given)} given ones")
        pairs = torch.stack([true, given])[:, (true != IGNORED) & (given != IGNORED)]
        known = bool(((pairs >= 0) & (pairs < num_classes)).all())
        require(known, f"labels must be {IGNORED} or lie in 0..{num_classes - 1}")
        counts = torch.bincount(pairs[0] * num_classes + pairs[1], minlength=num_classes**2)
        counts = counts.reshape(num_classes, num_classes).float()
        counts += torch.diag(counts.sum(1) == 0)
        super().__init__(counts / counts.sum(1, keepdim=True))


def mean(losses: Tensor) -> Tensor:
    """Zero, with a zero gradient, where there is nothing to average."""
    return losses.mean() if len(losses) else losses.sum()


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _labelled(
    logits: Tensor, labels: Tensor, ids: Tensor | None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Flatten to (samples, classes) in float32, without the ignored positions."""
    if logits.shape[:-1] != labels.shape:
        raise ValueError(
            f"logits of shape {tuple(logits.shape)} need labels of shape "
            f"{tuple(logits.shape[:-1])}, not {tuple(labels.shape)}; the classes come last"
        )
    if labels.is_floating_point():
        raise ValueError(f"labels must be class indices, not {labels.dtype}")
    if ids is not None:
        ids = torch.as_tensor(ids, device=logits.device)
        if ids.shape != labels.shape:
            raise ValueError(
                f"ids have shape {tuple(ids.shape)} but labels {tuple(labels.shape)}; "
                "every label needs an id of its own (for tokens, see stgn.token_ids)"
            )
        ids = ids.flatten().long()
    logits, labels = logits.float().reshape(-1, logits.shape[-1]), labels.flatten().long()
    kept = labels != IGNORED
    if kept.all():
        return logits, labels, ids
    return logits[kept], labels[kept], None if ids is None else ids[kept]
