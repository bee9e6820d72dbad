"""Likely errors in given labels, from the probabilities of a model that never saw them.

An item is an entity span or, in classification, a whole text.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from noiseperf.corpus.capitals import marked_as_names
from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.noise.error_kinds import fates
from noiseperf.noise.spans import MISSED, SPURIOUS

Floats = NDArray[np.float64]

# A model trained on labels that leave out some names gives such names a low chance, but far from
# none. So a word that is written like a name is taken for an entity from this chance upward.
NAME_CHANCE = 0.1


@dataclass(frozen=True, eq=False)
class LabelIssues:
    given: Labels
    suggested: Labels
    probabilities: Floats  # (units, classes), of the true class

    @cached_property
    def given_spans(self) -> Indices:
        return self.given.spans()

    @cached_property
    def suggested_spans(self) -> Indices:
        return self.suggested.spans()

    @cached_property
    def given_fates(self) -> Indices:
        """What is wrong with each given item, if the suggestions are right."""
        return fates(self.given_spans, self.suggested_spans, SPURIOUS)[0]

    @cached_property
    def suggested_fates(self) -> Indices:
        """What became of each suggested item in the given labels."""
        return fates(self.suggested_spans, self.given_spans, MISSED)[0]

    def chances(self, rows: Indices) -> Floats:
        """The chance that each item is right: that of its weakest token, or weakest end."""
        starts, ends, classes = rows.T
        if not isinstance(self.given, SpanLabels):
            return self.probabilities[starts, classes]
        inner = [self.probabilities[start:end, kind].min() for start, end, kind in rows.tolist()]
        runs_on = [
            np.where(np.isin(edge, self.given.offsets), 0, self._at(beyond, classes))
            for edge, beyond in ((starts, starts - 1), (ends, ends))
        ]
        return np.minimum(inner, 1 - np.maximum(*runs_on) * (classes > 0))

    def _at(self, units: Indices, classes: Indices) -> Floats:
        return self.probabilities[units % len(self.probabilities), classes]

    def accepting(self, rows: Indices) -> "LabelIssues":
        """The same, but with no doubt of these sentences or texts."""
        given = self.given
        settled = np.isin(given.rows_of(np.arange(len(given.classes))), rows)
        probabilities = self.probabilities.copy()
        probabilities[settled] = 1e-9
        probabilities[settled, given.classes[settled]] = 1
        return LabelIssues(given, self.suggested.mixed(given, settled), probabilities)

    def by_row(self, units: Indices, values: Floats | None = None) -> Floats:
        """Totals for each sentence or text."""
        return np.bincount(self.given.rows_of(units), values, len(self.given)).astype(float)

    @cached_property
    def surprises(self) -> Floats:
        """For each sentence or text, −log of the chance that all its labels are right."""
        units = np.arange(len(self.probabilities))
        return self.by_row(units, -np.log(self.probabilities[units, self.given.classes]))

    @cached_property
    def error_shares(self) -> Floats:
        """The share of all errors to expect in each sentence or text.

        Surprise overstates how errors bunch: a sure model is wrong too, and one error surprises at
        each of its tokens. The logarithm tempers it.
        """
        expected = np.log1p(self.surprises) + 1e-12
        return expected / expected.sum()

    @cached_property
    def ranking(self) -> Indices:
        """Sentences or texts, the likeliest to hold an error first."""
        return np.argsort(-self.surprises, kind="stable")


def find_issues(
    given: Labels,
    probabilities: NDArray[np.floating],
    boundaries: Flags | None = None,
) -> LabelIssues:
    """From out-of-fold probabilities of the given classes, (units, classes).

    `boundaries` are where the model parts two entities of one type; by default, as given.
    """
    chances = np.clip(probabilities.astype(float), 1e-9, None)
    if not isinstance(given, SpanLabels):
        return LabelIssues(given, Probabilities(given, chances).likeliest, chances)
    types = chances[:, 1:] / chances[:, 1:].sum(axis=1, keepdims=True)
    entity = _stretched(1 - chances[:, 0], int(np.count_nonzero(given.classes)))
    odds = np.where(marked_as_names(given), (1 - NAME_CHANCE) / NAME_CHANCE, 1)
    entity = entity * odds / (entity * odds + 1 - entity)
    decided = np.column_stack([entity <= 0.5, (entity > 0.5)[:, None] * types])
    suggested = Probabilities(given, decided, boundaries).likeliest
    return LabelIssues(given, suggested, np.column_stack([1 - entity, entity[:, None] * types]))


def _stretched(entity: Floats, labelled: int) -> Floats:
    """From the chance of being labelled an entity to that of being one (Elkan and Noto, 2008).

    Under noise, the first lies above 0 for the plainest words and below 1 for the surest names.
    """
    floor, ceiling = np.quantile(entity, [0.1, 1 - 0.1 * labelled / len(entity)])
    if ceiling - floor > 0.05:  # a model that tells no words apart has nothing to stretch
        entity = (entity - floor) / (ceiling - floor)
    return entity.clip(1e-6, 1 - 1e-6)
