"""The default model: static word vectors, one bi-LSTM layer over the sentence, a linear layer."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from noiseperf.corpus.splits import Split, TaggedSplit, ranges
from noiseperf.models.architecture import Batch, group_by_length
from noiseperf.models.dropout import QuickDropout
from noiseperf.models.lexicon import Lexicon, WordInputs
from noiseperf.models.lstm import BiLSTM
from noiseperf.models.recipes import Recipe


class SentenceNetwork(nn.Module):
    """Logits for each token or, when `pooled`, for each sequence."""

    def __init__(self, lexicon: Lexicon, recipe: Recipe, outputs: int, pooled: bool) -> None:
        super().__init__()
        self.words = WordInputs(lexicon)
        self.lstm = BiLSTM(self.words.width, recipe.units)
        self.head = nn.Linear(2 * recipe.units, outputs)
        self.dropout = QuickDropout(recipe.dropout)
        self.pooled = pooled

    def forward(self, words: Tensor, offsets: Tensor) -> Tensor:
        if self.training or torch.is_grad_enabled():
            states = self.lstm.read(self.dropout(self.words(words)), offsets)
        else:
            distinct, rows = map(torch.from_numpy, np.unique(words.numpy(), return_inverse=True))
            states = self.lstm.read_rows(self.words(distinct), rows, offsets)
        if self.pooled:
            states = torch.segment_reduce(states, "max", offsets=offsets.to(states.device))
        return self.head(self.dropout(states))


class ChoiceNetwork(SentenceNetwork):
    """Scores the prompt followed by each answer."""

    def __init__(self, lexicon: Lexicon, recipe: Recipe, choices: int) -> None:
        super().__init__(lexicon, recipe, outputs=1, pooled=True)
        self.choices = choices

    def forward(self, words: Tensor, offsets: Tensor) -> Tensor:
        return super().forward(words, offsets).view(-1, self.choices)


@dataclass(frozen=True)
class SentenceModel:
    lexicon: Lexicon
    recipe: Recipe
    task: str
    classes: int

    def build(self) -> nn.Module:
        if self.task == "choice":
            return ChoiceNetwork(self.lexicon, self.recipe, self.classes)
        tagging = self.task == "tagging"
        outputs = self.classes + 1 if tagging else self.classes
        return SentenceNetwork(self.lexicon, self.recipe, outputs, pooled=not tagging)

    def batches(self, split: Split, size: int, rng: np.random.Generator | None) -> list[Batch]:
        words, offsets = self.lexicon.encode(split)
        starts = offsets[:-1].reshape(len(split), -1)  # a row has one sequence, or one an answer
        lengths = np.diff(offsets).reshape(len(split), -1)
        batches = []
        for rows in group_by_length(lengths.sum(axis=1), size, rng):
            tokens = ranges(starts[rows].ravel(), lengths[rows].ravel())
            inputs = words[tokens], np.append(0, np.cumsum(lengths[rows]))
            ids = tokens if isinstance(split, TaggedSplit) else rows
            batches.append(Batch(tuple(map(torch.from_numpy, inputs)), torch.from_numpy(ids)))
        return batches
