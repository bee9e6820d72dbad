"""Symbolic regression: formulas found from no template, then tuned, simplified and judged."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from noiseperf.curves.formulas import expressions, validation
from noiseperf.curves.formulas.curves import Source, read_columns
from noiseperf.curves.formulas.expressions import VARIABLE, Floats
from noiseperf.curves.formulas.fitting import (
    UnfitCurveError,
    each_curve,
    mean_squared_error,
    require_enough,
)
from noiseperf.curves.formulas.forms import Form, form_of_formula
from noiseperf.curves.formulas.points import Origin, Points, checked_points
from noiseperf.curves.formulas.result import Fit, Fits, Search
from noiseperf.curves.formulas.search.engines import engine_named
from noiseperf.curves.formulas.search.tidying import kind_of, simplified, terms_of
from noiseperf.curves.formulas.solver import descend
from noiseperf.errors import InputError, warn
from noiseperf.options import public

FEWEST_LEVELS = 8
MOST_CONSTANTS = 14
RESTARTS = 6
SMALL_TERM = 6  # constants

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Task:
    """One search: the engine never sees the `held` points."""

    points: Points
    held: np.ndarray
    origin: Origin


@dataclass(frozen=True, eq=False)
class Candidate:
    form: Form
    constants: Floats
    loss: float

    @property
    def size(self) -> int:
        return expressions.size(self.form.tree)


@public()
def search(
    levels: ArrayLike,
    scores: ArrayLike,
    engine: str = "gplearn",
    *,
    seed: int = 0,
    effort: float = 1.0,
) -> Fit:
    """Search for a formula with gplearn, operon or pysr. `effort` scales the time spent.

    The result's `search` says which type the formula is, and has the front of error against size.
    """
    task = plan(checked_points(levels, scores, None), seed, Origin())
    return next(run_searches([task], engine, seed, effort))


def search_curves(
    curves: Source,
    engine: str = "gplearn",
    *,
    scored_on: str = "clean",
    seed: int = 0,
    effort: float = 1.0,
) -> Fits:
    """One search for each noise and method of a table. Unfit curves are left out with a warning."""
    tasks = []
    for title, origin, points, _ in each_curve(read_columns(curves), scored_on):
        try:
            tasks.append(plan(points, seed, origin))
        except UnfitCurveError as error:
            warn(f"no formula for {title}: {error}")
    return Fits(run_searches(tasks, engine, seed, effort) if tasks else [])


def plan(points: Points, seed: int, origin: Origin) -> Task:
    require_enough(points, FEWEST_LEVELS, "a search")
    return Task(points, validation.split(points, seed), origin)


def run_searches(tasks: list[Task], engine: str, seed: int, effort: float) -> Iterator[Fit]:
    if not 0 < effort <= 1000:
        raise InputError(f"effort must be above 0 and at most 1000; got {effort:g}")
    training = [task.points[~task.held] for task in tasks]
    curves = [(_standard(points.levels), _standard(points.scores)) for points in training]
    proposals = engine_named(engine)(curves, seed, effort)
    for number, (task, formulas) in enumerate(zip(tasks, proposals, strict=True), start=1):
        log.info("%s: curve %d of %d searched", engine, number, len(tasks))
        yield conclude(task, formulas, engine)


def _scale(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std()) or 1.0


def _standard(values: Floats) -> Floats:
    mean, deviation = _scale(values)
    return (values - mean) / deviation


def conclude(task: Task, formulas: list[str], engine: str) -> Fit:
    """Choose from the front by cross-validation on the training points; test on the others."""
    points, training = task.points, task.points[~task.held]
    scales = _scale(training.levels), _scale(training.scores)
    proposed = [simplified(formula, *scales) for formula in dict.fromkeys([*formulas, "0"])]
    front = _front(_tuned(proposed, training))
    front = _front([*front, *_tuned(_recombined(front), training)])
    errors = [_cross_validated(candidate, training) for candidate in front]
    tests = [_tested(candidate, task) for candidate in front]
    rows = [
        {"size": candidate.size, "formula": candidate.form.formula(candidate.constants)}
        | {"train_mse": test.train_mse, "cv_mse": error, "test_mse": test.test_mse}
        for candidate, error, test in zip(front, errors, tests, strict=True)
    ]
    # A constant and its operator make two nodes.
    chosen = validation.best_for_its_size(errors, [each.size / 2 for each in front], training)
    form, start = front[chosen].form, front[chosen].constants
    constants, _ = descend(form, start[None], points.levels, points.scores, points.weights)
    # From here on the printed formula is the fit, so the two can never disagree.
    form, final = form_of_formula(form.formula(constants[0]))
    mse = mean_squared_error(form, final, points)
    kind = kind_of(expressions.to_sympy(expressions.parse(form.formula(final))))
    return Fit(form, final, points, mse, tests[chosen], task.origin, Search(engine, kind, rows))


def _tuned(formulas: list[str], points: Points) -> Iterator[Candidate]:
    """Formulas that differ only in their constants are starts of one descent."""
    shapes: dict[str, tuple[Form, list[Floats]]] = {}
    for formula in formulas:
        form, constants = form_of_formula(formula)
        if len(constants) <= min(MOST_CONSTANTS, points.distinct - 2):
            shapes.setdefault(form.template, (form, []))[1].append(constants)
    rng = np.random.default_rng(0)
    for form, starts in shapes.values():
        shaken = starts[0] * rng.lognormal(0, 0.3, (RESTARTS, len(starts[0])))
        found, losses = descend(
            form, np.vstack([starts, shaken]), points.levels, points.scores, points.weights
        )
        yield Candidate(form, found[losses.argmin()], float(losses.min()))


def _recombined(front: list[Candidate]) -> list[str]:
    """Each small term of the front alone, and each sum of two.

    The engines seldom add a second term, since it is of no use until the first is tuned again.
    """
    formulas = [candidate.form.formula(candidate.constants) for candidate in front]
    terms = [term for formula in formulas for term in terms_of(formula)]
    small = [term for term in terms if len(form_of_formula(term)[1]) <= SMALL_TERM][:8]
    # The second copy is shifted a little, or sympy would merge a term with itself.
    pairs = [
        f"({first})/2 + ({second.replace(VARIABLE, f'({VARIABLE} + 0.03)')})/2"
        for first, second in itertools.combinations_with_replacement(small, 2)
    ]
    return [simplified(formula) for formula in (*terms, *pairs)]


def _front(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates that fit better than every smaller one, smallest first."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: (each.size, each.loss)):
        if not front or candidate.loss < 0.99 * front[-1].loss - 1e-9:
            front.append(candidate)
    return front


def _cross_validated(candidate: Candidate, points: Points) -> float:
    held = validation.folds(points)
    starts = np.tile(candidate.constants, (len(held), 1))
    found, _ = descend(candidate.form, starts, points.levels, points.scores, points.weights * ~held)
    return validation.held_out_error(candidate.form, found, points, held)


def _tested(candidate: Candidate, task: Task) -> validation.Validation:
    predicted = candidate.form.value(candidate.constants[None], task.points.levels)
    return validation.judge("80/20 split", task.points, task.held[None], predicted)
