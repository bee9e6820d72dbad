"""Intervals and bands, from refitting simulated repeats of the study."""

from dataclasses import dataclass

import numpy as np

from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.forms import Form
from noiseperf.curves.formulas.points import Points
from noiseperf.curves.formulas.scatter import Scatter, fit_scatter
from noiseperf.curves.formulas.solver import descend
from noiseperf.sampling.intervals import checked_confidence, critical_value

DRAWS = 300
# The constants inside each tanh, which only points on its slope can determine.
INNER: dict[str, list[tuple[str, ...]]] = {
    "symmetric": [("kappa",)],
    "universal": [("lambda", "kappa")],
    "type1": [("a4", "a5")],
    "type2": [("b2", "b3"), ("b5", "b6")],
    "combined": [("b2", "b3"), ("b5", "b6")],
}


@dataclass(frozen=True, eq=False)
class Spread:
    """`draws` holds the constants of each repeat: all NaN where nothing is known of the error."""

    form: Form
    constants: Floats
    draws: Floats
    scatter: Scatter
    freedom: float
    undetermined: list[str]

    def intervals(self, confidence: float) -> dict[str, tuple[float, float]]:
        tail = (1 - checked_confidence(confidence)) / 2
        ends = np.quantile(self.draws, [tail, 1 - tail], axis=0).T.tolist()
        return {
            name: (np.nan, np.nan) if name in self.undetermined else (low, high)
            for name, (low, high) in zip(self.form.bounds, ends, strict=True)
        }

    def band(self, levels: Floats, confidence: float, single_trial: bool) -> tuple[Floats, Floats]:
        at = levels.ravel()
        curve = self.form.value(self.constants, at)
        errors = np.abs(self.form.value(self.draws, at) - curve)
        margin = np.quantile(errors, checked_confidence(confidence), axis=0)
        below = above = margin
        if single_trial:
            quantile = critical_value(confidence, self.freedom)
            shift = quantile * self.scatter.jitter
            moved = [
                self.form.value(self.constants, (at + by).clip(0, 1)) for by in (-shift, 0, shift)
            ]
            # A published formula has no known margin; its MSE stands for everything.
            level = np.hypot(np.nan_to_num(margin), quantile * self.scatter.floor)
            below = np.hypot(level, curve - np.min(moved, axis=0))
            above = np.hypot(level, np.max(moved, axis=0) - curve)
        low, high = (
            edge.clip(0, 100).reshape(levels.shape) for edge in (curve - below, curve + above)
        )
        return low, high


def spread_of(form: Form, constants: Floats, points: Points, mse: float) -> Spread:
    freedom = len(points) - len(constants)
    if freedom < 1:
        # All that a published formula says of its error is its MSE.
        scatter = Scatter(np.nan, np.nan) if len(points) else Scatter(float(np.sqrt(mse)), 0.0)
        return Spread(form, constants, np.full((1, len(constants)), np.nan), scatter, np.inf, [])
    curve, slopes = form.value(constants, points.levels), form.slope(constants, points.levels)
    residuals = (points.scores - curve) / np.sqrt(1 - leverages(form, constants, points))
    scatter = fit_scatter(residuals, slopes)
    rng = np.random.default_rng(0)
    # Student's t, as the scatter is itself estimated.
    errors = rng.standard_normal((DRAWS, len(points)))
    errors *= np.sqrt(freedom / rng.chisquare(freedom, (DRAWS, 1)))
    repeats = curve + errors * scatter.deviation(slopes)
    starts = np.tile(constants, (DRAWS, 1))
    draws, _ = descend(form, starts, points.levels, repeats, points.weights, steps=15)
    return Spread(form, constants, draws, scatter, freedom, undetermined(form, constants, points))


def leverages(form: Form, constants: Floats, points: Points) -> Floats:
    """How far each point pulls the fit toward itself, which shrinks its residual."""
    jacobian = form.linearise(constants, points.levels)[1] * np.sqrt(points.weights)
    return (jacobian.T * np.linalg.pinv(jacobian, rcond=1e-8)).sum(axis=1).clip(0, 0.9)


def undetermined(form: Form, constants: Floats, points: Points) -> list[str]:
    """The constants of each tanh that has fewer levels on its slope than constants inside it."""
    params, levels = dict(zip(form.bounds, constants, strict=True)), np.unique(points.levels)
    found: list[str] = []
    for names in INNER.get(form.name, []):
        rate, offset = params[names[0]], params[names[-1]]
        inside = (
            rate * (2 * levels - 1)
            if len(names) == 1
            else rate * levels + (offset if form.name != "universal" else -offset)
        )
        if np.count_nonzero(np.abs(np.tanh(inside)) < 0.96) < len(names):
            found += names
    return found
