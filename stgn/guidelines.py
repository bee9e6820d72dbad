"""Guidelines: the votes that raise or lower each sample's σ."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from stgn.losses import require


@dataclass(frozen=True)
class Evidence:
    """What one training step shows of its samples: one row each, from all ranks."""

    ids: Tensor
    labels: Tensor
    probabilities: Tensor  # (samples, classes)
    losses: Tensor
    forgetting_events: Tensor  # this step's included
    new_epoch: bool


# One vote a sample, from −1 (the label looks right) to +1 (wrong); or None, to abstain.
Guideline = Callable[[Evidence], Tensor | None]


class LossQuantile(nn.Module):
    """+1 above the (1 − noise_rate) quantile of the losses in this epoch's last batches."""

    def __init__(self, noise_rate: float, window: int) -> None:
        super().__init__()
        require(window >= 1, f"window must be at least 1 batch, not {window}")
        self.noise_rate = noise_rate
        self.recent: deque[np.ndarray] = deque(maxlen=window)

    def forward(self, evidence: Evidence) -> Tensor:
        if evidence.new_epoch:
            self.recent.clear()
        batch = evidence.losses.numpy(force=True)
        self.recent.append(batch)
        losses = np.concatenate(self.recent)
        # One selection is much quicker than torch.quantile's sort. The quantile interpolates two
        # neighbouring losses, so the lower one decides every vote but its own.
        position = round((1 - self.noise_rate) * (len(losses) - 1), 6)
        index = int(position)
        losses.partition(index)
        votes = np.sign(batch - losses[index])
        if position > index and losses[index + 1 :].min() > losses[index]:
            votes[votes == 0] = -1
        return torch.from_numpy(votes).to(evidence.losses.device)

    def get_extra_state(self) -> Tensor:
        """One tensor, a batch a row, so that the state dict suits safetensors."""
        rows = [torch.from_numpy(batch) for batch in self.recent] or [torch.empty(0)]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=torch.nan)

    def set_extra_state(self, state: Tensor) -> None:
        self.recent.clear()
        self.recent.extend(row[~np.isnan(row)] for row in state.numpy(force=True))


class Forgetting(nn.Module):
    """+1 from `threshold` forgetting events on; abstains if no sample of the batch has so many."""

    def __init__(self, threshold: int) -> None:
        super().__init__()
        require(threshold >= 0, f"forgetting_threshold must be 0 or more, not {threshold}")
        self.threshold = threshold

    def forward(self, evidence: Evidence) -> Tensor | None:
        forgotten = evidence.forgetting_events.numpy(force=True) >= self.threshold
        if not forgotten.any():
            return None
        return torch.from_numpy(forgotten * np.float32(2) - 1).to(evidence.ids.device)


def poll(guideline: Guideline, evidence: Evidence) -> Tensor | None:
    """A guideline's votes. A user's are checked, as a bad one would spoil σ without a sign."""
    votes = guideline(evidence)
    if votes is not None and type(guideline) not in (LossQuantile, Forgetting):
        fitting = isinstance(votes, Tensor) and votes.shape == evidence.ids.shape
        require(
            fitting and votes.dtype != torch.bool and bool(votes.isfinite().all()),
            f"a guideline must return None, or {len(evidence.ids)} numbers from −1 to +1, one a "
            "sample; for a condition, use torch.where(condition, 1.0, -1.0)",
        )
    return votes
