"""Static word vectors from a hub model's embedding table or from a text file, cached."""

import hashlib
import json
import logging
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noiseperf.errors import warn
from noiseperf.models.recipes import RAW, TRAINING_VERSION, source_identity
from noiseperf.models.vector_sources import Vectors, open_source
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


def word_vectors(
    source: str, words: list[str], counts: Counter[str], dimensions: int
) -> tuple[Vectors, Vectors]:
    """Vectors of at most `dimensions`, or `RAW` ones, and the source's facts about each word.

    `counts` are those of the training text.
    """
    return fitted_vectors(source, words, counts, dimensions)[:2]


def fitted_vectors(
    source: str, words: list[str], counts: Counter[str], dimensions: int
) -> tuple[Vectors, Vectors, Reduction]:
    """As `word_vectors`, with the reduction that gives any other word its vector."""
    weights = np.array([counts[word] for word in words])
    identity = [TRAINING_VERSION, source_identity(source), dimensions, words, weights.tolist()]
    name = hashlib.sha256(json.dumps([*identity, Reduction._fields]).encode()).hexdigest()[:24]

    def prepare() -> Arrays:
        logger.info("Preparing word vectors from %s", source)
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
