"""From class probabilities to labels."""

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.corpus import Flags, Indices, Labels, SpanLabels

# In log-probability; picked on CoNLL-2003's dev split, where it adds about one F1 point.
MIXED_TYPES_COST = 1.5


def likeliest(
    text: Labels, probabilities: NDArray[np.floating], boundaries: Flags | None = None
) -> Labels:
    """The text with its likeliest labels. `boundaries` part two entities of one type."""
    if isinstance(text, SpanLabels):
        return text.relabel(decode(text, probabilities), boundaries)
    return text.relabel(probabilities.argmax(axis=1))


def decode(text: SpanLabels, probabilities: NDArray[np.floating]) -> Indices:
    """Each token's likeliest class, but a run of entity tokens takes one type if that is nearly
    as likely: a token-by-token choice often changes type in the middle of a name.
    """
    classes = probabilities.argmax(axis=1)
    inside = np.flatnonzero(classes)
    if not len(inside):
        return classes
    opens_run = ~text.continues_class(np.sign(classes))[inside]
    starts, run = np.flatnonzero(opens_run), np.cumsum(opens_run) - 1
    evidence = np.log(probabilities[inside, 1:] + 1e-9)
    as_one_type = np.add.reduceat(evidence, starts)
    as_chosen = np.add.reduceat(evidence.max(axis=1), starts)
    agrees = (as_one_type.max(axis=1) > as_chosen - MIXED_TYPES_COST)[run]
    classes[inside[agrees]] = as_one_type.argmax(axis=1)[run[agrees]] + 1
    return classes
