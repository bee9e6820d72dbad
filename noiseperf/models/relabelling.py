"""What a teacher's scores say about the labels, and the labels that follow. No torch.

The labelled entities are taken as a sample of the true ones (Elkan and Noto, KDD 2008). The tokens
that a teacher finds most like entities are entities, so the share of them that is labelled is the
share that the annotation found.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.items import Flags
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.probabilities import decode

Chances = NDArray[np.float64]

SUREST, LIKELY = 0.6, 0.9  # the first tokens by score, as shares of those in entities
TOO_LOW = 1.5  # likewise: an entity's token that is ranked after these was overlooked
# What the teacher overlooks, as a share of the labels' seeming gaps: trust is full, and is gone.
# On complete labels it is about 1.
TRUSTED, UNTRUSTED = 0.15, 0.7
WIDEST_GAPS = 0.4  # wider ones earn no more trust: a poor teacher sees them everywhere
# The share of tokens that is labelled: trust is full, and is gone. Labels that mark too much, and
# not consistently, look just like labels with gaps. Their density is the only hint.
SPARSE, DENSE = 0.2, 0.25
UNLUCKY_TOKENS = 20  # counted as overlooked, so that a tiny corpus earns no trust by chance
DOUBTFUL, CONFIDENT = 0.2, 0.8
TINY = 1e-9


class Lesson(NamedTuple):
    split: SpanLabels
    used: Flags  # false where it is unclear whether the token is in an entity


def ranked(targets: Chances, scores: Chances) -> Chances:
    """Each token's chance of being in an entity, in order of the teacher's score, highest first."""
    return targets[np.argsort(-scores, kind="stable")]


def found(ranking: Chances, share: float) -> float:
    """How many of the first tokens are in entities already."""
    return max(float(ranking[: int(share * ranking.sum()) + 1].mean()), TINY)


def trust(ranking: Chances) -> float:
    """From 0 to 1: whether O labels among the first are gaps, and not the teacher's errors.

    A teacher errs both ways. If the task is merely hard, it ranks about as many labelled entities
    far too low as it ranks plain words too high.
    """
    labelled, surest = ranking.sum(), found(ranking, SUREST)
    halfway = (labelled + len(ranking)) / 2  # where entities are dense, or the teacher is lost
    too_low = ranking[int(min(TOO_LOW * labelled / surest, halfway)) :]
    overlooked = (too_low.sum() + UNLUCKY_TOKENS) / labelled
    gaps = np.clip(1 - surest, TINY, WIDEST_GAPS)
    sparse = np.interp(ranking.mean(), [SPARSE, DENSE], [1, 0])
    return float(sparse * np.interp(overlooked / gaps, [TRUSTED, UNTRUSTED], [1, 0]))


def revise(targets: Chances, scores: Chances, share_found: float) -> Chances:
    """Bayes' rule. A score is the chance of being labelled, which is `share_found` at most."""
    prior = np.minimum(scores / share_found, 1 - TINY)
    if_outside = prior * (1 - share_found) / (1 - prior * share_found)
    return targets + (1 - targets) * if_outside


def confident_spans(given: SpanLabels, targets: Chances, types: Chances) -> Lesson:
    """The given entities, and the tokens that are surely in one. `types` are (tokens, types)."""
    sure = targets > CONFIDENT
    chosen = decode(given, np.column_stack([~sure, types * sure[:, None]]))
    labelled = given.classes > 0
    parted = given.begins & np.roll(labelled, 1)  # a name that grows to the left stays one
    filled = given.relabel(np.where(labelled, given.classes, chosen), parted)
    return Lesson(filled, sure | (targets < DOUBTFUL))
