"""Scores and shares as functions of totals, each with its gradient.

The totals are of the true spans in each cell of the candidates, and then of the proposed ones.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.arrays import Flags, Floats
from noiseperf.corpus.labels import Labels
from noiseperf.errors import InputError
from noiseperf.formats.source_file import listing
from noiseperf.quality.evaluation.candidates import Candidates
from noiseperf.sampling.totals import Statistic

# Each divides the hits by a mean of the predicted and the true spans: this is the former's weight.
MEASURES = {"f1": 0.5, "precision": 1.0, "recall": 0.0, "accuracy": 0.0}


@dataclass(frozen=True)
class Metric:
    measure: str
    macro: bool = False
    label: str | None = None  # the one class that is scored
    ignored: tuple[str, ...] = ()

    @classmethod
    def parse(cls, name: str | None, given: Labels, ignored: Sequence[str] = ()) -> "Metric":
        """Such as f1, macro-f1 or recall:PER. With no name, the task's usual score."""
        usual = "f1" if ignored else given.metric
        kind, _, label = (name or usual).partition(":")
        pattern = rf"(?:(macro|micro|span)[-_ ]?)?({'|'.join(MEASURES)})"
        match = re.fullmatch(pattern, kind.strip().lower())
        if not match or (match[2] == "accuracy" and (match[1] or label or ignored)):
            raise InputError(
                f"the metric is {name!r}; give accuracy, f1, precision or recall. The last three "
                "may be averaged (macro-f1), be of one class (f1:LABEL), or --ignore a class"
            )
        if match[2] == "accuracy" != given.metric:
            raise InputError("entities have no accuracy; give f1, precision or recall")
        classes = given.labels[given.first_class :]
        if unknown := [each for each in (label, *ignored) if each and each not in classes]:
            raise InputError(f"there is no label {unknown[0]!r}; choose from {listing(classes)}")
        return cls(match[2], match[1] == "macro" and not label, label or None, tuple(ignored))

    def __str__(self) -> str:
        name = "macro " * self.macro + self.measure.replace("f1", "F1")
        if self.label:
            return f"{name} of {self.label}"
        return name + f" without {', '.join(self.ignored)}" * bool(self.ignored)

    def counted(self, labels: Sequence[str], real: Flags) -> Flags:
        """The classes that are scored. A mean over classes is of the `real` ones."""
        if self.label:
            return np.equal(labels, self.label)
        return ~np.isin(labels, self.ignored) & (real | (not self.macro))


def score(candidates: Candidates, labelling: int, metric: Metric, counted: Flags) -> Statistic:
    """`counted` are the cells that the score is of."""
    voted, weight = candidates.cell_votes[labelling] & counted, MEASURES[metric.measure]
    parts = candidates.cell_classes * metric.macro  # each part has a score, and they are averaged
    count = max(np.count_nonzero(np.bincount(parts[counted])), 1)

    def statistic(totals: Floats) -> tuple[float, Floats]:
        true, proposed = totals.reshape(2, -1)
        sizes = np.bincount(parts, weight * voted * proposed + (1 - weight) * counted * true)
        sizes[sizes == 0] = np.inf
        scores = np.bincount(parts, voted * true) / sizes
        slopes = [voted - (1 - weight) * scores[parts] * counted, -weight * scores[parts] * voted]
        return float(scores.sum() / count), (slopes / sizes[parts]).ravel() / count

    return statistic


def share(part: Flags, whole: Flags) -> Statistic:
    """Of the true spans in some cells, among those in others."""

    def statistic(totals: Floats) -> tuple[float, Floats]:
        true, proposed = totals.reshape(2, -1)
        size = whole @ true or np.inf
        value = float(part @ true / size)
        return value, np.append((part - value * whole) / size, np.zeros_like(proposed))

    return statistic


def difference(first: Statistic, second: Statistic) -> Statistic:
    def statistic(totals: Floats) -> tuple[float, Floats]:
        (value, gradient), (other, other_gradient) = first(totals), second(totals)
        return value - other, gradient - other_gradient

    return statistic
