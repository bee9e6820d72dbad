"""What noise costs where no model can be trained on better labels: a power law, fitted on real
label sets. It also reads the noise off a loss that a clean test file shows.
"""

from dataclasses import dataclass, replace

import numpy as np

from noiseperf.corpus.arrays import Floats
from noiseperf.noise.spans import MISSED, SPURIOUS
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.sampling.intervals import IntervalEstimate, critical_value
from noiseperf.store.constants import fitted

FIXED_SHARES = (5, 10, 25)  # percent of items
LEAST_KEPT = 0.01


@dataclass(frozen=True)
class CostCurve:
    """A tagger keeps (the labels' F₂) ** `power` of the F1 that clean labels would give it.

    F₂ weighs recall four times as much as precision, as a model suffers more from entities that
    its labels lack than from extra ones.
    """

    power: float
    spread: float  # the standard deviation of real losses about the curve's, as a share of them
    tilt: float = 0.0  # from −1, where all errors are extra entities, to 1, where all are missed

    def kept_at(self, noise: float) -> float:
        share = noise / 100
        harm = share * (5 + 3 * self.tilt) / (5 + 3 * self.tilt * share)
        return max(max(0.0, 1 - harm) ** self.power, LEAST_KEPT)

    def noise_at(self, kept: float) -> float:
        harm = 1 - float(np.clip(kept, 0, 1)) ** (1 / self.power)
        return 100 * 5 * harm / (5 + 3 * self.tilt * (1 - harm))

    def for_errors(self, errors: Floats) -> "CostCurve":
        """For labels with these (classes, kinds) of error."""
        each = errors.sum(axis=0)
        lacking, extra = each.sum() - each[SPURIOUS], each.sum() - each[MISSED]
        return replace(self, tilt=float((lacking - extra) / (lacking + extra or 1)))

    def lost(self, noise: IntervalEstimate, clean_f1: float, confidence: float) -> IntervalEstimate:
        figures = noise.low, noise.value, noise.high
        low, lost, high = (clean_f1 * (1 - self.kept_at(each)) for each in figures)
        misfit = float(critical_value(confidence, np.inf)) * self.spread * lost
        below, above = np.hypot([lost - low, high - lost], misfit).tolist()
        return IntervalEstimate(lost, max(0.0, lost - below), min(clean_f1, lost + above))

    def noise(self, f1: float, clean_f1: IntervalEstimate, confidence: float) -> IntervalEstimate:
        """Where the curve, scaled to the clean F1, meets the score."""
        figures = clean_f1.low, clean_f1.value, clean_f1.high
        least, lost, most = (max(0.0, 1 - f1 / max(clean, 1e-9)) for clean in figures)
        spread = critical_value(confidence, np.inf) * self.spread
        below, above = np.hypot([lost - least, most - lost], lost * np.expm1([-spread, spread]))
        noise, low, high = (self.noise_at(1 - lost + step) for step in (0, below, -above))
        return IntervalEstimate(noise, low, high)


COST_CURVE = CostCurve(**fitted("cost_curve"))


def gains(
    lost: float, noise: float, issues: LabelIssues, curve: CostCurve | None
) -> dict[int, float]:
    """What correcting the most suspect items wins back; with no curve, in proportion."""
    shares = issues.error_shares[issues.ranking]
    left = {top: float(shares[round(top * len(shares) / 100) :].sum()) for top in FIXED_SHARES}
    if curve is not None and (whole := 1 - curve.kept_at(noise)):
        left = {top: (1 - curve.kept_at(noise * share)) / whole for top, share in left.items()}
    return {top: lost * (1 - share) for top, share in left.items()}
