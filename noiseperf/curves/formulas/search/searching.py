"""Symbolic regression: formulas found from no template, then tuned, simplified and judged."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import sympy
from numpy.typing import ArrayLike

from noiseperf.curves.formulas import expressions, solver
from noiseperf.curves.formulas.expressions import VARIABLE
from noiseperf.curves.formulas.fitting import require_enough, where_possible
from noiseperf.curves.formulas.forms import Form, form_of_formula
from noiseperf.curves.formulas.points import Origin, Points, checked_points
from noiseperf.curves.formulas.result import Fit, Fits, Search
from noiseperf.curves.formulas.search.engines import engine_named
from noiseperf.curves.formulas.solver import descend, mean_squared_error
from noiseperf.curves.formulas.table import Curve
from noiseperf.errors import InputError
from noiseperf.options import public
from noiseperf.sampling.intervals import Floats

FEWEST_LEVELS = 8
MOST_CONSTANTS = 14
RESTARTS = 6
SMALL_TERM = 6  # constants
EPS = sympy.Symbol(VARIABLE)
# Sympy's own tanh takes 20 ms to look for identities that a float never meets.
INERT_TANH = sympy.Function("tanh")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SearchTask:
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
    task = plan(checked_points(levels, scores), seed, Origin())
    return next(run_searches([task], engine, seed, effort))


def search_each(curves: list[Curve], engine: str, seed: int, effort: float, required: bool) -> Fits:
    """A search for each curve that has enough levels."""
    titled = [(curve.title, curve) for curve in curves]
    tasks = where_possible(
        lambda curve: plan(curve.points, seed, curve.origin), titled, "no formula for {}", required
    )
    return Fits(run_searches(tasks, engine, seed, effort) if tasks else [])


def plan(points: Points, seed: int, origin: Origin) -> SearchTask:
    require_enough(points, FEWEST_LEVELS, "a search")
    return SearchTask(points, solver.held_out_fifth(points, seed), origin)


def run_searches(tasks: list[SearchTask], engine: str, seed: int, effort: float) -> Iterator[Fit]:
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


def conclude(task: SearchTask, formulas: list[str], engine: str) -> Fit:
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
    chosen = solver.best_for_its_size(errors, [each.size / 2 for each in front], training)
    form, start = front[chosen].form, front[chosen].constants
    constants, _ = descend(form, start[None], points.levels, points.scores, points.weights)
    # From here on the printed formula is the fit, so the two can never disagree.
    form, final = form_of_formula(form.formula(constants[0]))
    mse = mean_squared_error(form, final, points)
    kind = type_of(expressions.to_sympy(expressions.parse(form.formula(final))))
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
    held = solver.level_folds(points)
    starts = np.tile(candidate.constants, (len(held), 1))
    found, _ = descend(candidate.form, starts, points.levels, points.scores, points.weights * ~held)
    return solver.held_out_error(candidate.form, found, points, held)


def _tested(candidate: Candidate, task: SearchTask) -> solver.Validation:
    predicted = candidate.form.value(candidate.constants[None], task.points.levels)
    return solver.judge("80/20 split", task.points, task.held[None], predicted)


def simplified(
    formula: str, x: tuple[float, float] = (0, 1), y: tuple[float, float] = (0, 1)
) -> str:
    """A formula found on data standardised by (mean, deviation), in the data's own units.

    Sympy folds the constants and collects like terms. Then every term is given a factor and every
    sum an offset, even where these are 1 and 0, so that tuning can move them.
    """
    found = expressions.to_sympy(expressions.parse(formula), _tanh)
    return _sum(y[0] + y[1] * found.xreplace({EPS: (EPS - x[0]) / x[1]}))


def _tanh(inside: sympy.Expr) -> sympy.Expr:
    if not inside.has(EPS):
        return sympy.Float(math.tanh(inside))
    falling = inside.as_coefficients_dict().get(EPS, 0) < 0
    return -INERT_TANH(-inside) if falling else INERT_TANH(inside)


def terms_of(formula: str) -> list[str]:
    """The terms that a formula adds up, less its offset."""
    found = expressions.to_sympy(expressions.parse(formula), _tanh)
    return [_sum(term) for term in sympy.Add.make_args(found) if term.has(EPS)]


def _sum(expression: sympy.Expr) -> str:
    offset, terms = 0.0, []
    for term in sympy.Add.make_args(expression):
        factor, rest = term.as_coeff_Mul()
        if rest.has(EPS):
            terms.append((_product(rest), float(factor)))
        else:
            offset += float(factor)
    terms.sort(key=lambda term: (len(term[0]), term[0]))
    return " + ".join([*(f"{factor!r}*{text}" for text, factor in terms), repr(offset)])


def _product(expression: sympy.Expr) -> str:
    return "*".join(sorted(map(_factor, sympy.Mul.make_args(expression)), key=len))


def _factor(expression: sympy.Expr) -> str:
    if expression.is_Pow:
        return f"{_factor(expression.base)}**{expression.exp}"
    if isinstance(expression, INERT_TANH):
        return f"tanh({_sum(expression.args[0])})"
    return VARIABLE if expression == EPS else f"({_sum(expression)})"


def type_of(expression: sympy.Expr) -> str:
    """line, type1 (one tanh of a line, with or without a line), type2 (two, without) or other."""
    terms = [term.as_coeff_Mul()[1] for term in sympy.Add.make_args(sympy.expand(expression))]
    curved = [term for term in terms if not _is_line(term)]
    if not all(isinstance(term, sympy.tanh) and _is_line(term.args[0]) for term in curved):
        return "other"
    if len(curved) == 2 and EPS not in terms:
        return "type2"
    return {0: "line", 1: "type1"}.get(len(curved), "other")


def _is_line(expression: sympy.Expr) -> bool:
    return not expression.diff(EPS).has(EPS)
