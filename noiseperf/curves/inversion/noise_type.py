"""Which family, and what level, explain a model's precision and recall in each class.

Each family's trials trace a path through the space of per-class scores. The report's likelihood
along each path ranks the families, and within a family it gives the level.
"""

from dataclasses import dataclass, replace

import numpy as np

from noiseperf.curves.formulas.bands import CLUSTERING, GRID
from noiseperf.curves.formulas.points import Origin, reach_of
from noiseperf.curves.formulas.table import Columns
from noiseperf.curves.inversion.class_reports import ClassScores
from noiseperf.curves.inversion.levels import BLUR, CLIFF, Estimate, rows_of
from noiseperf.errors import InputError
from noiseperf.sampling.intervals import Floats, IntervalEstimate

# Student's t: precision swings wildly in a class that is seldom predicted.
FREEDOM = 5
# The path and its covariance are estimates too; this brings 90% intervals to 90% in
# cross-validation on the shipped curves.
TEMPER = 0.8
ROUNDING = 0.3  # seqeval prints whole points
# A family is ruled out below this probability, or if the report is far from its whole path even
# when another model is allowed this many points of difference in each score.
UNLIKELY, OTHER_MODEL = 1e-3, 5.0


@dataclass(frozen=True, eq=False)
class ScorePath:
    """Means and deviations, (levels, scores), and the correlation of the scores' errors."""

    origin: Origin
    levels: Floats
    mean: Floats
    deviation: Floats
    correlation: Floats

    def scaled(self, factor: float) -> "ScorePath":
        return replace(self, mean=factor * self.mean, deviation=factor * self.deviation)


def shared_classes(report: ClassScores, curves: Columns, scored_on: str) -> dict[str, str]:
    """The curves' name for each class of the report that they have."""
    prefix = "noisy_gold:" if scored_on == "noisy" else "gold:"
    known = [name.removeprefix(prefix) for name in curves if name.startswith(prefix)]
    if not known:
        raise InputError("these curves have no per-class counts; `noiseperf study` records them")
    folded = {name.casefold(): name for name in known} | {name: name for name in known}
    shared = {name: folded.get(name) or folded.get(name.casefold()) for name in report.classes}
    if sum(map(bool, shared.values())) < min(2, len(known)):
        raise InputError(
            f"the report's classes are {', '.join(report.classes)[:200]}, but the curves' are "
            f"{', '.join(known)}; run `noiseperf study` on your corpus and name it in --curves"
        )
    return {name: label for name, label in shared.items() if label}


def class_scores(rows: Columns, labels: list[str], scored_on: str) -> Floats:
    """(trials, scores): precision, then recall, of each class in turn."""
    prefix = "noisy_" if scored_on == "noisy" else ""
    try:
        correct, predicted, gold = (
            np.array([rows[f"{count}:{label}"] for label in labels], dtype=float).T
            for count in (f"{prefix}correct", "predicted", f"{prefix}gold")
        )
    except (KeyError, ValueError) as error:
        raise InputError(f"the curves' per-class counts are damaged: {error}") from None
    scores = correct[..., None] / np.stack([predicted, gold], axis=-1).clip(1)
    if not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("some of the curves' per-class counts are missing or impossible")
    return 100 * scores.reshape(len(scores), -1)


def path_of(origin: Origin, levels: Floats, scores: Floats) -> ScorePath:
    """Local lines through the trials, along a position that runs fast where the scores do."""
    if len(np.unique(levels)) > GRID:
        levels = levels.round(3)
    distinct, ranks, repeats = np.unique(levels, return_inverse=True, return_counts=True)
    means = (ranks == np.arange(len(distinct))[:, None]) @ scores / repeats[:, None]
    steps = np.linalg.norm(np.diff(means, axis=0), axis=1) + 100 * np.diff(distinct)
    along = np.concatenate([[0], np.cumsum(steps)]) / steps.sum()
    grid = np.linspace(*reach_of(distinct), GRID)
    ahead = _continued(grid, distinct, along)
    width = max(0.03, 0.6 / len(distinct))
    others = 1 - np.eye(len(distinct))
    errors = scores - (_local_lines(along, along, width, repeats * others) @ means)[ranks]
    nearby = _kernel(ahead, along[ranks], 2.5 * width)
    deviation = np.sqrt(nearby @ errors**2 / nearby.sum(axis=1, keepdims=True) + ROUNDING**2)
    standard = errors / deviation[np.searchsorted(grid, levels).clip(0, GRID - 1)]
    # As if a few more trials had shown no correlation, which keeps the matrix well conditioned.
    products = standard.T @ standard + 10 * np.eye(scores.shape[1])
    correlation = products / np.sqrt(np.outer(np.diag(products), np.diag(products)))
    mean = _local_lines(ahead, along, width, repeats) @ means
    return ScorePath(origin, grid, mean.clip(0, 100), deviation, correlation)


def _continued(grid: Floats, levels: Floats, along: Floats) -> Floats:
    """Interpolated, and carried on in a line for the little way past the first and last level."""
    rates = np.diff(along)[[0, -1]] / np.diff(levels)[[0, -1]]
    beyond = rates[0] * (grid - levels[0]).clip(max=0) + rates[1] * (grid - levels[-1]).clip(0)
    return np.interp(grid, levels, along) + beyond


def _kernel(at: Floats, points: Floats, width: float) -> Floats:
    # Long tails, so that a place far from every trial still has neighbours.
    return (1 + ((at[:, None] - points) / width) ** 2 / 9) ** -5


def _local_lines(at: Floats, points: Floats, width: float, weights: np.ndarray) -> Floats:
    """(at, points): the weights by which a local linear regression predicts."""
    offsets, kernel = points - at[:, None], _kernel(at, points, width) * weights
    first, second = ((kernel * offsets**power).sum(axis=1, keepdims=True) for power in (1, 2))
    lines = kernel * (second * (1 + 1e-6) - offsets * first)
    return lines / lines.sum(axis=1, keepdims=True)


def rank(
    paths: list[ScorePath], scores: Floats, confidence: float, size: int | None
) -> list[Estimate]:
    """Estimates for every family, the most probable first. `size` counts all test entities."""
    likelihoods = np.array([_log_likelihood(path, scores, size) for path in paths])
    densities = np.exp(likelihoods - likelihoods.max())
    probabilities = densities.sum(axis=1) / densities.sum()
    estimates = []
    for index in np.argsort(-probabilities, kind="stable"):
        path, probability = paths[index], float(probabilities[index])
        allowed = np.hypot(_deviation(path, size), OTHER_MODEL)
        near = (((path.mean - scores) / allowed) ** 2).mean(axis=1).min() < 4
        likely = near and probability > UNLIKELY
        found = _modes(path, densities[index] ** TEMPER, confidence) if likely else []
        rows = rows_of(path.origin, found, len(found) == 1 and _is_flat(path, found[0]))
        estimates += [replace(row, probability=round(probability, 6)) for row in rows]
    return estimates


def _deviation(path: ScorePath, size: int | None) -> Floats:
    if size is None:
        return path.deviation
    per_class = max(1, 2 * size / path.mean.shape[1])
    share = (path.mean / 100).clip(0.5 / per_class, 1 - 0.5 / per_class)
    return np.hypot(path.deviation, 100 * np.sqrt(CLUSTERING * share * (1 - share) / per_class))


def _log_likelihood(path: ScorePath, scores: Floats, size: int | None) -> Floats:
    deviation = _deviation(path, size)
    errors = (scores - path.mean) / deviation
    distance = (errors @ np.linalg.inv(path.correlation) * errors).sum(axis=1)
    volume = np.log(deviation).sum(axis=1) + np.linalg.slogdet(path.correlation)[1] / 2
    return -(FREEDOM + len(scores)) / 2 * np.log1p(distance / FREEDOM) - volume


def _modes(path: ScorePath, density: Floats, confidence: float) -> list[IntervalEstimate]:
    """The level of each separate part of the densest region that holds `confidence`."""
    order = np.argsort(-density)
    count = np.searchsorted(np.cumsum(density[order]), confidence * density.sum()) + 1
    inside = np.sort(order[:count])
    parts = np.split(inside, np.flatnonzero(np.diff(path.levels[inside]) > BLUR) + 1)
    levels, step = path.levels, path.levels[1] - path.levels[0]
    return [
        IntervalEstimate(
            float(np.average(levels[part], weights=density[part])),
            float(max(levels[part[0]] - step, levels[0])),
            float(min(levels[part[-1]] + step, levels[-1])),
        )
        for part in parts
    ]


def _is_flat(path: ScorePath, found: IntervalEstimate) -> bool:
    low, high = found.low, found.high
    change = np.ptp(path.mean[(low <= path.levels) & (path.levels <= high)], axis=0).max()
    return high - low > BLUR and change < CLIFF * (high - low)
