"""A corpus's words, and the input that the LSTMs get for each."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from noiseperf.corpus.offsets import token_bounds, tokens_at
from noiseperf.corpus.splits import Corpus, Indices, Split, TaggedSplit
from noiseperf.models.recipes import SCRATCH, Recipe
from noiseperf.models.vectors import word_vectors
from noiseperf.models.word_shapes import word_shapes

PADDING = 0  # the row of zeros, which also stands for a word that the corpus does not hold
LEARNED_DIMENSIONS = 32
FLAG_SCALE = 2  # so that a few flags are heard beside many dimensions


@dataclass(frozen=True)
class Lexicon:
    rows: dict[str, int]
    vectors: NDArray[np.float32]  # frozen
    learned_rows: Indices | None = None  # each word's row in a table that is trained from scratch

    def encode(self, split: Split) -> tuple[Indices, Indices]:
        """The rows of a split's words, and where each sequence starts and ends."""
        words, offsets = words_of(split)
        return np.array([self.rows.get(word, PADDING) for word in words]), offsets


def words_of(split: Split) -> tuple[list[str], Indices]:
    if isinstance(split, TaggedSplit):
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
    shapes = word_shapes(words, train_words, offsets)
    if recipe.vectors == SCRATCH:
        return Lexicon(rows, _table(shapes), _learned_rows(words, counts))
    vectors, facts = word_vectors(str(recipe.vectors), words, counts, recipe.dimensions)
    if recipe.model == "window":
        return Lexicon(rows, _table(vectors))
    flags = np.hstack([shapes, facts])
    usual = np.average(flags, axis=0, weights=[counts[word] for word in words])
    return Lexicon(rows, _table(vectors, FLAG_SCALE * (flags - usual)))


def _table(*blocks: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.pad(np.hstack(blocks, dtype=np.float32), ((1, 0), (0, 0)))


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
            self.register_buffer("learned_rows", torch.from_numpy(lexicon.learned_rows))
            self.learned = nn.Embedding(lexicon.learned_rows.max() + 1, LEARNED_DIMENSIONS)
            nn.init.normal_(self.learned.weight, std=0.1)
            self.width += LEARNED_DIMENSIONS

    def forward(self, words: Tensor) -> Tensor:
        words = words.to(self.vectors.device)
        frozen = nn.functional.embedding(words, self.vectors)
        if self.learned is None:
            return frozen
        return torch.cat([self.learned(self.learned_rows[words]), frozen], dim=-1)
