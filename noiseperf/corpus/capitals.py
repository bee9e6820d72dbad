"""How a text writes its words in mid-sentence, where a capital marks a name. It uses no label."""

from collections import Counter

import numpy as np

from noiseperf.corpus.splits import Flags, Indices, TaggedSplit


class Capitals:
    def __init__(self, tokens: list[str], offsets: Indices) -> None:
        starts = set(offsets.tolist())
        self.spellings = Counter(word for at, word in enumerate(tokens) if at not in starts)
        self.lower = Counter({word: n for word, n in self.spellings.items() if word.islower()})
        self.title: Counter[str] = Counter()  # by the word in lower case
        for word, count in self.spellings.items():
            if word[:1].isupper() and not word.isupper():
                self.title[word.lower()] += count


def written_like_names(split: TaggedSplit) -> Flags:
    """Capitalised words that the text writes so, in mid-sentence, as often as in lower case."""
    title, anywhere = Capitals(split.tokens, split.offsets).title, Counter(split.tokens)
    names = {
        word
        for word in anywhere
        if word[:1].isupper() and title[word.lower()] >= anywhere[word.lower()]
    }
    return np.array([word in names for word in split.tokens])
