import re

import numpy as np
import pytest
import sympy

from noiseperf.curves.formulas.forms import FORMS, rounded


@pytest.mark.parametrize(
    ("exact", "short"),
    [
        (
            "-0*eps + 24.51234 - 8.491234*tanh(4.531*eps - 1.1002)",
            "24.5 - 8.49*tanh(4.53*eps - 1.1)",
        ),
        ("-1.2e-09*eps + 80 - 0*tanh(3*eps - 1)", "80"),
        ("0 - 20.00001*tanh(2*eps - 0)", "-20*tanh(2*eps)"),
        ("0*eps + 0", "0"),
        ("50*eps**2 + -3*eps", "50*eps**2 - 3*eps"),
    ],
)
def test_idle_terms_and_digits_go(exact, short):
    assert rounded(exact) == short


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_short_formula_draws_the_same_curve(form):
    rng, levels = np.random.default_rng(0), np.linspace(0, 1, 101)
    for _ in range(5):
        constants = rng.uniform(*np.transpose(list(form.bounds.values())))
        constants *= rng.random(len(constants)) > 0.3
        short = rounded(form.formula(constants))
        value = sympy.lambdify("eps", sympy.sympify(short))(levels)
        assert abs(value - form.value(constants, levels)).max() <= 0.101
        assert not re.search(r"(?<![\d.])0\*", short)
