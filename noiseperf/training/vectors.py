"""Static word vectors from a hub model's embedding table or from a text file, cached."""

import hashlib
import json
import logging
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from noiseperf.errors import NoiseperfWarning
from noiseperf.files import cache_folder, replacing
from noiseperf.training.recipes import TRAINING_VERSION, source_identity
from noiseperf.training.vector_sources import file_vectors, hub_vectors

Vectors = NDArray[np.float32]
logger = logging.getLogger(__name__)


def word_vectors(source: str, words: list[str], counts: Counter[str], dimensions: int) -> Vectors:
    """(words, at most `dimensions`). `counts` are those of the training text."""
    weights = np.array([counts[word] for word in words])
    identity = [TRAINING_VERSION, source_identity(source), dimensions, words, weights.tolist()]
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    cached = cache_folder("vectors") / f"{name}.safetensors"
    if cached.exists():
        try:
            return load_file(cached)["vectors"]
        except SafetensorError:
            warnings.warn(f"{cached} is damaged; making it again", NoiseperfWarning, stacklevel=2)
    logger.info("Preparing word vectors from %s", source)
    read = file_vectors if Path(source).is_file() else hub_vectors
    vectors = reduce(read(source, words), weights, dimensions)
    with replacing(cached) as scratch:
        save_file({"vectors": vectors}, scratch)
    return vectors


def reduce(vectors: Vectors, weights: NDArray[np.int64], dimensions: int) -> Vectors:
    """Principal components of the training words, scaled to suit the LSTM's initial weights."""
    seen = vectors[weights > 0]
    mean = seen.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(seen, rowvar=False))
    top = axes[:, ::-1][:, :dimensions].astype(np.float32)
    reduced = (vectors - mean) @ top
    return np.ascontiguousarray(reduced * (0.3 / reduced[weights > 0].std()))
