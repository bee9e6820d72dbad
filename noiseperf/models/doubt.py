"""How likely each O label is to be a missed entity, judged by how the word is written.

A tagger cannot tell: it learns which names the annotation knew, and so agrees with its gaps. Coarse
word shapes cannot learn that. If only 30% of the words shaped like names carry an entity label,
most of the other 70% were missed.
"""

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.capitals import Capitals
from noiseperf.corpus.items import Flags, Indices, numbered
from noiseperf.corpus.labels import SpanLabels

PRIOR_TOKENS = 5  # pulls the rate of a rare shape toward 0
UNLIKE = 0.1  # a shape whose entity rate is below this share of the typical one is no name's


def outside_doubt(split: SpanLabels, purity: float) -> NDArray[np.float64]:
    """P(entity | shape, labelled O) for each token.

    `purity` is the share of entities assumed among words of the typical entity's shape; what the
    labels fall short of it is taken as the miss rate of all shapes.
    """
    rate, typical = _entity_rates(split)
    found = min(typical / purity, 1) if typical else 1
    return np.minimum(rate / (1 - rate) * (1 - found) / found, 1)


def unlike_names(split: SpanLabels) -> Flags:
    """The tokens of labelled entities in which no word is shaped like a name."""
    rate, typical = _entity_rates(split)
    entity, inside = np.cumsum(split.begins), split.classes > 0
    like_a_name = inside & (rate >= UNLIKE * typical)
    return inside & (np.bincount(entity, like_a_name)[entity] == 0)


def _entity_rates(split: SpanLabels) -> tuple[NDArray[np.float64], float]:
    """How often each token's shape is labelled an entity, and the median of that over entities.

    The median is given as 0 where shape does not mark entities, as in caseless text.
    """
    shape, labelled = _shapes(split), split.classes > 0
    rate = (np.bincount(shape, labelled) / (np.bincount(shape) + PRIOR_TOKENS))[shape]
    typical = float(np.median(rate[labelled])) if labelled.any() else 0.0
    return rate, typical if typical > 2 * labelled.mean() else 0.0


def _shapes(split: SpanLabels) -> Indices:
    first = np.zeros(len(split.tokens), dtype=bool)
    first[split.offsets[:-1]] = True
    counts = Capitals(split.tokens, split.offsets).spellings

    def shape(word: str, starts: bool) -> tuple[int, ...]:
        if not word[:1].isupper():
            return word.islower(), any(map(str.isdigit, word))
        # A capital says little unless, in mid-sentence, the word has one more often than not.
        lead = counts[word] - counts[word.lower()]
        return word.isupper(), starts, (lead > 0) - (lead < 0)

    return numbered(map(shape, split.tokens, first.tolist()))
