"""What the text itself says of each label, learned from the other items' labels.

The models are plain averages. A stronger one would learn the annotators' errors too.
"""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from noiseperf.corpus.arrays import Floats, Indices, numbered
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.formats.annotators.votes import group_sums, shares
from noiseperf.models.backbone import Backbone
from noiseperf.options import Options

LEAST_TEXTS = 100  # fewer teach a model nothing
FOLDS = 5
PIECES = 30_000  # of words, where no encoder reads the texts
PRIOR_COUNT = 5  # what the wider average is worth, beside that of a class or a context
PRIOR_MENTIONS = 3  # and beside a word's own other mentions
CUE_WEIGHT = 0.6  # a token's cues partly repeat each other

# From each unit's label probabilities to those that the other units suggest: (units, classes).
TextModel = Callable[[Floats], Floats]


def class_shares(labels: Floats) -> Floats:
    """The model that reads no text."""
    return np.broadcast_to(shares(labels.mean(axis=0) + 1e-6), labels.shape)


def text_model(text: Labels, options: Options | None) -> TextModel:
    """`options` choose what reads whole texts; they are None where ids stand in for those."""
    if isinstance(text, SpanLabels):
        return _token_model(text.items)
    # In multiple choice, a class is only a position.
    if options is None or len(text) < LEAST_TEXTS or text.choices:
        return class_shares
    features = Backbone(Corpus("votes", text), options).features(text.items)
    features = word_pieces(text.texts) if features is None else features
    return partial(by_centroids, features, cut_folds(text.items.groups, FOLDS))


def word_pieces(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 5), max_features=PIECES, sublinear_tf=True
    ).fit_transform(texts)


def by_centroids(features: Any, folds: Indices, labels: Floats) -> Floats:
    """Cross-fitted and calibrated likeness to each class's mean. `features` may be sparse."""
    scores, usual = np.zeros_like(labels), np.log(class_shares(labels))
    for fold in np.unique(folds) if folds.any() else ():
        seen = folds != fold
        mean, sizes = features.T @ (seen / seen.sum()), labels[seen].sum(axis=0)
        centroids = (features[seen].T @ labels[seen] - np.outer(mean, sizes)) / (
            sizes + PRIOR_COUNT
        )
        scores[~seen] = features[~seen] @ centroids - mean @ centroids
    scores /= scores.std() + 1e-9

    def loss(scale: float) -> float:
        return -np.sum(labels * log_softmax(usual + scale * scores, axis=1))

    # A model that has learned nothing gets a scale near 0, and adds nothing to the votes.
    scale = minimize_scalar(loss, bounds=(0, 10), options={"xatol": 0.02}).x
    return softmax(usual + scale * scores, axis=1)


def _token_model(text: Sentences) -> TextModel:
    """Naive Bayes on a token's spelling and neighbours; then the word's other mentions."""
    words, token, sentence = list(dict.fromkeys(text.tokens)), numbered(text.tokens), text.unit_rows

    def by(key: Callable[[str], Hashable]) -> Indices:
        return numbered(map(key, words))[token] + 1

    def beside(values: Indices, step: int) -> Indices:
        return np.roll(values, step) * (np.roll(sentence, step) == sentence)

    known, word, shape = set(words), by(str.lower), by(_shape)
    spelling = by(lambda each: (_shape(each), each.lower() in known))
    contexts = [beside(word, 1), beside(word, -1), by(lambda each: each.lower()[-3:])]
    contexts.append(beside(shape, 1) * (shape.max() + 1) + beside(shape, -1))
    cues = [
        np.unique(x * (spelling.max() + 1) + spelling, return_inverse=True)[1] for x in contexts
    ]

    def model(labels: Floats) -> Floats:
        def others(groups: Indices, prior: Floats, worth: float) -> Floats:
            return shares((group_sums(labels, groups) - labels).clip(0) + worth * prior)

        alike = others(spelling, class_shares(labels), PRIOR_COUNT)
        evidence = sum(np.log(others(cue, alike, PRIOR_COUNT) / alike) for cue in cues)
        return others(word, softmax(np.log(alike) + CUE_WEIGHT * evidence, axis=1), PRIOR_MENTIONS)

    return model


def _shape(word: str) -> str:
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
