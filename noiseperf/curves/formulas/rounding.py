"""A formula as people read it: few digits and no idle terms, yet the same curve."""

import ast
from collections.abc import Collection

import numpy as np

from noiseperf.curves.formulas import expressions
from noiseperf.curves.formulas.expressions import Floats
from noiseperf.curves.formulas.forms import form_of_formula

TOLERANCE = 0.1  # F1 points, at any level
FEWEST_DIGITS = 3


def rounded(formula: str, reach: tuple[float, float] = (0, 1)) -> str:
    """Within TOLERANCE of `formula` over `reach`."""
    form, constants = form_of_formula(formula)
    levels = np.linspace(*reach, 1001)
    with np.errstate(all="ignore"):
        exact = form.value(constants, levels)
        for index, constant in enumerate(constants.copy()):
            for candidate in _candidates(constant):
                constants[index] = candidate
                if (abs(form.value(constants, levels) - exact) <= TOLERANCE).all():
                    break
    numbers = {name: _digits(value) for name, value in zip(form.bounds, constants, strict=True)}
    return tidied(form.template.format(**numbers))


def tidied(formula: str, names: Collection[str] = (expressions.VARIABLE,)) -> str:
    """Without the terms that are zero."""
    text = ast.unparse(_without_zeros(expressions.parse(formula, names)))
    for long, short in ((" ** ", "**"), (" * ", "*"), (" / ", "/"), ("+ -", "- "), ("- -", "+ ")):
        text = text.replace(long, short)
    return text


def _candidates(constant: float) -> Floats:
    """Shortest first. The last is the constant itself, which always serves."""
    shorter = [float(f"{constant:.{digits}g}") for digits in range(FEWEST_DIGITS, 8)]
    return np.array([0, *shorter, constant])


def _digits(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def _without_zeros(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.BinOp):
        left, right = _without_zeros(node.left), _without_zeros(node.right)
        if _is_zero(right) and not isinstance(node.op, ast.Div):
            return right if isinstance(node.op, ast.Mult) else left
        if not _is_zero(left):
            return ast.BinOp(left, node.op, right)
        if isinstance(node.op, ast.Sub):
            return ast.UnaryOp(ast.USub(), right)
        return right if isinstance(node.op, ast.Add) else left
    if isinstance(node, ast.UnaryOp):
        operand = _without_zeros(node.operand)
        return operand if _is_zero(operand) else ast.UnaryOp(node.op, operand)
    if isinstance(node, ast.Call):
        operand = _without_zeros(node.args[0])
        return operand if _is_zero(operand) else ast.Call(node.func, [operand], [])
    return node


def _is_zero(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value == 0
