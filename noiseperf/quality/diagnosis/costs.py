"""What noise costs in F1, by the curve of `realistic` noise scaled to a corpus's own clean F1."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from noiseperf.corpus.items import Floats
from noiseperf.curves.inversion.invert import bands
from noiseperf.noise.spans import MISSED, SPURIOUS
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.intervals import critical_value
from noiseperf.store.files import shipped

FIXED_SHARES = (5, 10, 25)  # percent of sentences
# Real label sets keep the share of F1 that the shipped curve does, to this power.
# Fitted on NoiseBench (benchmarks/scorecard.py).
HARSHER = 1.26
# Real label sets of one entity noise lose shares of F1 that differ by this factor (a standard
# deviation), for they differ in kind and consistency. Measured on NoiseBench.
SPREAD = 0.2


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """The share of the clean-trained F1 that is kept at each entity noise (0-100)."""

    noises: Floats
    kept: Floats

    def kept_at(self, noise: float) -> float:
        return float(np.interp(noise, self.noises, self.kept))

    def noise_at(self, kept: float) -> float:
        return float(np.interp(-kept, -self.kept, self.noises))

    def for_errors(self, errors: Floats) -> "NoiseCurve":
        """The curve for labels with these (classes, kinds) of error.

        A model suffers more from entities that its labels lack than from extra ones. So the curve
        is read at the labels' 100 − F₂, which weighs recall four times as much as precision.
        """
        each = errors.sum(axis=0)
        lacking, extra = each.sum() - each[SPURIOUS], each.sum() - each[MISSED]
        if not each.any():
            return self
        tilt, noise = (lacking - extra) / (lacking + extra), self.noises / 100
        harm = noise * (5 + 3 * tilt) / (5 + 3 * tilt * noise)
        return NoiseCurve(self.noises, np.interp(100 * harm, self.noises, self.kept))


@cache
def realistic_curve(harsher: float = HARSHER) -> NoiseCurve:
    """Measured on CoNLL-2003. Past the last level, it falls in a line to nothing."""
    (band,) = bands(shipped("conll2003/realistic.csv")).values()
    kept = np.minimum.accumulate(band.mean / band.mean[0]).clip(0) ** harsher
    return NoiseCurve(np.append(100 * band.levels, 100), np.append(kept, 0).clip(0.01))


@dataclass(frozen=True)
class Cost:
    """In points of F1 on clean test labels. `gains` are by percent of sentences corrected."""

    clean_f1: float
    lost: float
    low: float
    high: float
    gains: dict[int, float]


def predicted_cost(
    estimate: NoiseEstimate,
    clean_f1: float,
    issues: LabelIssues,
    curve: NoiseCurve,
    confidence: float,
) -> Cost:
    low, lost, high = (
        clean_f1 * (1 - curve.kept_at(noise))
        for noise in (estimate.low, estimate.noise, estimate.high)
    )
    misfit = float(critical_value(confidence, np.inf)) * SPREAD * lost
    low, high = lost - np.hypot(lost - low, misfit), lost + np.hypot(high - lost, misfit)
    won = gains(lost, estimate.noise, issues, curve)
    return Cost(clean_f1, lost, max(0.0, float(low)), min(clean_f1, float(high)), won)


def gains(
    lost: float, noise: float, issues: LabelIssues, curve: NoiseCurve | None
) -> dict[int, float]:
    """What correcting the most suspect sentences wins back; with no curve, in proportion."""
    shares = issues.error_shares[issues.ranking]
    left = {top: float(shares[round(top * len(shares) / 100) :].sum()) for top in FIXED_SHARES}
    if curve is not None and (whole := 1 - curve.kept_at(noise)):
        left = {top: (1 - curve.kept_at(noise * share)) / whole for top, share in left.items()}
    return {top: lost * (1 - share) for top, share in left.items()}
