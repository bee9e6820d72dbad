"""Base losses. Each maps float32 logits (units, classes) and labels to one loss a unit."""

import torch
from torch import Tensor, nn

IGNORED = -100


class CrossEntropy(nn.Module):
    """Plain training."""

    def forward(self, logits: Tensor, labels: Tensor, ids: Tensor | None = None) -> Tensor:
        flat, labels = logits.float().flatten(0, -2), labels.flatten()
        total = nn.functional.cross_entropy(flat, labels, reduction="sum")
        return total / torch.count_nonzero(labels != IGNORED).clamp(min=1)
