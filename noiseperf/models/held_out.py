"""Training that reads all the text, but never sees the labels of some units."""

import numpy as np

from noiseperf.corpus.items import Flags
from noiseperf.corpus.labels import Labels
from noiseperf.models.loop import Method, Pass
from noiseperf.models.model import Model


class HeldOut(Method):
    def __init__(self, hidden: Flags) -> None:
        super().__init__()
        self.hidden = hidden

    def plan(self, epoch: int, split: Labels, model: Model, rng: np.random.Generator) -> list[Pass]:
        return [Pass(split, self.criterion, used=~self.hidden)]
