"""A user's model, which follows scikit-learn, behind the calls of a built-in one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.formats.tags import item_labels
from noiseperf.models.devices import seeded
from noiseperf.models.model import Decided
from noiseperf.models.own.code import (
    OwnCode,
    OwnCodeError,
    is_estimator,
    name_of,
    running,
    unfitted,
    with_argument,
)

SUM_TOLERANCE = 0.02  # of a row of probabilities, which may have been rounded


@dataclass(frozen=True)
class OwnModel:
    estimator: Any  # the user's, fitted
    name: str
    seed: int = 0

    @property
    def gives_probabilities(self) -> bool:
        return any(hasattr(self.estimator, each) for each in ("predict_proba", "predict_marginals"))

    def label(self, split: Labels) -> Labels:
        return _Predicted(split, self).labels()

    def predict(self, split: Labels) -> Probabilities:
        answers = _Predicted(split, self)
        values, chosen = answers.probabilities(), answers.labels()
        boundaries = np.zeros(len(values), dtype=bool)
        if isinstance(chosen, SpanLabels):
            boundaries = chosen.begins & chosen.continues_class(chosen.classes)
        return Decided(split, values, boundaries, chosen=chosen)

    def call(self, method: str, *arguments: object) -> Any:
        with (
            seeded(self.seed),
            threadpool_limits(1),
            running(f"your model {self.name}", f"in {method}"),
        ):
            result = getattr(self.estimator, method)(*arguments)
            return list(result) if isinstance(result, Iterator) else result

    def fault(self, text: str) -> OwnCodeError:
        return OwnCodeError(f"your model {self.name} {text}")


def make(code: OwnCode, seed: int) -> OwnModel:
    """With a fresh estimator, not fitted yet."""
    with seeded(seed), running(f"your model {code.name}", "as it was made"):
        maker = code.value
        copied = is_estimator(maker)
        estimator = unfitted(maker, code.name) if copied else with_argument(maker, seed, "seed")
    kind = name_of(estimator)
    model = OwnModel(estimator, code.name if kind == code.name else f"{code.name} ({kind})", seed)
    if missing := [each for each in ("fit", "predict") if not hasattr(estimator, each)]:
        raise model.fault(f"has no {missing[0]}; a model needs fit(X, y) and predict(X)")
    return model


def fit(code: OwnCode, split: Labels, seed: int) -> OwnModel:
    """To texts and label names, or to token lists and IOB2 tags."""
    model = make(code, seed)
    model.call("fit", _inputs(split), item_labels(split))
    return model


@dataclass(frozen=True, eq=False)
class _Predicted:
    """What the model returns for some text, checked."""

    text: Labels
    model: OwnModel

    def labels(self) -> Labels:
        """The text with the model's labels. Tags are read as conlleval reads them."""
        found = self._by_unit("predict")
        parts = [self._meaning(label, "predict") for label in found]
        classes = np.array([number for number, _ in parts], dtype=np.int64)
        prefixes = np.array([prefix for _, prefix in parts])
        opens, closes = np.isin(prefixes, list("BSU")), np.isin(prefixes, list("ELSU"))
        return replace(self.text, missing=None).relabel(classes, opens | np.roll(closes, 1))

    def probabilities(self) -> NDArray[np.float32]:
        """(units, classes). A class that training never saw has 0; B- and I- tags are added up."""
        if not self.model.gives_probabilities:
            raise self.model.fault(
                "gives no probabilities, which this job needs; add predict_proba(X) and classes_ "
                "(CalibratedClassifierCV does so for a classifier) or predict_marginals(X), "
                "or leave out --model"
            )
        marginals = hasattr(self.model.estimator, "predict_marginals")
        method = "predict_marginals" if marginals else "predict_proba"
        names, table = self._table(self._by_unit(method), method)
        columns = [self._meaning(name, method)[0] for name in names]
        sums = table.sum(axis=1, keepdims=True)
        if not ((table >= 0).all() and (abs(sums - 1) <= SUM_TOLERANCE).all()):
            raise self.model.fault(
                f"returned no probabilities from {method}: each row must hold numbers from 0 to 1 "
                "that add up to 1"
            )
        return (table / sums @ np.eye(len(self.text.labels))[columns]).astype(np.float32)

    def _table(self, rows: list[Any], method: str) -> tuple[list[Any], NDArray[np.float64]]:
        if all(isinstance(row, Mapping) for row in rows):
            names = list(dict.fromkeys(name for row in rows for name in row))
            rows = [[row.get(name, 0) for name in names] for row in rows]
        elif (classes := getattr(self.model.estimator, "classes_", None)) is not None:
            names = list(classes)
        else:
            raise self.model.fault(f"has no classes_ to name the columns of {method}")
        try:
            return names, np.array(rows, dtype=float).reshape(len(rows), len(names))
        except (TypeError, ValueError):
            raise self.model.fault(
                f"returned the wrong shape from {method}: rows such as {_shown(rows[0])}, "
                f"where each needs {len(names)} numbers, one for each of its classes"
            ) from None

    def _by_unit(self, method: str) -> list[Any]:
        """The method's answer for each text, or for each token."""
        text = self.text
        unit = text.items.nouns
        rows = self._sized(self.model.call(method, _inputs(text)), len(text), unit, method)
        if not isinstance(text, SpanLabels):
            return rows
        return [
            answer
            for number, (row, size) in enumerate(zip(rows, np.diff(text.offsets), strict=True), 1)
            for answer in self._sized(row, size, f"tokens of sentence {number}", method)
        ]

    def _sized(self, answers: Any, wanted: int, units: str, method: str) -> list[Any]:
        if hasattr(answers, "__array__") and not isinstance(answers, np.ndarray):
            with running(f"your model {self.model.name}", f"in {method}"):
                answers = np.asarray(answers)  # a DataFrame would give its column names
        listed = isinstance(answers, list | tuple) or getattr(answers, "ndim", 0) > 0
        if not listed or len(answers) != wanted:
            found = f"{len(answers):,} answers" if listed else _shown(answers)
            raise self.model.fault(
                f"returned the wrong shape from {method}: {found} for the {wanted:,} {units}"
            )
        return list(answers)

    def _meaning(self, label: object, method: str) -> tuple[int, str]:
        if (meaning := self._meanings.get(str(label))) is None:
            raise self.model.fault(
                f"returned {_shown(label)} as a label from {method}; it must be one of those "
                f"that fit was given: {self._expected()}"
            )
        return meaning

    @cached_property
    def _meanings(self) -> dict[str, tuple[int, str]]:
        """Each label's or tag's class, and its prefix."""
        labels = list(enumerate(self.text.labels))
        prefixes = "BIESLU" if isinstance(self.text, SpanLabels) else ""
        tags = {f"{p}-{name}": (number, p) for number, name in labels[1:] for p in prefixes}
        return tags | {name: (number, "I") for number, name in labels}

    def _expected(self) -> str:
        names = list(self.text.labels)
        if isinstance(self.text, SpanLabels):
            names = [OUTSIDE, *(f"{prefix}-{name}" for name in names[1:] for prefix in "BI")]
        return ", ".join(names[:12]) + ", …" * (len(names) > 12)


def _inputs(split: Labels) -> list[Any]:
    """Copies, which a model may change."""
    return split.sentences() if isinstance(split, SpanLabels) else list(split.texts)


def _shown(value: object) -> str:
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return text if len(text := repr(plain)) <= 60 else f"{text[:60]}…"
