"""The model behind a run, chosen once, and the features that it makes of items.

One rule says what an encoder is used for. To judge labels, it is only read from. To be scored or
kept, it is fine-tuned. Features are cached, and torch loads only for what the cache lacks.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from noiseperf.corpus.arrays import Vectors
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Items
from noiseperf.models.hub import ENGLISH, MULTILINGUAL, SCRATCH, digest, sources_for
from noiseperf.models.recipes import CONTEXT, QUICK, RECIPES, Recipe, choose_recipe
from noiseperf.models.states import States, embed
from noiseperf.options import DEFAULTS, RECIPE, Options
from noiseperf.store.cache import Arrays, cached_arrays

MOST_READ = 300_000  # tokens, unless the encoder is named: about five core-minutes
TOKEN_AXES = 256
PART_UNITS = 20_000  # whose whole states are in memory at once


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
    def may_stop(self) -> bool:
        """Whether `recipe` is a bi-LSTM whose epochs the user left open."""
        chosen = self.options.epochs or isinstance(self.options.model, Recipe)
        return not chosen and self.recipe.is_bilstm

    @property
    def may_memorise(self) -> bool:
        """Whether it is long: by its design, or as the corpus is small. It then stops in time."""
        name, epochs = self.recipe.model, self.recipe.epochs
        return self.may_stop and (name in (CONTEXT, QUICK) or epochs > RECIPES[name].epochs)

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
        """The one that `states` come from: the user's, or one for the corpus's language."""
        if self.corpus.task == "choice":  # a prompt's meaning says nothing of its answer's place
            return None
        if self.recipe.is_encoder:
            return self.recipe.model
        if self.corpus.generated or self.recipe.vectors == SCRATCH:
            return None
        train = self.corpus.train
        if not train.tagging:
            return sources_for(train.items).sentence_encoder
        source = self.recipe.vectors or sources_for(train.items).vectors
        usual = source in (ENGLISH.vectors, MULTILINGUAL.vectors)  # a file of vectors reads nothing
        return source if usual and len(train.classes) <= MOST_READ else None

    @property
    def judges_by_features(self) -> bool:
        """Whether a classifier of texts' features stands in for `quick`: not for a chosen model."""
        if self.corpus.task != "classification" or self.encoder is None:
            return False
        return self.recipe.is_encoder or self.recipe == choose_recipe(self.corpus)

    def features(self, items: Items) -> Vectors | None:
        """(units, dimensions), as `embed` gives them; None without an `encoder`."""
        return None if self.encoder is None else embed(items, self.encoder, self.options)

    @cached_property
    def states(self) -> Vectors:
        """(units, dimensions) of the training split, centred and of length about 1, along their
        main axes. Tokens keep only the first of those.
        """
        assert self.encoder is not None
        train = self.corpus.train
        States(self.encoder).read(train.items, self.options)
        rows, parts = np.arange(len(train)), len(train.classes) // PART_UNITS + 1
        sample = embed(train.items.select(rows[::parts]), self.encoder)
        sample -= (centre := sample.mean(axis=0))
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        kept = TOKEN_AXES if train.tagging else None
        axes = axes[:, ::-1][:, :kept] / (variances.sum() + 1e-9) ** 0.5
        some = map(train.items.select, np.array_split(rows, min(parts, len(rows))))
        return np.concatenate([(embed(each, self.encoder) - centre) @ axes for each in some])

    def word_features(self) -> Vectors:
        """The default tagger's input for each training word, in order of first mention."""
        corpus = replace(self.corpus, dev=None, test=None)
        recipe = choose_recipe(corpus, vectors=self.quick.vectors or self.recipe.vectors)

        def look_up() -> Arrays:
            from noiseperf.models.words.lexicon import build_lexicon

            return {"inputs": build_lexicon(corpus, recipe).vectors[1:]}

        key = digest([recipe.identity(), corpus.train.items.words()])
        return cached_arrays("words", key, look_up)["inputs"]
