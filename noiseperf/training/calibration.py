"""From a network's probabilities to ones that hold on items that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit, softmax

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.corpus.metrics import matches
from noiseperf.corpus.probabilities import Probabilities

FEWEST_SPANS = 20  # predicted entities or texts
TINY = 1e-30


@dataclass(frozen=True)
class Calibrator:
    """Temperature scaling (Guo et al., 2017) for each unit's classes.

    An entity is right only if all its tokens and both its ends are, so its confidence has Platt's
    scaling too: a line from the log-odds of its weakest part to those of its being right.
    """

    temperature: float
    slope: float = 1.0
    intercept: float = 0.0

    def tempered(self, found: Probabilities) -> Probabilities:
        values = softmax(np.log(found.values + TINY) / self.temperature, axis=1)
        return replace(found, values=values)

    def confidences(self, found: Probabilities, spans: Indices) -> Floats:
        """The chance that each of these spans is right."""
        return expit(self.slope * self._log_odds(found, spans) + self.intercept)

    def _log_odds(self, found: Probabilities, spans: Indices) -> Floats:
        return logit(self.tempered(found).chances(spans).astype(float).clip(1e-6, 1 - 1e-6))


def calibrate(held_out: Sequence[Probabilities]) -> Calibrator | None:
    """Each part's `given` labels are the ones to predict. None if they are too few."""
    from scipy.optimize import minimize, minimize_scalar

    predicted = [part.likeliest.spans() for part in held_out]
    if sum(map(len, predicted)) < FEWEST_SPANS:
        return None
    logits = np.log(np.concatenate([part.values for part in held_out], dtype=float) + TINY)
    classes = np.concatenate([part.given.classes for part in held_out])

    def unit_loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature), axis=1)
        # One imagined label of any class keeps a faultless sample from making the model certain.
        return -logs[np.arange(len(logs)), classes].sum() - logs.mean()

    scaled = Calibrator(float(np.exp(minimize_scalar(unit_loss, bounds=(-2, 3)).x)))
    if held_out[0].given.task != "tagging":
        return scaled
    pairs = list(zip(held_out, predicted, strict=True))
    odds = np.concatenate([scaled._log_odds(*pair) for pair in pairs])
    right = np.concatenate(
        [np.isin(spans[:, 0], matches(spans, part.given.spans())[:, 0]) for part, spans in pairs]
    )
    targets = np.where(right, 1 - 1 / (right.sum() + 2), 1 / (np.sum(~right) + 2))  # Platt's

    def span_loss(line: Floats) -> float:
        fitted = line[0] * odds + line[1]
        return -np.mean(targets * log_expit(fitted) + (1 - targets) * log_expit(-fitted))

    line = minimize(span_loss, [1, 0], bounds=[(0, None), (None, None)]).x
    return Calibrator(scaled.temperature, *line.tolist())
