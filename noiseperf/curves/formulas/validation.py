"""Held-out error: the paper's 80/20 protocol, and the cross-validation that chooses a form.

Trials at one level are held out together, so a formula is always tested on levels new to it.
"""

from dataclasses import dataclass

import numpy as np

from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.forms import Form
from noiseperf.curves.formulas.points import Points
from noiseperf.curves.formulas.scatter import FINEST
from noiseperf.curves.formulas.solver import solve

FEWEST_TO_SPLIT = 25
FOLDS = 10


@dataclass(frozen=True)
class Validation:
    """How a formula did on points that it was not fitted to. NaN where it could not be tested."""

    protocol: str = "none"
    train_mse: float = np.nan
    test_mse: float = np.nan
    r2: float = np.nan


def split(points: Points, seed: int) -> np.ndarray:
    """True for the points of a seeded fifth of the levels."""
    count = points.distinct
    return np.random.default_rng(seed).permutation(count)[points.ranks] < round(count / 5)


def folds(points: Points, count: int = FOLDS) -> np.ndarray:
    """(folds, points), True where held out: every `count`-th level, or one level if few."""
    count = points.distinct if points.distinct < FEWEST_TO_SPLIT else count
    return points.ranks % count == np.arange(count)[:, None]


def paper_protocol(form: Form, points: Points, seed: int) -> tuple[str, np.ndarray]:
    """The protocol's name and its (folds, points) of held-out points."""
    if points.distinct <= len(form.bounds):
        return "none", np.zeros((0, len(points)), dtype=bool)
    if points.distinct < FEWEST_TO_SPLIT:
        return "leave-one-out", folds(points)
    return "80/20 split", split(points, seed)[None]


def judge(protocol: str, points: Points, held: np.ndarray, predicted: Floats) -> Validation:
    """Score (folds, points) of predictions, each row made without that row's `held` points."""
    if not len(held):
        return Validation()
    squares = (predicted.clip(0, 100) - points.scores) ** 2
    test_mse, spread = squares[held].mean(), points.scores[held.any(axis=0)].var()
    r2 = 1 - test_mse / spread if spread else np.nan
    return Validation(protocol, float(squares[~held].mean()), float(test_mse), float(r2))


def cross_validate(form: Form, points: Points) -> float:
    held = folds(points)
    constants = solve(form, points.levels, points.scores, points.weights * ~held)
    return held_out_error(form, constants, points, held)


def held_out_error(form: Form, constants: Floats, points: Points, held: np.ndarray) -> float:
    """The MSE of predicting each point by the constants of the fold that held it out."""
    predicted = (form.value(constants, points.levels).clip(0, 100) * held).sum(axis=0)
    return float(np.average((predicted - points.scores) ** 2, weights=points.weights))


def best_for_its_size(errors: list[float], constants: list[float], points: Points) -> int:
    """Each constant must earn its place, at BIC's price: 5% of the error with 99 points.

    A tie goes to the first.
    """
    charges = len(points) ** (np.array(constants) / len(points))
    costs = (np.array(errors) + FINEST**2) * charges
    return int(np.argmax(costs <= 1.0001 * costs.min()))
