"""Learn from the reviewed items, and change labels only as far as held-out ones show a gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.labels import Labels
from noiseperf.quality.correction.belief import Belief
from noiseperf.quality.correction.chain import Floats
from noiseperf.quality.correction.edits import Edits
from noiseperf.quality.correction.linear import Clues, Models
from noiseperf.quality.crossfit.opinion import Opinion

FOLDS = 5
MARGINS = (-1.0, 0.2, 0.4, 0.6, 0.8)  # ever fewer and surer edits
PROOF = 1.5  # standard errors by which the held-out gain must pass zero
CALIBRATION_PRIOR = np.array([0.3, 0.5])  # how far its slope and its shift may stray


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the reviewed items teach. `true` holds the corrected labels of `rows`."""

    clues: Clues
    rows: Indices
    true: Labels

    @cached_property
    def _folds(self) -> Indices:
        return np.random.default_rng(0).permutation(len(self.rows)) % FOLDS

    @cached_property
    def _models(self) -> Models:
        """One without each fold, and a last that learns from all."""
        seen = self._folds != np.arange(FOLDS + 1)[:, None]
        return Models(self.clues, self.rows, self.true, seen)

    @cached_property
    def belief(self) -> Belief:
        """Of the whole corpus."""
        return Belief(self.clues.given, self._models.corpus_scores(FOLDS))

    @cached_property
    def held_out(self) -> Belief:
        """Of each reviewed item, by a model that did not learn from it."""
        units = np.arange(len(self.true.classes))
        scores = self._models.reviewed_scores()[:, self._folds[self.true.rows_of(units)], units]
        return Belief(self.clues.given.select(self.rows), scores)

    @cached_property
    def opinion(self) -> Opinion:
        """For finding suspects, so the reviewed items, which need no second look, have none."""
        probabilities = self.belief.probabilities.clip(1e-9, 1)
        return Opinion(self.clues.given, self.belief.proposed, probabilities).accepting(self.rows)

    @cached_property
    def rehearsed(self) -> Edits:
        """What the model would have done to the reviewed items."""
        return Edits(self.held_out.given, self.held_out.proposed)

    @cached_property
    def least_margin(self) -> float:
        """Of an edit that is made; infinite if the reviewed items show a gain from none."""
        gains, margins = self.rehearsed.gains(self.true), self.rehearsed.margins(self.held_out)
        rows = self.true.rows_of(self.rehearsed.places[:, 0])
        for least in MARGINS:
            by_row = np.bincount(rows, gains * (margins >= least))
            if by_row.sum() > PROOF * np.linalg.norm(by_row):
                return least
        return np.inf

    @property
    def is_trusted(self) -> bool:
        return self.least_margin < np.inf

    def trusted(self, edits: Edits, belief: Belief) -> Flags:
        return edits.margins(belief) >= self.least_margin

    @cached_property
    def held_out_labels(self) -> Labels:
        return self.rehearsed.applied(self.trusted(self.rehearsed, self.held_out))

    @cached_property
    def repaired(self) -> Labels:
        edits = Edits(self.clues.given, self.belief.proposed)
        return edits.applied(self.trusted(edits, self.belief)).put(self.rows, self.true)

    def calibrated(self, edits: Edits) -> Floats:
        """The chance that each edit is right, by Platt's scaling on the held-out ones."""
        known = _with_intercept(self.rehearsed.chances(self.held_out))
        right, plain = self.rehearsed.right(self.true), np.array([1.0, 0.0])

        def loss(line: Floats) -> float:
            odds, strayed = known @ line, (line - plain) / CALIBRATION_PRIOR
            return np.logaddexp(0, np.where(right, -odds, odds)).sum() + strayed @ strayed / 2

        line = optimize.minimize(loss, plain).x
        return special.expit(_with_intercept(edits.chances(self.belief)) @ line)


def _with_intercept(chances: Floats) -> Floats:
    return np.column_stack([special.logit(chances.clip(0.01, 0.999)), np.ones(len(chances))])
