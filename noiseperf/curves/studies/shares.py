"""Shares of a corpus's training data. A seed fixes one order of the items, so its shares nest."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from noiseperf.corpus.corpus import Corpus
from noiseperf.errors import InputError
from noiseperf.formats.tables import parse_number

Sizes = str | float | Iterable[float]
FEWEST_ITEMS = 10
EXAMPLE = "write shares of the training data, as in 0.25,0.5,1 or 25%,50%,100%"


def parse_sizes(sizes: Sizes) -> list[float]:
    """Distinct shares, the largest first."""
    each = sizes.split(",") if isinstance(sizes, str) else sizes
    texts = [str(size) for size in (each if isinstance(each, Iterable) else [each])]
    values = {round(parse_number(text, "sizes"), 9) for text in texts if text.strip()}
    if not values:
        raise InputError(f"no size was given; {EXAMPLE}")
    if wrong := [value for value in sorted(values) if not 0 < value <= 1]:
        raise InputError(f"size {wrong[0]:g} is not above 0 and at most 1; {EXAMPLE}")
    return sorted(values, reverse=True)


def at_largest_size(curves: pd.DataFrame) -> pd.DataFrame:
    return curves[curves["size"] == curves["size"].max()] if "size" in curves else curves


def share_of(corpus: Corpus, size: float, seed: int) -> Corpus:
    """The corpus with this share of its training items, in their order. Dev and test stay whole."""
    if size == 1:
        return corpus
    total = len(corpus.train)
    if (count := round(size * total)) < FEWEST_ITEMS:
        raise InputError(
            f"size {size:g} leaves {count} of {total:,} training items; give sizes that leave "
            f"{FEWEST_ITEMS} or more"
        )
    order = np.random.default_rng([seed, 1]).permutation(total)
    return replace(corpus, train=corpus.train.select(np.sort(order[:count])))
