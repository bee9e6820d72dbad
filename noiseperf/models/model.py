"""A network with what it needs to label text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from noiseperf.corpus.items import Flags
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.models.architecture import Batcher, output_layer

PREDICTION_BATCH_FACTOR = 4


@dataclass(frozen=True)
class Prediction:
    text: Labels
    probabilities: NDArray[np.float32]  # (units, classes)
    boundaries: Flags  # tokens that start a new entity even after one of the same class
    whole_spans: bool = False  # false for the window model, which labels each token by itself

    @property
    def split(self) -> Labels:
        """The text with its most probable labels."""
        if isinstance(self.text, SpanLabels) and not self.whole_spans:
            return self.text.relabel(self.probabilities.argmax(axis=1), self.boundaries)
        return Probabilities(self.text, self.probabilities, self.boundaries).likeliest


@dataclass(frozen=True)
class Model:
    network: nn.Module
    architecture: Batcher
    batch_size: int

    @torch.no_grad()
    def predict(self, split: Labels) -> Prediction:
        self.network.eval()
        batches = self.architecture.batches(split, self.batch_size * PREDICTION_BATCH_FACTOR, None)
        outputs = torch.cat([self.network(*batch.inputs) for batch in batches]).float().cpu()
        outputs = outputs[torch.cat([batch.ids for batch in batches]).argsort()]
        classes = len(split.labels)
        boundaries = (outputs[:, classes:] > 0).any(dim=1)
        probabilities = outputs[:, :classes].softmax(dim=1).numpy()
        return Prediction(split, probabilities, boundaries.numpy(), outputs.shape[1] > classes)

    @torch.no_grad()
    def without_hooks(self, split: Labels) -> Self:
        """A method may shift the logits with a hook, which no file holds: move that into the bias.

        Only the weights are of use afterwards.
        """
        self.network.eval()
        inputs = self.architecture.batches(split.select(np.arange(1)), 1, None)[0].inputs
        shift = (self.network(*inputs) - self.network.forward(*inputs))[0]
        if shift.any():
            output_layer(self.network).bias.add_(shift)
        return self
