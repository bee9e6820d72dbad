"""Which items to review, to learn the systems' scores, their differences and each group's shares.

By Neyman's rule, an item is drawn in proportion to the standard deviation that it adds to them.
"""

import numpy as np

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.quality.evaluation.candidates import Candidates
from noiseperf.sampling.draw import Sample, systematic_sample

# That a label which all agree on is wrong. Systems that learned from the given labels repeat their
# errors, so agreement is never trusted much.
LEAST_DOUBT = 0.15
UNPROPOSED = 0.01  # the variance from spans that nobody proposes, for each that somebody does
DIFFERENCES = 1.5  # how much the variance of a difference counts, beside that of a score
INFORMATIVE = 0.25  # the kappa with the systems from which the given labels are plainly of use


def aimed_sample(
    candidates: Candidates, size: int, rng: np.random.Generator, among: Indices | None = None
) -> Sample:
    """In random order. Each group, class and pattern of agreement gets its share."""
    strata = candidates.groups.copy()  # of items with no candidate; cells come after these
    strata[candidates.rows] = candidates.cells
    return systematic_sample(item_sizes(candidates), strata, size, rng, among).shuffled(rng)


def item_sizes(candidates: Candidates) -> Floats:
    """A group's share of the sample grows as the root of its size."""
    voters = candidates.cell_votes
    chances = LEAST_DOUBT + (1 - 2 * LEAST_DOUBT) * voters.mean(axis=0)
    systems = voters[1:] if len(voters) > 1 else voters
    support = systems.mean(axis=0)
    disputed = 2 * support * (1 - support) * len(systems) / max(len(systems) - 1, 1)  # by a pair
    # F1 moves with the number of true entities too, whoever proposed them.
    in_score = 0.3 * support + 0.12 if candidates.given.first_class else support
    # Favouring disputes costs the scores a little, which only useful given labels make up for.
    stress = DIFFERENCES * np.clip(_kappa(candidates) / INFORMATIVE, 0.15, 1)
    variances = candidates.counts @ (chances * (1 - chances) * (in_score + stress * disputed))
    lengths = np.bincount(candidates.unit_rows)
    variances += UNPROPOSED * max(len(candidates), 1) * lengths / lengths.sum()
    return np.sqrt(variances / np.bincount(candidates.groups)[candidates.groups])


def _kappa(candidates: Candidates) -> float:
    """Cohen's, over units, of the given labels with the system that is closest to them."""
    given, *systems = candidates.labellings
    shares = [
        np.bincount(each.classes, minlength=candidates.class_count) / len(each.classes)
        for each in candidates.labellings
    ]
    kappas = [
        1 - np.mean(given.classes != system.classes) / max(1 - shares[0] @ share, 1e-9)
        for system, share in zip(systems, shares[1:], strict=True)
    ]
    return float(max(kappas, default=0))
