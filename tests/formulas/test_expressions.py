import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from noiseperf.curves.formulas import expressions
from noiseperf.curves.formulas.forms import form_of_formula
from noiseperf.errors import InputError

LEVELS = np.linspace(0, 1, 5)
formulas = st.recursive(
    st.sampled_from(["eps", "2", "0.25", "1e-05", "-1.5"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds(str.format, st.sampled_from(["tanh({})", "-{}", "({})**2", "({})/3"]), inner),
        st.just("3**2"),
    ),
    max_leaves=6,
)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(formulas)
def test_values_slopes_and_printing_agree_with_sympy(text):
    reference = sympy.sympify(text)
    value, slope = (sympy.lambdify("eps", f)(LEVELS) for f in (reference, reference.diff("eps")))
    form, constants = form_of_formula(text)
    assert form.value(constants, LEVELS) == pytest.approx(value + 0 * LEVELS)
    assert form.slope(constants, LEVELS) == pytest.approx(slope + 0 * LEVELS)
    form, constants = form_of_formula(form.formula(constants))
    assert form.value(constants, LEVELS) == pytest.approx(value + 0 * LEVELS)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("eps tanh()+-*/.019e_,[]'\n\0é", max_size=20))
def test_any_text_parses_or_is_refused(text):
    try:
        form, constants = form_of_formula(text)
    except InputError as error:
        assert "formula" in str(error)
    else:
        with np.errstate(all="ignore"):
            assert form.value(constants, LEVELS).shape == LEVELS.shape


@pytest.mark.parametrize("text", ["print(1)", "eps.real", "x", "9**9**9", "'a'", "1e999", "True"])
def test_only_arithmetic_is_a_formula(text):
    with pytest.raises(InputError, match="may hold numbers"):
        expressions.parse(text)


@pytest.mark.parametrize("depth", [expressions.MAX_DEPTH, 1500, 10**6])
def test_depth_is_limited(depth):
    expressions.parse("tanh(" * 99 + "eps" + ")" * 99)
    for text in ("tanh(" * depth + "eps" + ")" * depth, "eps" + "+1" * depth, "-" * depth + "1"):
        with pytest.raises(InputError, match="limit"):
            expressions.parse(text)
