"""What a teacher knows of each word: a fixed vector, and how it is written. No label enters."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
import torch

from noiseperf.corpus.items import Indices, numbered
from noiseperf.corpus.labels import SpanLabels
from noiseperf.models.lexicon import FLAG_SCALE
from noiseperf.models.model import Model
from noiseperf.models.vector_sources import Vectors
from noiseperf.models.vectors import reduce
from noiseperf.models.word_shapes import word_shapes

COMMON_WORDS = 100


def describe_words(model: Model, split: SpanLabels, dimensions: int) -> tuple[Vectors, Vectors]:
    """Principal components, largest first, and flags. Words are in order of first appearance."""
    mentions = Counter(split.tokens)
    words, counts = list(mentions), np.array(list(mentions.values()))
    lexicon = getattr(model.architecture, "lexicon", None)
    if lexicon is None:
        vectors = reduce(_mean_of_pieces(model, words), counts, dimensions)
    elif lexicon.features.reduction is None:  # vectors from scratch are random as yet
        vectors = reduce(_company(numbered(split.tokens), counts), counts, dimensions)
    else:
        inputs = lexicon.vectors[[lexicon.rows[word] for word in words]]
        vectors, flags = np.hsplit(inputs, [lexicon.features.reduction.axes.shape[1]])
        if flags.size:
            return vectors, flags
    shapes = word_shapes(words, split.tokens, split.offsets)
    usual = np.average(shapes, axis=0, weights=counts).astype(np.float32)
    return vectors, FLAG_SCALE * (shapes - usual)


@torch.no_grad()
def _mean_of_pieces(model: Any, words: list[str]) -> Vectors:
    """From an encoder's embedding table, at a length of 1."""
    encoder, spaced = model.network.encoder, [f" {word}" for word in words]  # as in `Pieces`
    pieces = model.architecture.tokenizer(spaced, add_special_tokens=False)["input_ids"]
    used = torch.tensor(list(chain.from_iterable(pieces)), device=encoder.device)
    rows, lengths = encoder.get_input_embeddings()(used).cpu(), torch.tensor([*map(len, pieces)])
    return torch.nn.functional.normalize(torch.segment_reduce(rows, "sum", lengths=lengths)).numpy()


def _company(tokens: Indices, counts: Indices) -> Vectors:
    """How often each of the commonest words, or any other, stands before a word and after it."""
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), COMMON_WORDS)[tokens]
    width = COMMON_WORDS + 1
    before, after = (
        np.bincount(word * width + other, minlength=len(counts) * width).reshape(-1, width)
        for word, other in ((tokens[1:], ranks[:-1]), (tokens[:-1], ranks[1:]))
    )
    return np.sqrt(np.hstack([before, after]) / counts[:, None], dtype=np.float32)
