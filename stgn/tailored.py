"""STGN: stochastic tailor-made gradient noise (Wu et al., EMNLP 2022)."""

import math
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stgn.distributed import gather_distinct, world_size
from stgn.guidelines import Evidence, Forgetting, Guideline, LossQuantile, poll
from stgn.losses import Criterion, require
from stgn.perturbations import LogitPerturbation

STEPS_TO_BOUND = 10  # unanimous votes that take σ from its start to 0, or to twice its start
DROWNING = 3  # noise of this many times a fresh model's gradient; the presets stay below 1.2


class STGN(LogitPerturbation):
    """Uniform noise on the logits' gradient, stronger for samples whose labels look wrong.

    Args:
        num_samples: ids lie in 0..num_samples − 1. A sample is a text, or a token.
        noise_rate: the share of labels thought to be wrong.
        sigma: σ₀. The noise joins the gradient of the batch's *mean* loss, so to keep its strength
            at another batch size, hold sigma × batch size fixed.
        base: the loss to perturb; cross-entropy by default.
        use_loss: let the paper's loss guideline vote.
        use_forgetting: let its forgetting guideline vote.
        guidelines: further ones. The guidelines that vote in a step weigh the same.
        window: W, the batches over which the loss quantile is taken.
        forgetting_threshold: λ, the forgetting events from which a label looks wrong.
        clip: K; the noise stays within K times the range of the batch's gradient. None: unbounded.
        divide_by_probability: the paper's factor 1 / softmax(logits), which its NER code omits.
        warn: say so if, at the first batch's size and number of classes, the noise would drown the
            gradient.

    Attributes:
        sigma: each sample's scale of noise.
        forgetting_events: how often each sample went from right to wrong.
        recent_loss: each sample's recent loss.
    """

    sigma: Tensor
    forgetting_events: Tensor
    recent_loss: Tensor
    was_right: Tensor
    seen_this_epoch: Tensor

    def __init__(
        self,
        num_samples: int,
        noise_rate: float,
        sigma: float = 5e-3,
        *,
        base: Criterion | None = None,
        use_loss: bool = True,
        use_forgetting: bool = True,
        guidelines: Sequence[Guideline] = (),
        window: int = 20,
        forgetting_threshold: int = 2,
        clip: float | None = 20.0,
        divide_by_probability: bool = True,
        seed: int = 0,
        warn: bool = True,
    ) -> None:
        super().__init__(sigma, base, seed)
        require(num_samples >= 1, f"num_samples must be at least 1, not {num_samples}")
        require(0 <= noise_rate <= 1, f"noise_rate must be a fraction in [0, 1], not {noise_rate}")
        require(clip is None or clip > 0, f"clip must be above 0, or None, not {clip}")
        self.initial_sigma = sigma
        self.clip = clip
        self.divide_by_probability = divide_by_probability
        self.warn = warn
        self.guidelines: list[Guideline] = [
            *([LossQuantile(noise_rate, window)] if use_loss else []),
            *([Forgetting(forgetting_threshold)] if use_forgetting else []),
            *guidelines,
        ]
        self.voters = nn.ModuleList(g for g in self.guidelines if isinstance(g, nn.Module))
        self.register_buffer("sigma", torch.full((num_samples,), sigma, dtype=torch.float32))
        self.register_buffer("forgetting_events", torch.zeros(num_samples, dtype=torch.int32))
        self.register_buffer("recent_loss", torch.zeros(num_samples, dtype=torch.float32))
        self.register_buffer("was_right", torch.zeros(num_samples, dtype=torch.bool))
        self.register_buffer("seen_this_epoch", torch.zeros(num_samples, dtype=torch.bool))

    def suspects(self) -> Tensor:
        """All ids, the likeliest wrong label first: by σ, and by recent loss where σ ties.

        Ids that never had a loss come last.
        """
        by_loss = self.recent_loss.argsort(descending=True, stable=True)
        # Rounded, or the order in which equal votes were summed would break the ties.
        level = (self.sigma / (self.initial_sigma or 1)).round(decimals=3)
        level[self.recent_loss == 0] = -1
        return by_loss[level[by_loss].argsort(descending=True, stable=True)]

    def _noise(
        self, logits: Tensor, labels: Tensor, ids: Tensor | None, losses: Tensor, gradient: Tensor
    ) -> Tensor:
        if ids is None:
            raise ValueError("STGN needs ids: criterion(logits, labels, ids); see stgn.Numbered")
        if self.sigma.device != logits.device:
            self.to(logits.device)
        if self.warn and len(ids):
            self._warn_if_drowning(*logits.shape)
        # With few classes, softmax is several times quicker down the columns than along the rows.
        probabilities = logits.T.softmax(0).T
        self._observe(ids, labels, probabilities, losses)
        noise = self._draw(logits, uniform=True).mul_(self.sigma.index_select(0, ids).unsqueeze(1))
        if self.divide_by_probability:
            noise /= probabilities.clamp(min=1e-12)
        if self.clip is not None and len(ids):
            low, high = gradient.aminmax()
            noise.clamp_(self.clip * low.item(), self.clip * high.item())
        return noise

    def _warn_if_drowning(self, batch: int, classes: int) -> None:
        """At a flat softmax, a row of the gradient has a norm of about 1 / batch."""
        self.warn = False
        spread = self.initial_sigma * (classes if self.divide_by_probability else 1) / 12**0.5
        if (ratio := spread * classes**0.5 * batch) > DROWNING:
            other = ", or pass divide_by_probability=False" if self.divide_by_probability else ""
            warnings.warn(
                f"with {batch} labels a batch and {classes} classes, STGN's noise starts at "
                f"{ratio:.0f} times the gradient, and the model may learn nothing; "
                f"lower sigma to about {self.initial_sigma / ratio:.0e}{other}",
                stacklevel=2,
            )

    def _observe(self, *columns: Tensor) -> None:
        """Update the state from the batch's ids, labels, probabilities and losses."""
        rows = gather_distinct(*columns) if world_size() > 1 else list(columns)
        # A step that overflowed in half precision is skipped by the scaler, and so it is here.
        if not len(rows[0]) or not math.isfinite(rows[3].sum()):
            return
        self._check_range(rows[0])
        repeated = self.seen_this_epoch.index_select(0, rows[0])
        new_epoch = bool(repeated.any())
        if new_epoch and self._completes_epoch(repeated):
            rows, new_epoch = [column[~repeated] for column in rows], False
        if new_epoch:
            self.seen_this_epoch.zero_()
        ids, labels, probabilities, losses = rows
        self.seen_this_epoch[ids] = True
        events = self._count_forgetting(ids, probabilities.max(1).indices == labels)
        self._vote(Evidence(ids, labels, probabilities, losses, events, new_epoch))

    def _completes_epoch(self, repeated: Tensor) -> bool:
        """Whether the repeats only fill up the last batch, as distributed samplers make them do."""
        fresh = len(repeated) - int(repeated.sum())
        return fresh > 0 and fresh == len(self.sigma) - int(self.seen_this_epoch.sum())

    def _count_forgetting(self, ids: Tensor, right: Tensor) -> Tensor:
        forgot = self.was_right.index_select(0, ids) > right
        events = self.forgetting_events.index_select(0, ids) + forgot
        # Indexing, since Apple GPUs have no index_copy_ before torch 2.8.
        self.forgetting_events[ids] = events
        self.was_right[ids] = right
        return events

    def _vote(self, evidence: Evidence) -> None:
        ids = evidence.ids
        loss = self.recent_loss.index_select(0, ids)
        self.recent_loss[ids] = loss.lerp_(evidence.losses.to(loss.dtype), 0.25)
        votes = [v for each in self.guidelines if (v := poll(each, evidence)) is not None]
        sigma = self.sigma.index_select(0, ids)
        for vote in votes:
            sigma.add_(vote, alpha=self.initial_sigma / STEPS_TO_BOUND / len(votes))
        self.sigma[ids] = sigma.clamp_(0, 2 * self.initial_sigma)

    def _check_range(self, ids: Tensor) -> None:
        low, high = map(int, ids.aminmax())
        if low < 0 or high >= len(self.sigma):
            raise ValueError(
                f"ids must lie in 0..{len(self.sigma) - 1} (num_samples is {len(self.sigma)}), "
                f"but this batch has {low if low < 0 else high}"
            )
