"""What a teacher's scores say about the labels, and the targets that follow. No torch.

The labels are taken as a noisy sample of the truth (Elkan and Noto, KDD 2008). The tokens that a
teacher finds most like entities are entities, so the share of them that is labelled is the share
that the annotation found. Those least like entities show how often it makes one up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.splits import Indices

Chances = NDArray[np.float64]  # one a token: that it is in an entity

PLAINEST = 0.25  # this share of all tokens is taken to be O
SUREST, LIKELY = 0.5, 0.9  # numbers of tokens, as shares of those in labelled entities
# The teacher's own misses, as a share of the labels' seeming ones: trust is full, and is gone.
TRUSTED, UNTRUSTED = 0.4, 0.7
TINY = 1e-9


@dataclass(frozen=True)
class Ranking:
    """The targets in order of the teacher's scores, highest first."""

    targets: Chances
    mentions: Indices  # of each token's word

    @classmethod
    def by(cls, scores: Chances, targets: Chances, mentions: Indices) -> "Ranking":
        order = np.argsort(-scores, kind="stable")
        return cls(targets[order], mentions[order])

    @property
    def made_up(self) -> float:
        """How often a plain word is labelled as an entity."""
        return float(self.targets[-int(PLAINEST * len(self.targets)) - 1 :].mean())

    @property
    def entities(self) -> float:
        """The labelled entity tokens, less the made-up ones."""
        return float((self.targets - self.made_up).sum() / max(1 - self.made_up, TINY))

    def found(self, share: float) -> float:
        """How many of the first are labelled. A word counts once: name lists hold common ones."""
        first = slice(max(int(share * self.entities), 1))
        return float(np.average(self.targets[first], weights=1 / self.mentions[first]))

    @property
    def tells_apart(self) -> bool:
        return self.entities > 0 and self.found(LIKELY) > self.made_up

    @property
    def trust(self) -> float:
        """From 0 to 1: whether O labels among the first are gaps, and not the teacher's errors.

        A teacher errs both ways. If the task is merely hard, it ranks about as many labelled
        entities far too low as it ranks plain words too high.
        """
        found = max(self.found(SUREST), TINY)
        rest = self.targets[int(self.entities * (1 + 1 / found)) :]
        overlooked = (rest - self.made_up).sum() / (1 - self.made_up) / self.entities
        return float(np.interp(overlooked / max(1 - found, TINY), [TRUSTED, UNTRUSTED], [1, 0]))


def revise(targets: Chances, scores: Chances, found: float, made_up: float) -> Chances:
    """Bayes' rule. A score is the chance of being labelled: from `made_up` to `found`."""
    prior = np.clip((scores - made_up) / (found - made_up), TINY, 1 - TINY)
    labelled = prior * found + (1 - prior) * made_up
    if_labelled, if_outside = prior * found / labelled, prior * (1 - found) / (1 - labelled)
    return targets * if_labelled + (1 - targets) * if_outside
