"""A corpus's words, and the input that the LSTMs get for each."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.formats.offsets import token_bounds, tokens_at
from noiseperf.models.recipes import SCRATCH, Recipe
from noiseperf.models.vector_sources import Vectors
from noiseperf.models.vectors import Reduction, fitted_vectors
from noiseperf.models.word_shapes import Casing, casing_of, shapes_of

PADDING = 0  # the row of zeros, which also stands for a word that the corpus does not hold
LEARNED_DIMENSIONS = 32
FLAG_SCALE = 2  # so that a few flags are heard beside many dimensions


@dataclass(frozen=True)
class Features:
    """What was counted and fitted on the training text. With it, any word's input can be made."""

    casing: Casing
    reduction: Reduction | None = None  # None without pretrained vectors
    usual_flags: NDArray[np.float64] | None = None  # None for a model that takes vectors alone

    def inputs(self, shapes: Vectors, vectors: Vectors, facts: Vectors) -> Vectors:
        if self.usual_flags is None:
            return vectors
        flags = FLAG_SCALE * (np.hstack([shapes, facts]) - self.usual_flags)
        return np.hstack([vectors, flags], dtype=np.float32)


@dataclass(frozen=True)
class Lexicon:
    rows: dict[str, int]
    vectors: Vectors  # frozen
    features: Features
    learned_rows: Indices | None = None  # each word's row in a table that is trained from scratch

    def encode(self, split: Labels) -> tuple[Indices, Indices]:
        """The rows of a split's words, and where each sequence starts and ends."""
        words, offsets = words_of(split)
        return np.fromiter(
            map(self.rows.get, words, repeat(PADDING)), np.int64, len(words)
        ), offsets


def words_of(split: Labels) -> tuple[list[str], Indices]:
    if isinstance(split, SpanLabels):
        return split.tokens, split.offsets
    texts = split.texts
    if split.choices:
        pairs = zip(split.texts, split.choices, strict=True)
        texts = [f"{prompt} {answer}" for prompt, answers in pairs for answer in answers]
    sequences = [tokens_at(text, token_bounds(text)) or [""] for text in texts]
    return list(chain.from_iterable(sequences)), np.cumsum([0, *map(len, sequences)])


def build_lexicon(corpus: Corpus, recipe: Recipe) -> Lexicon:
    """Whatever is counted or fitted comes from the training text alone, and from no label."""
    train_words, offsets = words_of(corpus.train)
    counts = Counter(train_words)
    others = (words_of(split)[0] for split in (corpus.dev, corpus.test) if split is not None)
    words = list(dict.fromkeys(chain(counts, *others)))
    rows = {word: row for row, word in enumerate(words, 1)}
    casing = casing_of(train_words, offsets)
    shapes = shapes_of(words, casing)
    if recipe.vectors == SCRATCH:
        return Lexicon(rows, _padded(shapes), Features(casing), _learned_rows(words, counts))
    source = str(recipe.vectors)
    vectors, facts, reduction = fitted_vectors(source, words, counts, recipe.dimensions)
    usual = np.average(np.hstack([shapes, facts]), axis=0, weights=[counts[w] for w in words])
    features = Features(casing, reduction, None if recipe.model == "window" else usual)
    return Lexicon(rows, _padded(features.inputs(shapes, vectors, facts)), features)


def _padded(inputs: Vectors) -> Vectors:
    return np.pad(inputs, ((1, 0), (0, 0)))


def _learned_rows(words: list[str], counts: Counter[str]) -> Indices:
    """Words seen once share row 0 with unseen ones, so that the model learns what to do there."""
    repeated = np.array([False, *(counts[word] > 1 for word in words)])
    return np.cumsum(repeated) * repeated


class WordInputs(nn.Module):
    """Rows of the lexicon → input vectors, on the module's device."""

    vectors: Tensor
    learned_rows: Tensor

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.from_numpy(lexicon.vectors), persistent=False)
        self.width = lexicon.vectors.shape[1]
        self.learned = None
        if lexicon.learned_rows is not None:
            self.register_buffer("learned_rows", torch.from_numpy(lexicon.learned_rows), False)
            self.learned = nn.Embedding(lexicon.learned_rows.max() + 1, LEARNED_DIMENSIONS)
            nn.init.normal_(self.learned.weight, std=0.1)
            self.width += LEARNED_DIMENSIONS

    def read(self, lexicon: Lexicon) -> None:
        """From now on, rows are those of another lexicon with the same features."""
        device = self.vectors.device
        self.vectors = torch.from_numpy(lexicon.vectors).to(device)
        if lexicon.learned_rows is not None:
            self.learned_rows = torch.from_numpy(lexicon.learned_rows).to(device)

    def forward(self, words: Tensor) -> Tensor:
        words = words.to(self.vectors.device)
        frozen = nn.functional.embedding(words, self.vectors)
        if self.learned is None:
            return frozen
        return torch.cat([self.learned(self.learned_rows[words]), frozen], dim=-1)
