"""Giving samples and tokens the ids that per-sample state needs."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset

from stgn.losses import IGNORED, require

ID_COLUMNS = ("ids", "first_id")


class Numbered(Dataset[dict[str, Any]]):
    """A dataset of dicts, each with one more entry; `num_samples` is what STGN asks for.

    An example with one label gains `ids`, its index. An example with a label a token gains
    `first_id`, a single number that any collator can batch; `token_ids` expands it.
    """

    def __init__(self, dataset: Any) -> None:
        require(len(dataset) > 0, "the dataset is empty")
        self.dataset = dataset
        self.first_ids: list[int] | None = None
        self.num_samples = len(dataset)
        if _labels(dataset[0]).ndim:
            labels = (_labels(dataset[index]) for index in range(len(dataset)))
            self.first_ids = [0, *accumulate(int((row != IGNORED).sum()) for row in labels)]
            self.num_samples = self.first_ids.pop()

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> dict[str, Any]:
        if self.first_ids is None:
            return {**self.dataset[index], "ids": index}
        return {**self.dataset[index], "first_id": self.first_ids[index]}


def token_ids(first_id: Tensor, labels: Tensor) -> Tensor:
    """Ids for labels (sentences, positions), counting up from each sentence's first id.

    Ignored positions take no id, so the result does not depend on padding.
    """
    return first_id.to(labels.device)[:, None] + (labels != IGNORED).cumsum(1) - 1


def _labels(example: Any) -> Tensor:
    names = [
        name for name in ("labels", "label") if isinstance(example, Mapping) and name in example
    ]
    require(bool(names), "each example must be a dict with an entry 'labels' or 'label'")
    return torch.as_tensor(example[names[0]])
