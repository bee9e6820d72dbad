"""What models make of a corpus before any review. It is cached, so later rounds train nothing."""

import hashlib
import json
from dataclasses import fields, replace

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import SpanLabels
from noiseperf.models.backbone import embed_texts, embed_tokens
from noiseperf.models.recipes import SCRATCH, choose_recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.options import Options
from noiseperf.quality.correction.linear import FeatureSet, Table
from noiseperf.quality.correction.text_features import text_features
from noiseperf.quality.correction.token_features import token_features
from noiseperf.quality.crossfit.folds import OutOfFold, cross_validate
from noiseperf.store.cache import Arrays, cached_arrays

VERSION = 1  # raise it when the folds or the words' inputs change


def cached_folds(labelled: Corpus, options: Options, seed: int) -> OutOfFold:
    corpus = replace(labelled.pooled, test=None)
    with Runner(corpus, None, options) as runner:

        def train() -> Arrays:
            folds = cross_validate(runner, corpus.train, seed)
            values = {each.name: getattr(folds, each.name) for each in fields(folds)}
            return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

        key = f"{runner.identity}-{seed}-{VERSION}"
        return OutOfFold(corpus.train, **cached_arrays("folds", key, train))  # type: ignore[arg-type]


def without_fine_tuning(labelled: Corpus, options: Options) -> Options:
    """An encoder is only read from: the folds train the default model, on its word vectors."""
    if not (encoder := _encoder(labelled, options)):
        return options
    vectors = encoder if _tagging(labelled) else None
    return replace(
        options, model=None, vectors=vectors, epochs=None, learning_rate=None, batch_size=None
    )


def build_features(labelled: Corpus, folds: OutOfFold, options: Options) -> FeatureSet:
    """With `vectors="scratch"`, or for a generated corpus, nothing pretrained is used."""
    corpus, encoder = replace(labelled.pooled, test=None), _encoder(labelled, options)
    vectors = getattr(options.model, "vectors", None) or options.vectors
    given, votes = (
        folds.given,
        [] if labelled.votes is None else [labelled.votes.values.astype(float)],
    )
    device, progress = options.device, options.progress
    if isinstance(given, SpanLabels):
        words = _word_inputs(corpus, encoder or vectors)
        if not encoder:
            return token_features(folds, words, votes)
        encoded = embed_tokens(given.sentences(), encoder, device=device, progress=progress)
        return token_features(folds, words, votes, encoded)
    pretrained = encoder or not (vectors == SCRATCH or corpus.generated)
    if given.choices or not pretrained:  # a prompt's meaning says nothing of its answer's place
        return text_features(folds, None, votes)
    meanings = embed_texts(given.texts, encoder, device=device, progress=progress)
    return text_features(folds, meanings, votes)


def _tagging(labelled: Corpus) -> bool:
    return labelled.task == "tagging"


def _encoder(labelled: Corpus, options: Options) -> str | None:
    recipe = choose_recipe(labelled.pooled, model=options.model)
    return recipe.model if recipe.is_encoder else None


def _word_inputs(corpus: Corpus, vectors: str | None) -> Table:
    """The default model's input for each word, in order of first mention."""
    recipe, text = choose_recipe(corpus, vectors=vectors), corpus.train
    assert isinstance(text, SpanLabels)

    def look_up() -> Arrays:
        from noiseperf.models.words.lexicon import build_lexicon

        lexicon = build_lexicon(corpus, recipe)
        return {
            "inputs": lexicon.vectors[[lexicon.rows[word] for word in dict.fromkeys(text.tokens)]]
        }

    identity = json.dumps([VERSION, recipe.identity(), text.tokens, text.offsets.tolist()])
    return cached_arrays("words", hashlib.sha256(identity.encode()).hexdigest()[:24], look_up)[
        "inputs"
    ]
