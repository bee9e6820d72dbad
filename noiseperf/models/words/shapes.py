"""Features of how a word is written, here and elsewhere in the training text."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.capitals import Capitals

SHAPES = 12
Casing = dict[str, list[int]]  # by a word in lower case: its mentions so, and with a capital


def casing_of(text: list[str], offsets: Indices) -> Casing:
    capitals = Capitals(text, offsets)
    lower, title = capitals.lower, capitals.title
    return {word: [lower[word], title[word]] for word in chain(lower, title)}


def word_shapes(words: list[str], text: list[str], offsets: Indices) -> NDArray[np.float32]:
    return shapes_of(words, casing_of(text, offsets))


def shapes_of(words: list[str], casing: Casing) -> NDArray[np.float32]:
    """(words, 12). How often a word is capitalised in mid-sentence tells names from other words,
    also where it starts a sentence or stands in a headline.
    """

    def features(word: str) -> list[float]:
        as_lower, as_title = casing.get(word.lower(), (0, 0))
        return [
            word.islower(),
            word[:1].isupper(),
            word.isupper(),
            word[:1].isupper() and word[1:].islower(),
            word.isdigit(),
            any(map(str.isdigit, word)),
            not any(map(str.isalnum, word)),
            "-" in word,
            "." in word,
            len(word) <= 3,
            as_lower / (as_lower + as_title + 1),
            as_title / (as_lower + as_title + 1),
        ]

    values = chain.from_iterable(map(features, words))
    return np.fromiter(values, np.float32).reshape(len(words), SHAPES)
