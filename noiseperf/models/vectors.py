"""Static word vectors from a hub model's embedding table or from a text file, cached."""

import hashlib
import json
import logging
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from noiseperf.errors import NoiseperfWarning
from noiseperf.io.cache import Arrays, cached_arrays
from noiseperf.models.recipes import TRAINING_VERSION, source_identity
from noiseperf.models.vector_sources import Vectors, file_vectors, hub_vectors

logger = logging.getLogger(__name__)

# Between counting each word once (0) and each mention (1): names are rare, but they matter.
FREQUENCY_POWER = 0.35
SPREAD = 0.45
LEAST_KNOWN = 0.5


def word_vectors(
    source: str, words: list[str], counts: Counter[str], dimensions: int
) -> tuple[Vectors, Vectors]:
    """Vectors of at most `dimensions`, and the source's facts about each word.

    `counts` are those of the training text.
    """
    weights = np.array([counts[word] for word in words])
    identity = [TRAINING_VERSION, source_identity(source), dimensions, words, weights.tolist()]
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]

    def prepare() -> Arrays:
        logger.info("Preparing word vectors from %s", source)
        raw, facts = (file_vectors if Path(source).is_file() else hub_vectors)(source, words)
        known = np.average(raw.any(axis=1), weights=weights)
        return {
            "vectors": reduce(raw, weights, dimensions),
            "facts": facts,
            "known": np.array([known]),
        }

    stored = cached_arrays("vectors", name, prepare)
    if (known := stored["known"].item()) < LEAST_KNOWN:
        message = (
            f"{source} has vectors for {known:.0%} of the training tokens; is its language right?"
        )
        warnings.warn(message, NoiseperfWarning, stacklevel=2)
    return stored["vectors"], stored["facts"]


def reduce(vectors: Vectors, counts: NDArray[np.int64], dimensions: int) -> Vectors:
    """Principal components of the training words, scaled to suit the LSTM's initial weights."""
    weights = (counts**FREQUENCY_POWER / np.sum(counts**FREQUENCY_POWER)).astype(np.float32)
    centred = vectors - weights @ vectors
    weighted = centred[counts > 0] * np.sqrt(weights[counts > 0, None])
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    spread = np.sqrt(variances[::-1][:dimensions].mean()) or 1
    return centred @ (axes[:, ::-1][:, :dimensions] * (SPREAD / spread)).astype(np.float32)
