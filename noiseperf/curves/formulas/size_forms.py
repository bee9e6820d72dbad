"""The shapes that a surface may take: a curve in the level, less what scarce data costs."""

from dataclasses import replace

import numpy as np

from noiseperf.curves.formulas.expressions import VARIABLE, Floats
from noiseperf.curves.formulas.forms import FORMS, STEEPEST, Form
from noiseperf.curves.formulas.rounding import tidied
from noiseperf.curves.formulas.solver import descend, guess

# Scarcity is √(most items measured / items): 1 at the largest size, 0 with no limit.
SCARCITY = "scarcity"


def _by_size(curve: Form) -> Form:
    """Scarce data scales the whole curve down, and very scarce data also acts as more noise."""
    shifted = curve.template.replace(VARIABLE, f"({VARIABLE} + {{eta}}*{SCARCITY}**4)")
    return Form(
        f"{curve.name}-by-size",
        f"({shifted})*(1 - {{delta}}*{SCARCITY})",
        curve.bounds | {"delta": (0, 0.9), "eta": (0, 1)},
        variables=(VARIABLE, SCARCITY),
    )


CURVES = {f"{name}-by-size": FORMS[name] for name in ("universal", "line")}  # richest first
SIZE_FORMS = {name: _by_size(curve) for name, curve in CURVES.items()}


def places(levels: Floats, items: Floats, most_items: float) -> Floats:
    """(points, 2): the values of a form's variables."""
    return np.column_stack([levels.ravel(), np.sqrt(most_items / items.ravel())])


def written(form: Form, constants: Floats, most_items: int) -> str:
    """The formula in `eps` and `n`."""
    text = tidied(form.formula(constants), form.variables)
    text = text.replace(f"{SCARCITY}**4", f"({most_items}/n)**2")
    return text.replace(SCARCITY, f"({most_items}/n)**0.5")


def solve_surface(form: Form, at: Floats, scores: Floats) -> Floats:
    """The best constants, starting from curves through the trials of all sizes."""
    weights = np.ones(len(scores))
    curves = guess(CURVES[form.name], at[:, 0], scores, weights[None])[0]
    starts = np.pad(curves, ((0, 0), (0, len(form.bounds) - curves.shape[1])))
    if "lambda" in form.bounds:  # a cliff narrower than the gaps between levels is only a guess
        steepest = min(STEEPEST, 4 / np.diff(np.unique(at[:, 0])).min())
        form = replace(form, bounds=form.bounds | {"lambda": (0, steepest)})
    found, losses = descend(form, starts, at, scores, weights, steps=100)
    # Starts run from gentle to steep: where the trials cannot tell them apart, take the gentlest.
    return found[(losses <= 1.0005 * losses.min() + 1e-9).argmax()]
