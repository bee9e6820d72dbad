"""Features of how a word is written, here and elsewhere in the training text."""

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.capitals import Capitals
from noiseperf.corpus.splits import Indices


def word_shapes(words: list[str], text: list[str], offsets: Indices) -> NDArray[np.float32]:
    """(words, 12). How often a word is capitalised in mid-sentence tells names from other words,
    also where it starts a sentence or stands in a headline.
    """
    capitals = Capitals(text, offsets)

    def features(word: str) -> list[float]:
        as_lower, as_title = capitals.lower[word.lower()], capitals.title[word.lower()]
        return [
            word.islower(),
            word[:1].isupper(),
            word.isupper(),
            word[:1].isupper() and word[1:].islower(),
            word.isdigit(),
            any(character.isdigit() for character in word),
            not any(character.isalnum() for character in word),
            "-" in word,
            "." in word,
            len(word) <= 3,
            as_lower / (as_lower + as_title + 1),
            as_title / (as_lower + as_title + 1),
        ]

    return np.array([features(word) for word in words], dtype=np.float32)
