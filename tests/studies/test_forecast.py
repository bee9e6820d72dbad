import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.corpus.splits import CONLL_LABELS, TextSplit
from noiseperf.io.files import cache_folder
from noiseperf.noise.families import parse_noise
from noiseperf.studies.simulator import FIRST_GUESS, Simulator, probe_matrices


@pytest.fixture
def sure_model():
    """A model that is right and certain, and whose first probe learned exactly p·T."""
    test = TextSplit(CONLL_LABELS, [""] * 2000, np.arange(2000) % 5)
    clean = np.eye(5, dtype=np.float32)[test.classes]
    probe = clean @ probe_matrices(CONLL_LABELS)[0].probabilities
    return Simulator(test, clean, probe, np.zeros(2000, bool))


@pytest.mark.parametrize(
    ("noise", "cliff", "floor"), [("f12", 1 / 2, 60), ("uni", 4 / 5, 0), ("01uni", 2 / 3, 40)]
)
def test_with_no_blur_the_cliff_is_where_the_commonest_label_changes(
    sure_model, noise, cliff, floor
):
    path, sharp = parse_noise(noise, CONLL_LABELS), np.array([1, -20, 0, 0])
    assert sure_model.f1(path.matrix(cliff - 0.01), sharp) == 100
    assert sure_model.f1(path.matrix(cliff + 0.01), sharp) == floor


def test_calibration_recovers_a_known_blur(sure_model):
    true, held_out = FIRST_GUESS + np.array([0, 0.7, 0, 0]), parse_noise("cs", CONLL_LABELS)
    probes = [sure_model.predict(matrix, true) for matrix in probe_matrices(CONLL_LABELS)]
    found, matrix = sure_model.calibrate(probes), held_out.matrix(0.43)
    assert abs(sure_model.f1(matrix, FIRST_GUESS) - sure_model.f1(matrix, true)) > 5
    assert sure_model.f1(matrix, found) == pytest.approx(sure_model.f1(matrix, true), abs=1.5)


@pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")
def test_a_forecast_is_near_the_trained_curve_cached_and_marked(run):
    settings = {"noise": "f12", "levels": "0:1:0.25", "epochs": 2, "jobs": 1}
    forecast, measured = nf.forecast(**settings), nf.study(**settings).curves
    assert forecast.trainings_run == 6
    np.testing.assert_allclose(forecast.points["f1"], measured["f1"], atol=12)
    assert "not measured" in str(forecast)
    both = nf.fit_curves(pd.concat([measured, forecast.to_frame()]))
    assert [fit.method for fit in both] == ["ce", "forecast"]

    again = run("forecast", *(f"--{name}={value}" for name, value in settings.items()), "--json")
    assert again.json["trainings_run"] == 0
    assert again.json["points"] == forecast.to_dict()["points"]

    for cached in cache_folder("forecasts").iterdir():
        cached.write_bytes(b"torn")
    with pytest.warns(nf.NoiseperfWarning, match="damaged"):
        assert nf.forecast(**settings).points.equals(forecast.points)


def test_span_noise_has_no_forecast():
    with pytest.raises(nf.InputError, match="run a study"):
        nf.forecast(noise="missed")
