"""The transformers Trainer with any criterion. Needs `accelerate`, as the Trainer does."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from stgn.ids import ID_COLUMNS, token_ids
from stgn.losses import IGNORED, Criterion, require

STATE_FILE = "criterion.safetensors"


class Trainer(transformers.Trainer):
    """Takes `criterion=` beside the usual arguments. Wrap the training set in `stgn.Numbered`."""

    _fresh_state: dict[str, Any] | None = None

    def __init__(self, *args: Any, criterion: Criterion, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require(
            self.compute_loss_func is None and self.label_smoother is None,
            "the criterion is the loss: drop compute_loss_func and label_smoothing_factor",
        )
        self.criterion = criterion.to(self.args.device)
        self.data_collator: Any = _KeepingIds(self.data_collator)
        self._labels_per_batch: float | None = None
        if self.model_init is not None:
            self._fresh_state = deepcopy(criterion.state_dict())

    def call_model_init(self, *args: Any, **kwargs: Any) -> nn.Module:
        """A new model starts with no history, as in a search of hyperparameters."""
        if self._fresh_state is not None:
            self.criterion.load_state_dict(self._fresh_state)
        return super().call_model_init(*args, **kwargs)

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], None]:
        """Count the labels of one optimiser step, over all its batches and ranks."""
        batches, _ = super().get_batch_samples(*args, **kwargs)
        if batches:
            count = sum(int((_labels(batch) != IGNORED).sum()) for batch in batches)
            counts = self.accelerator.gather(torch.tensor([count], device=self.args.device))
            self._labels_per_batch = max(int(counts.sum()), 1) / len(counts) / len(batches)
        # Given no count, the Trainer divides each loss by the number of batches.
        return batches, None

    def compute_loss(
        self, model: nn.Module, inputs: Any, return_outputs: bool = False, *_: Any, **__: Any
    ) -> Any:
        labels = _labels(inputs)
        ids = token_ids(inputs["first_id"], labels) if "first_id" in inputs else inputs.get("ids")
        outputs = model(**{k: v for k, v in inputs.items() if k not in ("labels", *ID_COLUMNS)})
        if not isinstance(outputs, Mapping):
            outputs = {"logits": outputs if isinstance(outputs, Tensor) else outputs[0]}
        loss = self.criterion.train(model.training)(outputs["logits"], labels, ids)
        if model.training and self._labels_per_batch:
            # Batches hold different numbers of labels; weigh them as one large batch would.
            loss = loss * ((labels != IGNORED).sum() / self._labels_per_batch)
        return (loss, outputs) if return_outputs else loss

    def training_step(self, model: nn.Module, *args: Any, **kwargs: Any) -> Tensor:
        loss = super().training_step(model, *args, **kwargs)
        if self.accelerator.sync_gradients:
            scaler = self.accelerator.scaler
            self.criterion.after_backward(model.parameters(), scaler.get_scale() if scaler else 1.0)
        return loss

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        columns: Any = self._signature_columns
        columns += [name for name in ("labels", *ID_COLUMNS) if name not in columns]

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            state = self.criterion.state_dict()
            save_file(state, Path(output_dir) / STATE_FILE, metadata={"format_version": "1"})

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint is not None and self.criterion.state_dict():
            path = Path(checkpoint) / STATE_FILE
            require(
                path.is_file(),
                f"{checkpoint} has no {STATE_FILE}, so the criterion cannot resume; "
                "to start afresh from its weights, load them with from_pretrained",
            )
            self.criterion.load_state_dict(load_file(path))


@dataclass
class _KeepingIds:
    """Takes the ids past a collator, as that for multiple choice cannot batch them."""

    collator: Callable[[list[Any]], Any]

    def __call__(self, rows: list[Any]) -> Any:
        names = [name for name in ID_COLUMNS if isinstance(rows[0], Mapping) and name in rows[0]]
        numbers = [name for name in names if isinstance(rows[0][name], int)]
        if not numbers:
            return self.collator(rows)
        batch = self.collator([{k: row[k] for k in row if k not in numbers} for row in rows])
        return {**batch, **{name: torch.tensor([row[name] for row in rows]) for name in numbers}}

    @property
    def tokenizer(self) -> Any:
        """The Trainer saves it with the model."""
        return getattr(self.collator, "tokenizer", None)


def _labels(batch: Any) -> Tensor:
    require("labels" in batch, f"the batch has no 'labels', only {', '.join(batch)}")
    return batch["labels"]
