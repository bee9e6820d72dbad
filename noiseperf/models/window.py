"""The published model (Hedderich et al.): a classifier of each token in its 7-token window."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from noiseperf.corpus.labels import Labels
from noiseperf.models.architecture import Batch
from noiseperf.models.lexicon import PADDING, Lexicon, WordInputs
from noiseperf.models.recipes import Recipe
from noiseperf.models.window_lstm import final_states

CONTEXT = 3
HEAD_UNITS = 100


class WindowNetwork(nn.Module):
    def __init__(self, lexicon: Lexicon, units: int, classes: int) -> None:
        super().__init__()
        self.words = WordInputs(lexicon)
        self.lstm = nn.LSTM(self.words.width, units, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(2 * units, HEAD_UNITS), nn.ReLU(), nn.Linear(HEAD_UNITS, classes)
        )

    def forward(self, windows: Tensor) -> Tensor:
        # As published: the two final states, not those at the centre token.
        words, rows = windows.unique(return_inverse=True)
        return self.head(final_states(self.lstm, self.words(words), rows))


@dataclass(frozen=True)
class WindowModel:
    lexicon: Lexicon
    recipe: Recipe
    classes: int

    def build(self) -> nn.Module:
        return WindowNetwork(self.lexicon, self.recipe.units, self.classes)

    def batches(self, split: Labels, size: int, rng: np.random.Generator | None) -> list[Batch]:
        """Windows run across sentences; only the ends of the split are padded."""
        words, _ = self.lexicon.encode(split)
        padded = torch.from_numpy(np.pad(words, CONTEXT, constant_values=PADDING))
        windows = padded.unfold(0, 2 * CONTEXT + 1, 1)
        order = np.arange(len(words)) if rng is None else rng.permutation(len(words))
        return [Batch((windows[ids],), ids) for ids in torch.from_numpy(order).split(size)]
