"""From an engine's raw formula to a simplified one whose constants can all be tuned."""

import math

import sympy

from noiseperf.curves.formulas import expressions
from noiseperf.curves.formulas.expressions import VARIABLE

EPS = sympy.Symbol(VARIABLE)
# Sympy's own tanh takes 20 ms to look for identities that a float never meets.
INERT_TANH = sympy.Function("tanh")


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


def kind_of(expression: sympy.Expr) -> str:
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
