"""The models and corpora that forecasts are checked on, and the trials that they are held to."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import sklearn_crfsuite
from baselines import crf_features
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import noiseperf as nf
from noiseperf.noise.families import parse_noises
from noiseperf.noise.token_noise import from_identity
from noiseperf.trials.trial import Trial

ENCODER = {"model": "google/bert_uncased_L-2_H-128_A-2", "epochs": 2, "learning_rate": 1e-3}
SEEDS = {"design": 201, "held out": 301}


class CRFsuite:
    def fit(self, X, y):
        self.crf = sklearn_crfsuite.CRF(c1=0.1, c2=0.1, max_iterations=40)
        self.crf.fit([crf_features(words) for words in X], y)

    def predict(self, X):
        return self.crf.predict([crf_features(words) for words in X])

    def predict_marginals(self, X):
        return self.crf.predict_marginals([crf_features(words) for words in X])


def logistic(seed):
    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=10))


def svm(seed):
    """It gives labels, and no probabilities."""
    return make_pipeline(TfidfVectorizer(), LinearSVC())


@cache
def load(corpora, name):
    if name == "conll2003 part":
        whole = load(corpora, "conll2003")
        train, test = (
            split.select(np.arange(0, len(split), step))
            for split, step in ((whole.train, 10), (whole.test, 4))
        )
        return replace(whole, name=name, train=train, dev=None, test=test)
    if (clean := corpora / name / "clean.csv").exists():
        return nf.load_corpus(clean, test=clean.with_name("test.csv"))
    return nf.load_corpus(corpora / name)


@dataclass(frozen=True)
class Setting:
    corpus: str
    levels: dict[str, int]  # how many each default noise gets, for design and held out
    recipe: dict = field(default_factory=dict)


SETTINGS = {
    "tagger": Setting("conll2003", {"held out": 0}),
    "crfsuite": Setting("conll2003 part", {"design": 2, "held out": 3}, {"model": CRFsuite}),
    "encoder": Setting("conll2003 part", {"design": 1, "held out": 3}, ENCODER),
    "estonian": Setting(
        "noisyner/clean", {"held out": 4}, {"vectors": "FacebookAI/xlm-roberta-base"}
    ),
    "trec-logistic": Setting("trec-rules", {"design": 6}, {"model": logistic}),
    "trec-svm": Setting("trec-rules", {"design": 10}, {"model": svm}),
    "trec-bilstm": Setting("trec-rules", {"design": 3}),
    "news-logistic": Setting("noisyag-annotators", {"held out": 4}, {"model": logistic}),
    "news-svm": Setting("noisyag-annotators", {"held out": 8}, {"model": svm}),
    "news-bilstm": Setting("noisyag-annotators", {"held out": 3}),
}


def trials(corpus, setting, part):
    """A random level in each equal stretch of each default noise. The held-out part also has six
    random matrices, which design never saw, at one level each."""
    seed, count = SEEDS[part], setting.levels[part]
    rng = np.random.default_rng(seed)
    noises = parse_noises(None, corpus.train)
    chosen = [(noise, level) for noise in noises for level in _spread(count, rng)]
    if part == "held out":
        for number, level in enumerate(_spread(6, rng), 1):
            chosen.append((_random_noise(f"random{number}", corpus.labels, rng), 0.8 * level))
    return [Trial(noise, round(float(level), 3), seed) for noise, level in chosen]


def _spread(count, rng):
    return (np.arange(count) + rng.random(count)) / max(count, 1)


def _random_noise(name, labels, rng):
    """Each label goes mostly to one or two others, and at a rate of its own."""
    end = np.eye(len(labels))
    for true, row in enumerate(end):
        rate = rng.uniform(0.3, 1)
        row[:] = np.insert(rate * rng.dirichlet(np.full(len(row) - 1, 0.5)), true, 1 - rate)
    return from_identity(name, nf.TransitionMatrix(labels, end))
