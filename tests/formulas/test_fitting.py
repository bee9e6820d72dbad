import lmfit
import numpy as np
import pandas as pd
import pytest
import sympy

from noiseperf.curves.formulas.fitting import fit, fit_curves
from noiseperf.curves.formulas.forms import FORMS
from noiseperf.errors import InputError, NoiseperfWarning

pytestmark = pytest.mark.filterwarnings("error")

LEVELS = np.linspace(0, 1, 41)
EXACT = {
    "line": 80 - 60 * LEVELS,
    "symmetric": -7 * LEVELS + 63 - 19 * np.tanh(8 * LEVELS - 4),
    "universal": -18 * LEVELS + 54 - 30 * np.tanh(13 * LEVELS - 9),
    "type1": 10 * LEVELS + 61.97 - 20 * np.tanh(7 * LEVELS - 3.59),
    "type2": -20 * np.tanh(9 * LEVELS - 5.66) - 20 * np.tanh(18 * LEVELS - 12.63) + 40,
    "combined": 50 - 9 * LEVELS - 20 * np.tanh(15 * LEVELS - 6) - 20 * np.tanh(30 * LEVELS - 24),
}


@pytest.mark.parametrize("form", EXACT)
def test_each_form_recovers_its_own_curve_and_auto_finds_it(form):
    found = fit(LEVELS, EXACT[form], form)
    assert found.predict(LEVELS) == pytest.approx(EXACT[form], abs=1e-3)
    assert found.r2 == pytest.approx(1)
    assert fit(LEVELS, EXACT[form], "auto").form == form


def test_constants_have_the_paper_s_names():
    expected = {"alpha": 18, "beta": 54, "gamma": 30, "lambda": 13, "kappa": 9}
    assert fit(LEVELS, EXACT["universal"]).params == pytest.approx(expected, rel=1e-5)


def test_universal_constants_stay_positive_where_the_points_would_not_have_them():
    assert fit(LEVELS, EXACT["type1"]).params["alpha"] == 0


@pytest.mark.parametrize("form", FORMS)
def test_text_sympy_and_predictions_agree(form, simulate, recwarn):
    found = fit(*simulate(), form)
    for formula in (sympy.sympify(found.formula), found.sympy()):
        values = sympy.lambdify("eps", formula)(LEVELS)
        assert values == pytest.approx(found.predict(LEVELS), abs=1e-3)
    assert r"\varepsilon" in found.latex()


@pytest.mark.parametrize("weighted", [False, True])
def test_the_optimum_is_lmfit_s(simulate, weighted):
    levels, scores = simulate(constants=(26, 56, 30, 19, 13))
    weights = np.linspace(0.2, 3, 99) if weighted else np.ones(99)
    model = lmfit.Model(lambda x, a, b, g, r, k: -a * x + b - g * np.tanh(r * x - k))
    start = model.make_params(a=26, b=56, g=30, r=19, k=13)
    reference = model.fit(scores, start, x=levels, weights=np.sqrt(weights))
    found = fit(levels, scores, weights=weights)
    assert found.constants == pytest.approx(list(reference.best_values.values()), rel=2e-3)


def test_leave_one_out_equals_refitting_by_hand(simulate):
    levels, scores = simulate(12)
    lines = [np.polyfit(np.delete(levels, i), np.delete(scores, i), 1) for i in range(12)]
    errors = [np.polyval(line, levels[i]) - scores[i] for i, line in enumerate(lines)]
    found = fit(levels, scores, "line")
    assert found.test_mse == pytest.approx(np.mean(np.square(errors)))
    assert found.r2 == pytest.approx(1 - found.test_mse / scores.var())
    assert "leave-one-out" in str(found)


def test_the_split_is_seeded_and_ignores_row_order(simulate):
    levels, scores = simulate()
    first = fit(levels, scores)
    assert first.validation.protocol == "80/20 split"
    assert fit(levels[::-1], scores[::-1]).validation == first.validation
    other = fit(levels, scores, seed=1)
    assert other.test_mse != first.test_mse
    assert other.params == pytest.approx(first.params)


def test_intervals_and_bands_cover_on_flat_and_cliff(simulate):
    truth = (20, 56, 28, 20, 10)
    levels, mean = simulate(40, truth, floor=0, jitter=0)
    cliff, constants, means, trials = np.abs(levels - 0.5) < 0.06, [], [], []
    for seed in range(40):
        found = fit(*simulate(40, truth, seed=seed))
        fresh = simulate(40, truth, seed=1000 + seed)[1]
        low, high = np.array(list(found.intervals().values())).T
        constants.append((low <= truth) & (truth <= high))
        for hits, band, scores in (
            (means, found.confidence_band, mean),
            (trials, found.prediction_band, fresh),
        ):
            low, high = band(levels)
            hits.append((low <= scores) & (scores <= high))
    for hits in (constants, means, np.array(trials)[:, cliff], np.array(trials)[:, ~cliff]):
        assert 0.82 <= np.mean(hits) <= 0.96
    assert (high - low)[cliff].max() > 3 * (high - low)[5]


def test_a_step_with_no_point_on_its_slope_leaves_steepness_open():
    levels = np.linspace(0, 1, 10)
    with pytest.warns(NoiseperfWarning, match="steepness .* not determined"):
        found = fit(levels, np.where(levels < 0.5, 80, 10) + np.resize([0.1, -0.1], 10))
    assert found.mse < 0.02
    assert np.isnan(found.intervals()["lambda"]).all()
    assert 4 / 9 < found.invert(45) < 5 / 9


def test_invert_undoes_predict_or_says_why_not():
    found = fit(LEVELS, EXACT["universal"])
    assert found.invert(found.predict(0.613)) == pytest.approx(0.613, abs=1e-6)
    with pytest.raises(InputError, match="off the curve"):
        found.invert(95)
    with pytest.raises(InputError, match="several levels"):
        fit(LEVELS, EXACT["type1"], "type1").invert(82.5)


def test_several_scores_and_several_forms_need_no_loop():
    both = fit(LEVELS, EXACT["universal"], "universal,line")
    assert list(both.to_frame()["form"]) == ["universal", "line"]
    assert both["line"].to_frame()["slope"].item() == both[1].params["slope"]
    levels = both[0].invert([61, 70])
    assert both[0].predict(levels) == pytest.approx([61, 70], abs=1e-4)
    table = pd.DataFrame({"noise": "uni", "level": LEVELS, "f1": EXACT["type2"]})
    assert fit_curves(table, ["type1", "type2"])["uni, type2"].mse < 1e-6


def test_a_rising_curve_is_not_passed_off_as_a_flat_one():
    rising = 50 + 30 * np.tanh(7 * LEVELS - 3)
    with pytest.warns(NoiseperfWarning, match="the scores rise with the level.*--form auto"):
        found = fit(LEVELS, rising)
    assert np.isnan(list(found.intervals().values())).all()
    assert fit(LEVELS, rising, "auto").mse < 1e-6


def test_extrapolation_is_announced():
    found = fit(LEVELS[:20], EXACT["line"][:20], "line")
    with pytest.warns(NoiseperfWarning, match="extrapolating"):
        assert found.predict(0.9) == pytest.approx(26)


def test_missing_points_are_left_out_aloud():
    scores = [None, *EXACT["line"][1:]]
    with pytest.warns(NoiseperfWarning, match="1 of the points"):
        assert fit(LEVELS, scores, "line").params["slope"] == pytest.approx(-60)


@pytest.mark.parametrize(
    ("levels", "scores", "message"),
    [
        ([0, 0.5, 1], [80, 50, 10], "too few points"),
        ([0, 1] * 10, [80, 10] * 10, "there are 2"),
        ([], [], "too few points"),
        (LEVELS, [50] * 41, "constant"),
        (100 * LEVELS, EXACT["line"], "percent"),
        (LEVELS, EXACT["line"][1:], "one length"),
        (LEVELS, [np.inf] * 41, "outside 0-100"),
        (["a"], [1], "must be numbers"),
        (np.zeros(10_001), np.zeros(10_001), "the limit is 10,000"),
    ],
)
def test_bad_points(levels, scores, message):
    with pytest.raises(InputError, match=message):
        fit(levels, scores)


def test_a_table_gives_one_fit_for_each_noise_and_method_and_skips_the_unfit():
    parts = [("a", "ce", 41), ("a", "stgn", 41), ("b", "ce", 3)]
    table = pd.concat(
        pd.DataFrame({"noise": noise, "method": method, "level": LEVELS, "f1": EXACT["universal"]})[
            :rows
        ]
        for noise, method, rows in parts
    )
    with pytest.warns(NoiseperfWarning, match="no formula for b, ce: too few"):
        fits = fit_curves(table)
    assert [(found.noise, found.method) for found in fits] == [("a", "ce"), ("a", "stgn")]
    assert fits["a, stgn"] is fits[1]
    assert list(fits.to_frame()["kappa"]) == pytest.approx([9, 9], rel=1e-4)
