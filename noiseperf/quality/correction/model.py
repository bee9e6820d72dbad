"""Learn from the reviewed items, and change labels only as far as held-out ones show a gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count
from noiseperf.quality.correction.edits import Edits
from noiseperf.quality.correction.linear import FeatureSet, Models
from noiseperf.quality.correction.posterior import Posterior
from noiseperf.quality.crossfit.issues import LabelIssues

FOLDS = 5
MARGINS = (-1.0, 0.2, 0.4, 0.6, 0.8)  # ever fewer and surer edits
PROOF = 1.5  # standard errors by which the held-out gain must pass zero
CALIBRATION_PRIOR = np.array([0.3, 0.5])  # how far its slope and its shift may stray


@dataclass(frozen=True, eq=False)
class CorrectionModel:
    """What the reviewed items teach. `true` holds the corrected labels of `rows`."""

    features: FeatureSet
    rows: Indices
    true: Labels
    folds: Indices | None = None  # of `rows`; by default, drawn at random

    @cached_property
    def _folds(self) -> Indices:
        return cut_folds(self.true.items.groups, FOLDS) if self.folds is None else self.folds

    @cached_property
    def _models(self) -> Models:
        """One without each fold, and a last that learns from all.

        Further labellings count only if the held-out items come out better with them.
        """
        seen = self._folds != np.arange(FOLDS + 1)[:, None]
        models = Models(self.features, self.rows, self.true, seen)
        if self.features.plain is None:
            return models
        plain = Models(self.features.plain, self.rows, self.true, seen)
        return max(models, plain, key=lambda x: count(self.true, self._held_out(x).proposed).f1)

    @property
    def uses_labellings(self) -> bool:
        return self._models.features.plain is not None

    @cached_property
    def posterior(self) -> Posterior:
        """Of the whole corpus."""
        return Posterior(self.features.given, self._models.corpus_scores(FOLDS))

    @cached_property
    def held_out(self) -> Posterior:
        """Of each reviewed item, by a model that did not learn from it."""
        return self._held_out(self._models)

    def _held_out(self, models: Models) -> Posterior:
        folds = self._folds[self.true.items.unit_rows]
        scores = models.reviewed_scores()[:, folds, np.arange(len(folds))]
        return Posterior(self.features.given.select(self.rows), scores)

    @cached_property
    def issues(self) -> LabelIssues:
        """For finding suspects, so the reviewed items, which need no second look, have none."""
        values, proposed = self.posterior.probabilities.clip(1e-9, 1), self.posterior.proposed
        return LabelIssues(self.features.given, values, suggested=proposed).accepting(self.rows)

    @cached_property
    def held_out_edits(self) -> Edits:
        """What the model would have done to the reviewed items."""
        return Edits(self.held_out.given, self.held_out.proposed)

    @cached_property
    def least_margin(self) -> float:
        """Of an edit that is made; infinite if the reviewed items show a gain from none."""
        return self._least_margin(np.ones(len(self.rows), bool))

    def _least_margin(self, counted: Flags) -> float:
        edits = self.held_out_edits
        gains, margins = edits.gains(self.true), edits.margins(self.held_out)
        for least in MARGINS:
            by_row = self.true.by_row(edits.places[:, 0], gains * (margins >= least))[counted]
            if by_row.sum() > PROOF * np.linalg.norm(by_row):
                return least
        return np.inf

    @property
    def is_trusted(self) -> bool:
        return self.least_margin < np.inf

    def trusted(self, edits: Edits, posterior: Posterior) -> Flags:
        return edits.margins(posterior) >= self.least_margin

    @cached_property
    def held_out_labels(self) -> Labels:
        return self.held_out_edits.applied(self.trusted(self.held_out_edits, self.held_out))

    @cached_property
    def repaired(self) -> Labels:
        return self._repaired(self.posterior, np.ones(len(self.rows), bool))

    def repaired_without(self, fold: int) -> Labels:
        """The corpus as it would be repaired, had the items of that fold not been reviewed."""
        posterior = Posterior(self.features.given, self._models.corpus_scores(fold))
        return self._repaired(posterior, self._folds != fold)

    def _repaired(self, posterior: Posterior, counted: Flags) -> Labels:
        edits, known = Edits(posterior.given, posterior.proposed), np.flatnonzero(counted)
        labels = edits.applied(edits.margins(posterior) >= self._least_margin(counted))
        return labels.put(self.rows[known], self.true.select(known))

    def calibrated(self, edits: Edits) -> Floats:
        """The chance that each edit is right, by Platt's scaling on the held-out ones."""
        known = _with_intercept(self.held_out_edits.chances(self.held_out))
        right, plain = self.held_out_edits.right(self.true), np.array([1.0, 0.0])

        def loss(line: Floats) -> float:
            odds, strayed = known @ line, (line - plain) / CALIBRATION_PRIOR
            return np.logaddexp(0, np.where(right, -odds, odds)).sum() + strayed @ strayed / 2

        line = optimize.minimize(loss, plain).x
        return special.expit(_with_intercept(edits.chances(self.posterior)) @ line)


def _with_intercept(chances: Floats) -> Floats:
    return np.column_stack([special.logit(chances.clip(0.01, 0.999)), np.ones(len(chances))])
