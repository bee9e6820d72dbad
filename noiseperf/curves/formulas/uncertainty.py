"""How far trials fall from their curve, and the doubt about its constants, by a bootstrap."""

from dataclasses import dataclass

import numpy as np

from noiseperf.curves.formulas.forms import Form
from noiseperf.curves.formulas.points import Points
from noiseperf.curves.formulas.solver import FINEST, descend
from noiseperf.sampling.intervals import Floats, checked_confidence

DRAWS = 300
# The constants inside each tanh, which only points on its slope can determine.
INNER: dict[str, list[tuple[str, ...]]] = {
    "symmetric": [("kappa",)],
    "universal": [("lambda", "kappa")],
    "type1": [("a4", "a5")],
    "type2": [("b2", "b3"), ("b5", "b6")],
    "combined": [("b2", "b3"), ("b5", "b6")],
}


@dataclass(frozen=True)
class Scatter:
    """A seed moves a trial up or down by `floor` points, and along the levels by `jitter`.

    A shift along the levels costs nothing on a flat and most on a cliff.
    """

    floor: float
    jitter: float

    def deviation(self, slopes: Floats) -> Floats:
        return np.hypot(self.floor, self.jitter * slopes)


def fit_scatter(residuals: Floats, slopes: Floats) -> Scatter:
    """Averaged over the ratio jitter / floor by its likelihood; for each ratio the floor is exact.

    The few points on a cliff are followed closely by the fit, so the likeliest ratio is too low.
    """
    ratios = np.geomspace(1e-3, 0.1, 40)
    shapes = 1 + np.outer(ratios, slopes) ** 2
    floors = np.maximum((residuals**2 / shapes).mean(axis=1), FINEST**2)
    surprise = (np.log(floors) + np.log(shapes).mean(axis=1)) * len(residuals) / 2
    weights = np.exp(surprise.min() - surprise)
    variances = np.average([floors, floors * ratios**2], axis=1, weights=weights)
    return Scatter(*np.sqrt(variances).tolist())


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`draws` holds the constants of each repeat: all NaN where nothing is known of the error."""

    form: Form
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


def bootstrapped(form: Form, constants: Floats, points: Points, mse: float) -> Bootstrap:
    freedom = len(points) - len(constants)
    if freedom < 1:
        # All that a published formula says of its error is its MSE.
        scatter = Scatter(np.nan, np.nan) if len(points) else Scatter(float(np.sqrt(mse)), 0.0)
        return Bootstrap(form, np.full((1, len(constants)), np.nan), scatter, np.inf, [])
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
    unknown = undetermined(form, constants, points)
    return Bootstrap(
        form, draws, scatter, freedom, [*form.bounds] if points.missed_by(mse) else unknown
    )


def leverages(form: Form, constants: Floats, points: Points) -> Floats:
    """How far each point pulls the fit toward itself, which shrinks its residual."""
    jacobian = form.linearise(constants, points.levels)[1] * np.sqrt(points.weights)
    return (jacobian.T * np.linalg.pinv(jacobian, rcond=1e-8)).sum(axis=1).clip(0, 0.9)


def undetermined(form: Form, constants: Floats, points: Points) -> list[str]:
    """The constants of each tanh that has fewer levels on its slope than constants inside it."""
    params, levels = form.named(constants), np.unique(points.levels)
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
