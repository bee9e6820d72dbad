"""The model behind a run, chosen once, and the features that it makes of items.

One rule says what an encoder is used for. To judge labels, it is only read from. To be scored or
kept, it is fine-tuned. Features are cached, and torch loads only for what the cache lacks.
"""

import logging
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Items, Texts
from noiseperf.models.hub import SCRATCH, digest, source_identity, sources_for
from noiseperf.models.recipes import RECIPES, TRAINING_VERSION, Recipe, choose_recipe
from noiseperf.options import DEFAULTS, RECIPE, Options, Progress
from noiseperf.store.cache import Arrays, cached_arrays

if TYPE_CHECKING:
    from noiseperf.models.encoders.frozen import FrozenEncoder

logger = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
CHUNK = 512  # items in one cache file, so that an interrupted run keeps its work
READING_VERSION = 2  # raise it when an encoder comes to read the same items differently


@dataclass(frozen=True, eq=False)
class Backbone:
    """What the options ask for, fitted to the corpus's task, size and language."""

    corpus: Corpus
    options: Options = DEFAULTS

    @cached_property
    def recipe(self) -> Recipe:
        """The model that is trained to be scored or kept."""
        return choose_recipe(self.corpus, **self.options.given(RECIPE))

    @property
    def may_memorise(self) -> bool:
        """Whether `recipe` has more epochs than its usual ones only because the corpus is small."""
        usual = RECIPES.get(self.recipe.model)
        chosen = self.options.epochs or isinstance(self.options.model, Recipe)
        return not chosen and usual is not None and self.recipe.epochs > usual.epochs

    @cached_property
    def quick(self) -> Options:
        """For a `Runner` that cross-fits. An encoder only lends the default tagger its vectors."""
        if not self.recipe.is_encoder:
            return self.options
        unset: dict[str, Any] = dict.fromkeys(self.options.given(RECIPE))
        unset["vectors"] = self.recipe.model if self.corpus.task == "tagging" else None
        return replace(self.options, **unset)

    @cached_property
    def encoder(self) -> str | None:
        """The one that `features` come from: the user's or, for texts, one for their language."""
        if self.corpus.task == "choice":  # a prompt's meaning says nothing of its answer's place
            return None
        if self.recipe.is_encoder:
            return self.recipe.model
        invented = self.corpus.generated or self.recipe.vectors == SCRATCH
        if invented or self.corpus.task == "tagging":
            return None
        return sources_for(self.corpus.train.items).sentence_encoder

    @property
    def judges_by_features(self) -> bool:
        """Whether a classifier of texts' features stands in for `quick`: not for a chosen model."""
        if self.corpus.task != "classification" or self.encoder is None:
            return False
        return self.recipe.is_encoder or self.recipe == choose_recipe(self.corpus)

    def features(self, items: Items) -> Vectors | None:
        """(units, dimensions), as `embed` gives them; None without an `encoder`."""
        if self.encoder is None:
            return None
        return embed(items, self.encoder, self.options.device, self.options.progress)

    def word_features(self) -> Vectors:
        """The default tagger's input for each training word, in order of first mention."""
        corpus = replace(self.corpus, dev=None, test=None)
        recipe = choose_recipe(corpus, vectors=self.quick.vectors or self.recipe.vectors)

        def look_up() -> Arrays:
            from noiseperf.models.words.lexicon import build_lexicon

            return {"inputs": build_lexicon(corpus, recipe).vectors[1:]}

        key = digest([recipe.identity(), corpus.train.items.words()])
        return cached_arrays("words", key, look_up)["inputs"]


def embed(
    items: Items, encoder: str, device: str | None = None, progress: Progress | None = None
) -> Vectors:
    """(units, dimensions), each of length 1: the mean of a text's or token's pieces, in context."""

    @cache
    def frozen() -> "FrozenEncoder":
        from noiseperf.models.encoders.frozen import FrozenEncoder

        logger.info("Reading the text with %s; later runs reuse this", encoder)
        return FrozenEncoder(encoder, device)

    def read(part: Items, start: int) -> Arrays:
        reader = frozen()
        if progress:
            progress(start, len(items))
        return {"vectors": reader(part).astype(np.float16)}

    source, chunks = [TRAINING_VERSION, READING_VERSION, source_identity(encoder)], []
    for start in range(0, len(items), CHUNK):
        part = items.select(np.arange(start, min(start + CHUNK, len(items))))
        key = digest([*source, part.texts if isinstance(part, Texts) else part.words()])
        chunks.append(cached_arrays("embeddings", key, partial(read, part, start))["vectors"])
    return np.concatenate(chunks, dtype=np.float32)
