"""What the text itself says of each label: linear models that never saw the label in question."""

import re
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from noiseperf.corpus.items import Indices, numbered
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.annotators.votes import Floats, incidence
from noiseperf.models.backbone import embed_texts
from noiseperf.models.recipes import SCRATCH
from noiseperf.models.words.shapes import word_shapes
from noiseperf.quality.merge.consensus import TextModel

LEAST_ITEMS = 100  # fewer teach a model nothing
FOLDS = 3
PASSAGES = 12  # runs of sentences: a document's annotators, and their habits, stay in one fold
ITERATIONS = 15  # in each round, which goes on from the last
PENALTY = 1.0
PIECES = 30_000  # of words, where no encoder reads the texts
PRIOR_MENTIONS = 3  # what the linear model's view of a word is worth


def text_model(text: Labels, encoder: str | None = None) -> TextModel | None:
    """None where there is nothing to learn: in multiple choice, a class is only a position."""
    if len(text) < LEAST_ITEMS or text.task == "choice":
        return None
    if isinstance(text, SpanLabels):
        return _Tagger(text)
    folds = np.random.default_rng(0).permutation(len(text)) % FOLDS
    if encoder == SCRATCH:
        from sklearn.feature_extraction.text import TfidfVectorizer

        pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), max_features=PIECES)
        return _OutOfFold(sparse.csr_array(pieces.fit_transform(text.texts)), folds)
    try:
        vectors = embed_texts(text.texts, encoder)
    except InputError as error:
        raise InputError(
            f"{str(error).split(';')[0]}; name another with `noiseperf merge --encoder`, where "
            "scratch needs no download"
        ) from error
    return _OutOfFold(vectors - vectors.mean(axis=0), folds)


class _OutOfFold:
    """Logistic regressions on soft labels, which scikit-learn's does not take."""

    def __init__(self, features: sparse.csr_array | np.ndarray, folds: Indices) -> None:
        self.features, self.folds = features, folds
        self.weights: dict[int, Floats] = {}

    def __call__(self, labels: Floats) -> Floats:
        scores, usual = np.empty_like(labels), np.log(labels.mean(axis=0) + 1e-6)
        for fold in range(FOLDS):
            seen = self.folds != fold
            start = self.weights.get(fold, np.zeros((self.features.shape[1], labels.shape[1])))
            self.weights[fold] = _fit(self.features[seen], labels[seen], usual, start)
            scores[~seen] = self.features[~seen] @ self.weights[fold]

        def loss(trust: float) -> float:
            return -np.sum(labels * log_softmax(usual + trust * scores, axis=1))

        # A model that has learned nothing must not add its whims to the votes.
        trust = minimize_scalar(loss, bounds=(0, 1), options={"xatol": 0.02}).x
        return softmax(usual + trust * scores, axis=1)


def _fit(
    features: sparse.csr_array | np.ndarray, labels: Floats, usual: Floats, start: Floats
) -> Floats:
    # A step in a frequent feature's weight moves the loss far more than one in a rare feature's.
    scale = (PENALTY + 0.1 * np.asarray((features**2).sum(axis=0)).reshape(-1, 1)) ** -0.5

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = scale * flat.reshape(start.shape)
        chances = softmax(features @ weights + usual, axis=1)
        value = PENALTY / 2 * np.sum(weights**2) - np.sum(labels * np.log(chances + 1e-300))
        return value, (scale * (features.T @ (chances - labels) + PENALTY * weights)).ravel()

    options = {"maxiter": ITERATIONS, "maxcor": 5}
    found = minimize(loss, (start / scale).ravel(), jac=True, method="L-BFGS-B", options=options)
    return scale * found.x.reshape(start.shape)


class _Tagger:
    """A token's spelling and neighbours, and what the word's other mentions are taken for."""

    def __init__(self, text: SpanLabels) -> None:
        folds = text.items.unit_rows * PASSAGES // len(text) % FOLDS
        self.linear = _OutOfFold(_token_features(text), folds)
        self.word = numbered(token.lower() for token in text.tokens)

    def __call__(self, labels: Floats) -> Floats:
        mentions = incidence(self.word, np.arange(len(labels)))
        others = ((mentions @ labels)[self.word] - labels).clip(0)
        total = others + PRIOR_MENTIONS * self.linear(labels)
        return total / total.sum(axis=1, keepdims=True)


def _token_features(text: SpanLabels) -> sparse.csr_array:
    words, word = list(dict.fromkeys(text.tokens)), numbered(text.tokens)
    lower = [each.lower() for each in words]
    capitals = word_shapes(words, text.tokens, text.offsets)[:, -2:]
    shape = sparse.hstack([_flags(map(_shape, words)), sparse.csr_array(capitals)], format="csr")
    ends = [_flags(each[:4] for each in lower), _flags(each[-3:] for each in lower)]
    window = [(shape, range(-2, 3)), (_flags(lower), (-1, 1)), *((end, (0,)) for end in ends)]
    sentence = text.items.unit_rows
    blocks = [
        table[np.roll(word, step)] * (np.roll(sentence, step) == sentence)[:, None]
        for table, steps in window
        for step in steps
    ]
    features = sparse.hstack(blocks, format="csr")
    return features[:, (features > 0).sum(axis=0) > 2]


def _shape(word: str) -> str:
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def _flags(values: Iterable[str]) -> sparse.csr_array:
    numbers = numbered(values)
    return incidence(np.arange(len(numbers)), numbers)
