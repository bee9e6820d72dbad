"""A corpus's words, and the input that the LSTMs get for each: a reduced vector, and flags."""

import logging
from collections import Counter
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from noiseperf.corpus.arrays import Indices, Vectors
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import warn
from noiseperf.formats.offsets import token_bounds, tokens_at
from noiseperf.models.hub import SCRATCH, digest, source_identity
from noiseperf.models.recipes import RAW, TRAINING_VERSION, Recipe
from noiseperf.models.words.shapes import Casing, casing_of, shapes_of
from noiseperf.models.words.sources import open_source
from noiseperf.store.cache import Arrays, cached_arrays

logger = logging.getLogger(__name__)

# Between counting each word once (0) and each mention (1): names are rare, but they matter.
FREQUENCY_POWER = 0.35
SPREAD = 0.45
LEAST_KNOWN = 0.5


class Reduction(NamedTuple):
    centre: Vectors
    axes: Vectors  # (the source's dimensions, the model's)

    def __call__(self, vectors: Vectors) -> Vectors:
        return (vectors - self.centre) @ self.axes


def fitted_vectors(
    source: str, words: list[str], counts: Counter[str], dimensions: int
) -> tuple[Vectors, Vectors, Reduction]:
    """Vectors of at most `dimensions` or `RAW` ones, the source's facts about each word, and the
    reduction that gives any other word its vector. `counts` are those of the training text.
    """
    weights = np.array([counts[word] for word in words])
    identity = [TRAINING_VERSION, source_identity(source), dimensions, words, weights.tolist()]
    name = digest([*identity, Reduction._fields])

    def prepare() -> Arrays:
        logger.info("Preparing word vectors of %s dimensions from %s", dimensions or "all", source)
        raw, facts = open_source(source, words)(words)
        known = np.average(raw.any(axis=1), weights=weights)
        reduction = fit_reduction(raw, weights, dimensions)
        return {
            **reduction._asdict(),
            "vectors": reduction(raw),
            "facts": facts,
            "known": np.array([known]),
        }

    stored = cached_arrays("vectors", name, prepare)
    if (known := stored["known"].item()) < LEAST_KNOWN:
        message = (
            f"{source} has vectors for {known:.0%} of the training tokens; is its language right?"
        )
        warn(message)
    return stored["vectors"], stored["facts"], Reduction(stored["centre"], stored["axes"])


def reduce(vectors: Vectors, counts: NDArray[np.int64], dimensions: int) -> Vectors:
    return fit_reduction(vectors, counts, dimensions)(vectors)


def fit_reduction(vectors: Vectors, counts: NDArray[np.int64], dimensions: int) -> Reduction:
    """Principal components of the training words, scaled to suit the LSTM's initial weights."""
    if dimensions == RAW:
        width = vectors.shape[1]
        return Reduction(np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
    weights = (counts**FREQUENCY_POWER / np.sum(counts**FREQUENCY_POWER)).astype(np.float32)
    centre = weights @ vectors
    weighted = (vectors[counts > 0] - centre) * np.sqrt(weights[counts > 0, None])
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    spread = np.sqrt(variances[::-1][:dimensions].mean()) or 1
    return Reduction(centre, (axes[:, ::-1][:, :dimensions] * (SPREAD / spread)).astype(np.float32))


PADDING = 0  # the row of zeros, which also stands for a word that the corpus does not hold
LEARNED_DIMENSIONS = 32
FLAG_SCALE = 2  # so that a few flags are heard beside many dimensions


@dataclass(frozen=True)
class WordFeatures:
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
    features: WordFeatures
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
        return Lexicon(rows, _padded(shapes), WordFeatures(casing), _learned_rows(words, counts))
    source = str(recipe.vectors)
    vectors, facts, reduction = fitted_vectors(source, words, counts, recipe.dimensions)
    usual = np.average(np.hstack([shapes, facts]), axis=0, weights=[counts[w] for w in words])
    features = WordFeatures(casing, reduction, None if recipe.model == "window" else usual)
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
