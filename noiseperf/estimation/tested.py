"""Noise from scores on a clean test file."""

from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.scoring import Counts
from noiseperf.estimation.bands import sampling_deviation
from noiseperf.estimation.costs import SPREAD, NoiseCurve
from noiseperf.regression.uncertainty import critical_value

Interval = tuple[float, float, float]  # low, estimate, high

SEED_SCATTER = 1.0  # F1 points between two trainings
SMALL_SCATTER = 0.08  # of the ratio between the small models: test halves resemble each other
GROWN = 0.6  # a small model with less of the full one's score says nothing about it


@dataclass(frozen=True)
class CleanTest:
    """The model trained on all the noisy labels, and the small models of each half of the file."""

    noisy_trained: Counts
    small_clean: Counts | None = None
    small_clean_on_given: Counts | None = None  # scored against the noisy corpus's labels
    small_noisy: Counts | None = None

    @property
    def f1(self) -> float:
        return self.noisy_trained.f1

    def clean_f1(self, known: float | None, confidence: float) -> Interval | None:
        """What the model would score if trained on clean labels; None where that cannot be told.

        The full model is taken to lose the same share of its score as the small ones do.
        """
        quantile = float(critical_value(confidence, np.inf))
        if known is not None:
            margin = quantile * np.sqrt(2) * SEED_SCATTER
            return known - margin, known, known + margin
        clean, noisy = self.small_clean, self.small_noisy
        if clean is None or noisy is None or not 0 < GROWN * self.f1 <= min(clean.f1, noisy.f1):
            return None
        doubt = np.hypot(SMALL_SCATTER, _deviation(noisy) / noisy.f1)
        factors = clean.f1 / noisy.f1 * np.exp(quantile * doubt * np.array([-1, 0, 1]))
        low, middle, high = (self.f1 * factors).clip(self.f1, 100).tolist()
        return (low, middle, high) if low < 100 else None

    def entity_noise(self, clean_f1: Interval, curve: NoiseCurve, confidence: float) -> Interval:
        """Where the curve, scaled to the clean F1, meets the score."""
        least, lost, most = (max(0.0, 1 - self.f1 / max(clean, 1e-9)) for clean in clean_f1)
        spread = critical_value(confidence, np.inf) * SPREAD
        misfit = lost * np.expm1([-spread, spread])
        low, high = (
            lost - np.hypot(lost - least, misfit[0]),
            lost + np.hypot(most - lost, misfit[1]),
        )
        return curve.noise_at(1 - low), curve.noise_at(1 - lost), curve.noise_at(1 - high)

    def label_noise(self, classes: int, confidence: float) -> Interval | None:
        """For texts: a clean-trained model's agreement with labels falls in a line with noise.

        Errors on the texts that the model gets wrong too do not show, so this tends to be low.
        """
        clean, given = self.small_clean, self.small_clean_on_given
        if clean is None or given is None:
            return None
        slope = clean.f1 - (100 - clean.f1) / (classes - 1)
        deviation = np.hypot(_deviation(clean), _deviation(given))
        margin = critical_value(confidence, np.inf) * deviation
        if slope <= 3 * margin:
            return None
        falls = clean.f1 - given.f1 + np.array([-margin, 0, margin])
        low, middle, high = (100 * falls / slope).clip(0, 100).tolist()
        return low, middle, high


def _deviation(counts: Counts) -> float:
    return float(sampling_deviation(np.array(counts.f1), max(counts.gold, 1)))
