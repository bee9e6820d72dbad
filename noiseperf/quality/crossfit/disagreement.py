"""Where the labels disagree with a model that never saw them, and with each other.

These are measurements; alone.py says how much noise they stand for.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.noise.error_kinds import RIGHT, confusion, errors_by_class
from noiseperf.noise.spans import BOUNDARY, KINDS, MISSED, SPURIOUS, TYPE
from noiseperf.quality.crossfit.issues import LabelIssues

# A model often fails to know a term, so a span is spurious only below this chance of being one.
SURELY_NONE = 0.2
LEAST_SKILL = 0.1  # span F1, or for texts a correlation: below it, nothing was learned


@dataclass(frozen=True, eq=False)
class Breakdown:
    """What a corpus's errors are."""

    errors: Floats  # (classes, kinds): how many it holds
    joint: Floats  # (true class, given class): how many units
    row_noise: float  # percent of items that hold an error

    @property
    def commonest(self) -> str | None:
        return KINDS[self.errors.sum(axis=0).argmax()] if self.errors.any() else None

    @property
    def unit_noise(self) -> float:
        """Percent of tokens, or texts, whose class is wrong."""
        return float(100 * (1 - np.trace(self.joint) / self.joint.sum()))


@dataclass(frozen=True)
class Conflicts:
    """Copies of one text whose labels differ: noise that takes no model to see."""

    rows: int  # that have a copy with other labels
    least_noise: float  # a fraction; it holds if one text has one right labelling


def find_conflicts(given: Labels) -> Conflicts:
    """At best, the majority of each group of exact copies is right."""
    groups = given.items.exact_groups
    labelled, sizes = given.spans(), np.bincount(groups)
    rows = given.rows_of(labelled[:, 0])
    starts = given.items.starts[rows]
    places = np.column_stack([groups[rows], labelled[:, :2] - starts[:, None], labelled[:, 2]])
    votes = Counter(map(tuple, places[sizes[groups[rows]] > 1].tolist()))
    disputed = [(item[0], n) for item, n in votes.items() if n < sizes[item[0]]]
    involved = int(sum(sizes[group] for group in {group for group, _ in disputed}))
    if isinstance(given, SpanLabels):
        lacking = sum(sizes[group] - n for group, n in disputed if 2 * n >= sizes[group])
        extra = sum(n for group, n in disputed if 2 * n < sizes[group])
        total = max(2 * len(labelled) + lacking - extra, 1)
        return Conflicts(involved, float((lacking + extra) / total))
    majorities = dict(sorted(disputed))  # the largest count of each group comes last
    return Conflicts(involved, (involved - sum(majorities.values())) / len(given))


@dataclass(frozen=True, eq=False)
class Disagreement:
    """Shares are fractions. `agreement` is the cross-validated F1 against the given labels."""

    issues: LabelIssues
    agreement: float
    groups: Indices  # of copies, for each row
    blind_agreement: float | None  # of a model that never saw a name's other mentions

    @property
    def tagging(self) -> bool:
        return isinstance(self.issues.given, SpanLabels)

    @property
    def judged_share(self) -> float:
        """The surest part of each class, which speaks for the whole."""
        return 1 / 2 if self.tagging else 1 / 4

    @cached_property
    def errors(self) -> Floats:
        """(classes, kinds)"""
        return errors_by_class(self.issues.suggested, self.issues.given, self._weights)

    @property
    def raw(self) -> float:
        """The noise, if the model were right wherever it is sure."""
        unmatched, growth = self._totals()
        return min(0.999, unmatched / (2 * len(self.issues.given_spans) + growth))

    @cached_property
    def distinct_items(self) -> int:
        """Copies teach a model nothing new, and add nothing to the evidence."""
        return max(1, int(self._first_copy[self.issues.given_spans[:, 0]].sum()))

    @cached_property
    def conflicts(self) -> Conflicts:
        return find_conflicts(self.issues.given)

    @cached_property
    def chance(self) -> float:
        """The agreement of a model that gave its answers without reading."""
        if self.tagging:
            return 0.0
        given, suggested = self.issues.given, self.issues.suggested
        shares = np.bincount(given.classes, minlength=len(given.labels)) / len(given)
        return float(shares[suggested.classes].mean())

    @cached_property
    def unlearnable(self) -> bool:
        """Accuracy would not do for texts: a good model may never favour a rare class."""
        if self.tagging:
            return self.agreement < LEAST_SKILL
        classes, chances = self.issues.given.classes, self.issues.values
        shares, spread = np.bincount(classes) / len(classes), chances - chances.mean(axis=0)
        together = spread[np.arange(len(classes)), classes].mean()
        scale = np.sqrt(chances.var(axis=0).sum() * (1 - shares @ shares))
        return bool(together <= LEAST_SKILL * scale + 1e-9)

    @cached_property
    def consistency(self) -> float:
        """The correlation between one mention of a word being disputed, and the next one too.

        Only the surer half of the entities' tokens count, for the model's own errors repeat too.
        """
        if not isinstance(given := self.issues.given, SpanLabels):
            return 0.0
        suggested, sureness = self.issues.suggested.classes, self.issues.values.max(axis=1)
        inside = np.flatnonzero(suggested * self._first_copy)
        last: dict[str, bool] = {}
        pairs = []
        for unit in np.sort(inside[np.argsort(sureness[inside])[len(inside) // 2 :]]):
            word, disputed = given.tokens[unit], suggested[unit] != given.classes[unit]
            if word in last:
                pairs.append((last[word], disputed))
            last[word] = disputed
        if len(pairs) < 2 or not np.std(pairs, axis=0).all():
            return 0.0
        return float(np.corrcoef(np.transpose(pairs))[0, 1])

    @cached_property
    def bunching(self) -> float:
        """How much more of the surer half is disputed than of the surest quarter, over `raw`.

        Errors that fall at random are as frequent where the model is surest.
        """
        disputed = self.issues.suggested_fates != RIGHT
        half, quarter = (self._surest(np.ones_like(disputed), s) @ disputed for s in (0.5, 0.25))
        return float((half - quarter) / max(len(disputed) * self.raw, 1))

    def scaled_to(self, noise: float) -> Breakdown:
        """Errors of the kinds that were seen, and as many as make this much noise."""
        given = self.issues.given
        unmatched, growth = self._totals()
        factor = 2 * len(self.issues.given_spans) * noise / max(unmatched - noise * growth, 1e-9)
        totals = np.bincount(given.classes, minlength=len(given.labels))
        seen = confusion(self.issues.suggested, given, self._weights)
        wrong = factor * seen * (1 - np.eye(len(totals)))
        wrong *= np.minimum(1, totals / wrong.sum(axis=0).clip(1e-9))
        joint, errors = wrong + np.diag((totals - wrong.sum(axis=0)).clip(0)), factor * self.errors
        rows = 1 - np.exp(-errors.sum() * self.issues.error_shares).mean()
        return Breakdown(errors, joint, float(100 * rows))

    def _totals(self) -> tuple[float, float]:
        """Spans without a match in the other set, and how many more are true than given."""
        each = self.errors.sum(axis=0)
        return float(each.sum() + each[TYPE] + each[BOUNDARY]), float(each[MISSED] - each[SPURIOUS])

    @cached_property
    def _first_copy(self) -> Flags:
        """For each unit, whether its row is the first of its group."""
        given, firsts = self.issues.given, np.unique(self.groups, return_index=True)[1]
        return np.isin(given.items.unit_rows, firsts)

    @cached_property
    def _weights(self) -> Floats:
        """How many disagreements the one at each unit stands for.

        A model that finds an entity is seldom wrong that there is one, so each missed one counts.
        It often mistakes type and ends, so for those its surest part speaks for the whole.
        """
        issues = self.issues
        found = issues.suggested_fates != MISSED
        unmet = issues.given_spans[issues.given_fates == SPURIOUS]
        weights = self._surest(found, self.judged_share)
        weights *= (len(issues.given_spans) - len(unmet)) / max(weights.sum(), 1)
        spurious = unmet[issues.chances(unmet * [1, 1, 0]) > 1 - SURELY_NONE]
        weights = np.append(np.where(found, weights, 1), np.ones(len(spurious)))
        by_unit, spans = np.zeros(len(issues.values)), [*issues.suggested_spans, *spurious]
        for (start, end, _), weight in zip(spans, weights, strict=True):
            by_unit[start:end] = weight
        return by_unit

    def _surest(self, among: Flags, share: float) -> Floats:
        """Weights for the suggested spans, by which the surest of each class stand for all."""
        classes, weights = self.issues.suggested_spans[:, 2], np.zeros(len(among))
        for each in np.unique(classes[among]):
            members = np.flatnonzero(among & (classes == each))
            order = np.argsort(-self._sureness[members], kind="stable")
            surest = members[order[: int(np.ceil(share * len(members)))]]
            weights[surest] = len(members) / len(surest)
        return weights

    @cached_property
    def _sureness(self) -> Floats:
        return self.issues.chances(self.issues.suggested_spans)
