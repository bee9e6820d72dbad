"""Methods that are more than a criterion."""

import numpy as np
import torch
from torch import Tensor, nn

import stgn
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.training.loop import Method, Pass
from noiseperf.training.model import Model


class NoiseModelPlan(Method):
    """Each epoch: the clean sample with cross-entropy, then noisy labels through its matrix.

    With `subset`, the noisy pass draws that many times the sample's size, as Hedderich et al. do.
    """

    def __init__(self, given: Split, units: Indices, true: Indices, subset: float | None) -> None:
        pairs = torch.tensor(true), torch.tensor(given.classes[units])
        super().__init__(stgn.NoiseModel(*pairs, len(given.labels)))
        classes = given.classes.copy()
        classes[units] = true
        rows = np.unique(
            given.sentence_of_token[units] if isinstance(given, TaggedSplit) else units
        )
        used = np.isin(given.units_of(rows), units)
        self.clean = Pass(given.relabel(classes).select(rows), stgn.CrossEntropy(), used)
        self.draws = subset and round(min(subset * len(units), 20 * len(classes)))

    def plan(self, epoch: int, split: Split, model: Model, rng: np.random.Generator) -> list[Pass]:
        used = None
        if self.draws:
            used = np.zeros(len(split.classes), dtype=bool)
            used[rng.integers(len(used), size=self.draws)] = True
        return [self.clean, Pass(split, self.criterion, used)]


class OutsideBias(Method):
    """Plain training; at prediction the O logit is lowered, trading precision for recall."""

    def __init__(self, bias: float) -> None:
        super().__init__()
        self.bias = bias

    def plan(self, epoch: int, split: Split, model: Model, rng: np.random.Generator) -> list[Pass]:
        if epoch == 0:
            model.network.register_forward_hook(self.lower_outside)
        return super().plan(epoch, split, model, rng)

    def lower_outside(self, network: nn.Module, _: object, logits: Tensor) -> None:
        if not network.training:
            logits[:, 0] -= self.bias
