import numpy as np
import pytest

from noiseperf.curves.formulas.findings import shared_formula_test, symmetry_test
from noiseperf.curves.formulas.fitting import fit
from noiseperf.curves.formulas.result import load_fits
from noiseperf.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")


@pytest.mark.parametrize(
    ("curve", "verdict"),
    [
        ({}, "symmetric"),
        ({"constants": (26, 56, 30, 19, 13)}, "asymmetric"),
        ({"constants": (7, 63, 19, 8, 4.4)}, "cannot tell"),  # on the margin
        ({"count": 8, "floor": 5}, "cannot tell"),
        ({"constants": (40, 70, 0, 8, 4)}, "cannot tell"),  # no cliff
        ({"count": 6, "constants": (7, 63, 19, 90, 45)}, "cannot tell"),  # none on the cliff
    ],
)
def test_symmetry(simulate, curve, verdict):
    assert symmetry_test(fit(*simulate(**curve))).verdict == verdict


def test_the_midpoint_s_interval_covers(simulate):
    truth = (20, 56, 28, 20, 9)
    tests = [symmetry_test(fit(*simulate(30, truth, jitter=0.02, seed=s))) for s in range(20)]
    assert np.mean([test.low <= 0.45 <= test.high for test in tests]) >= 0.75
    assert np.median([test.high - test.low for test in tests]) < 0.1


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ({}, "shared"),
        ({"constants": (11, 73, 11, 14, 7)}, "different"),
        ({"count": 8, "floor": 6}, "cannot tell"),
    ],
)
def test_sharing(simulate, second, verdict):
    test = shared_formula_test([fit(*simulate()), fit(*simulate(seed=1, **second))])
    assert test.verdict == verdict
    assert test.fit.mse >= test.separate_mse


def test_the_gap_of_parallel_curves_is_half_their_distance(simulate):
    levels, scores = simulate()
    assert shared_formula_test([fit(levels, scores), fit(levels, scores - 6)]).gap == pytest.approx(
        3, abs=0.01
    )


def test_what_cannot_be_tested(simulate):
    with pytest.raises(InputError, match="no points"):
        symmetry_test(load_fits("published")[0])
    with pytest.raises(InputError, match="two or more"):
        shared_formula_test([fit(*simulate())])
