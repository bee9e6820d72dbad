"""What a frozen encoder makes of texts, cached. It loads torch only for what the cache lacks."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from noiseperf.models.recipes import source_identity
from noiseperf.store.cache import Arrays, cached_arrays

if TYPE_CHECKING:
    from noiseperf.models.encoders.frozen import FrozenEncoder

logger = logging.getLogger(__name__)

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHUNK = 512  # texts in one cache file, so that an interrupted run keeps its work

# Common in English, and no common word of a neighbouring language.
ENGLISH_WORDS = frozenset(
    "the and that with this what which from have has you they it its are were not but how "  # noqa: SIM905
    "who his their there about would".split()
)
LEAST_ENGLISH_SHARE = 0.03


def is_english(texts: Sequence[str]) -> bool:
    """When in doubt it says no, for the multilingual encoder reads English too."""
    sample = " ".join(text[:500] for text in texts[:: len(texts) // 2000 + 1]).lower()
    words = sample.split()
    known = sum(word in ENGLISH_WORDS for word in words)
    plain = sum(map(str.isascii, sample)) > 0.98 * len(sample)
    return plain and known >= LEAST_ENGLISH_SHARE * len(words)


def sentence_encoder(texts: Sequence[str]) -> str:
    return ENGLISH if is_english(texts) else MULTILINGUAL


def embed_texts(
    texts: Sequence[str],
    encoder: str | None = None,
    *,
    device: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> NDArray[np.float32]:
    """(texts, dimensions), each of length 1: the mean of the encoder's last layer."""
    name = encoder or sentence_encoder(texts)
    return _embed(texts, name, "texts", device, progress)


def embed_tokens(
    sentences: Sequence[list[str]],
    encoder: str,
    *,
    device: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> NDArray[np.float32]:
    """(tokens, dimensions), each of length 1: every token in its sentence."""
    return _embed(sentences, encoder, "tokens", device, progress)


def _embed(
    items: Sequence[object],
    name: str,
    unit: str,
    device: str | None,
    progress: Callable[[int, int], None] | None,
) -> NDArray[np.float32]:
    source, starts = source_identity(name), range(0, len(items), CHUNK)

    @cache
    def encoder() -> "FrozenEncoder":
        from noiseperf.models.encoders.frozen import FrozenEncoder

        logger.info("Reading the text with %s; later runs reuse this", name)
        return FrozenEncoder(name, device)

    def chunk(start: int) -> NDArray[np.float16]:
        part = list(items[start : start + CHUNK])

        def compute() -> Arrays:
            embed = getattr(encoder(), unit)
            if progress:
                progress(start, len(items))
            return {"vectors": embed(part).astype(np.float16)}

        key = hashlib.sha256(json.dumps([source, unit, part]).encode()).hexdigest()[:24]
        return cached_arrays("embeddings", key, compute)["vectors"]

    return np.concatenate([chunk(start) for start in starts], dtype=np.float32)
