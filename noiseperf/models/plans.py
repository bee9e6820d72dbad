"""Methods that are more than a criterion."""

import math

import numpy as np
import torch
from torch import Tensor, nn

import stgn
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.models.doubt import outside_doubt, unlike_names
from noiseperf.models.loop import Method, Pass
from noiseperf.models.model import Model


class NoiseModelPlan(Method):
    """Each epoch: the clean sample with cross-entropy, then noisy labels through its matrix.

    The noisy pass is a fresh draw of about `subset` times the sample's size, as in Hedderich et al.
    """

    passes_over_all = False

    def __init__(self, given: Split, units: Indices, true: Indices, subset: float) -> None:
        pairs = torch.tensor(true), torch.tensor(given.classes[units])
        super().__init__(stgn.NoiseModel(*pairs, len(given.labels)))
        classes = given.classes.copy()
        classes[units] = true
        rows = np.unique(
            given.sentence_of_token[units] if isinstance(given, TaggedSplit) else units
        )
        used = np.isin(given.units_of(rows), units)
        self.clean = Pass(given.relabel(classes).select(rows), stgn.CrossEntropy(), used)
        self.share = min(subset * len(units) / len(classes), 1)

    def plan(self, epoch: int, split: Split, model: Model, rng: np.random.Generator) -> list[Pass]:
        rows = rng.choice(len(split), math.ceil(self.share * len(split)), replace=False)
        return [self.clean, Pass(split.select(rows), self.criterion)]


class MissedEntitiesPlan(Method):
    """Doubts O on words shaped like names, and ignores entities that have no such word."""

    def __init__(self, given: TaggedSplit, purity: float) -> None:
        super().__init__(stgn.MissedEntities(torch.tensor(outside_doubt(given, purity))))
        self.used = ~unlike_names(given)

    def plan(self, epoch: int, split: Split, model: Model, rng: np.random.Generator) -> list[Pass]:
        return [Pass(split, self.criterion, self.used)]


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
