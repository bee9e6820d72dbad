"""A loss for tagging corpora in which entities were missed."""

import torch
from torch import Tensor

from stgn.losses import Criterion, mean, require


class MissedEntities(Criterion):
    """Cross-entropy in which an O label may also mean "an entity, of any type".

    `doubt[id]` is the probability that the token is an entity although it is labelled O. Its target
    is that much "not O", which leaves the type to the model, and O for the rest. The doubt of a
    token that is labelled as an entity is not used.
    """

    doubt: Tensor

    def __init__(self, doubt: Tensor, outside: int = 0) -> None:
        super().__init__()
        doubt = torch.as_tensor(doubt, dtype=torch.float32).clone()
        valid = doubt.ndim == 1 and bool(((doubt >= 0) & (doubt <= 1)).all())
        require(valid, "doubt must hold one probability for each id")
        self.register_buffer("doubt", doubt)
        self.outside = outside

    def _mean_loss(self, logits: Tensor, labels: Tensor, ids: Tensor | None) -> Tensor:
        log_probabilities = logits.log_softmax(1).clamp(min=-1e30)  # lerp makes NaN of −inf
        losses = -log_probabilities.gather(1, labels[:, None]).squeeze(1)
        if not self.training:
            return mean(losses)
        if ids is None:
            raise ValueError("MissedEntities needs ids: criterion(logits, labels, ids)")
        doubt = self.to(logits.device).doubt.index_select(0, ids).float() * (labels == self.outside)
        types = [index for index in range(logits.shape[1]) if index != self.outside]
        return mean(losses.lerp(-log_probabilities[:, types].logsumexp(1), doubt))
