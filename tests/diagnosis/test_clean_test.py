import numpy as np
import pytest

from noiseperf.corpus.metrics import Counts
from noiseperf.quality.diagnosis.clean_test import CleanTest
from noiseperf.quality.diagnosis.costs import NoiseCurve, realistic_curve

LINE = NoiseCurve(np.array([0, 100]), np.array([1, 0]))


def scoring(f1, size=5000):
    return Counts(size, size, f1 * size // 100)


def test_the_full_model_loses_the_share_that_small_ones_do():
    test = CleanTest(scoring(60), small_clean=scoring(64), small_noisy=scoring(48))
    clean = test.clean_f1(None, 0.9)
    low, noise, high = test.entity_noise(clean, LINE, 0.9)
    assert (clean[1], noise) == pytest.approx((80, 25))
    known_low, _, known_high = test.entity_noise(test.clean_f1(80, 0.9), LINE, 0.9)
    assert low < known_low < noise < known_high < high


def test_small_models_that_learned_nothing_tell_nothing():
    test = CleanTest(scoring(60), scoring(26, 100), scoring(25), scoring(5))
    assert test.clean_f1(None, 0.9) is None
    assert test.label_noise(4, 0.9) is None


def test_label_noise_of_a_worked_example():
    """Right 85% of the time among 4 classes, under 25% noise: 0.75 × 85 + 0.25 × 15 / 3 = 65."""
    assert CleanTest(scoring(70), scoring(85), scoring(65)).label_noise(4, 0.9)[1] == 25


def test_a_curve_is_read_at_the_labels_f2():
    """Of 100 true entities 30 are missed, 10 mistyped and 5 invented: 60 of 75 given are right."""
    precision, recall = 60 / 75, 60 / 100
    f1, f2 = ((1 + b) * precision * recall / (b * precision + recall) for b in (1, 4))
    fine = NoiseCurve(np.linspace(0, 100, 1001), np.linspace(1, 0, 1001))
    curve = fine.for_errors(np.array([[30.0, 5, 10, 0]]))
    assert curve.kept_at(100 - 100 * f1) == pytest.approx(f2, abs=1e-4)


def test_the_shipped_curve_falls_and_inverts():
    curve = realistic_curve()
    assert curve.kept_at(0) == 1 > curve.kept_at(20) > curve.kept_at(50) > 0.3
    assert curve.noise_at(curve.kept_at(33)) == pytest.approx(33)
