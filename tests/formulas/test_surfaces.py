"""Formulas in level and size, on surfaces whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.curves.studies.findings import worths

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")

LEVELS, ITEMS = np.linspace(0, 1, 11), (250, 500, 1000)


def truth(level, items):
    level = level + 0.002 * (1000 / items) ** 2
    curve = -15 * level + 55 - 30 * np.tanh(6 * level - 3.6)
    return curve * (1 - 0.1 * (1000 / items) ** 0.5)


def trials(scatter=0.4, seed=0, levels=LEVELS):
    level, items = (each.ravel() for each in np.meshgrid(levels, ITEMS))
    scores = truth(level, items) + np.random.default_rng(seed).normal(0, scatter, len(level))
    columns = {"level": level, "size": items / 4000, "train_items": items, "f1": scores}
    return pd.DataFrame({"noise": "uni"} | columns)


@pytest.fixture(scope="module")
def surface():
    return nf.fit_surfaces(trials())["uni"]


def test_a_quarter_of_the_data_predicts_all_of_it(surface):
    np.testing.assert_allclose(surface.predict(LEVELS, 4000), truth(LEVELS, 4000), atol=1)
    assert 0.2 < surface.test_rmse < 1
    for text in (surface.formula, surface.short_formula):
        printed = eval(text, {"tanh": np.tanh, "eps": LEVELS, "n": 300})
        np.testing.assert_allclose(printed, surface.predict(LEVELS, 300), atol=0.1)


def test_bands_hold_new_trials_as_often_as_they_say():
    inside = []
    for seed in range(6):
        (fitted,), new = nf.fit_surfaces(trials(seed=seed)), trials(seed=100 + seed)
        low, high = fitted.prediction_band(new["level"], new["train_items"])
        inside += list((low <= new["f1"]) & (new["f1"] <= high))
    assert 0.84 < np.mean(inside) < 0.97


def test_a_score_is_read_backwards_both_ways(surface):
    score = truth(0.5, 700)
    (estimate,) = nf.estimate_noise(score, curves=surface, items=700).estimates
    assert estimate.low < 0.5 < estimate.high < estimate.low + 0.06
    needed = surface.items_for(score, 0.5, confidence=0.999)
    assert (needed.status, needed.items) == ("ok", pytest.approx(700, rel=0.1))
    assert needed.low < 700 < needed.high
    assert surface.items_for(truth(0.2, 3000), 0.2).status == "extrapolated"
    assert surface.items_for(20, 0.2).status == "at_most"
    never = surface.items_for(truth(0.5, np.inf) + 10, 0.5)
    assert (never.status, never.items) == ("never", None)
    assert never.ceiling == pytest.approx(truth(0.5, np.inf), abs=1.5)


def test_noisy_data_is_valued_in_clean_data(surface):
    (worth,) = worths(nf.Surfaces([surface]))
    assert worth.level == pytest.approx(0.3)
    assert worth.gain_from_cleaning == pytest.approx(truth(0, 1000) - truth(0.3, 1000), abs=0.6)
    (heavy,) = worths(nf.fit_surfaces(trials(levels=[0, 0.6])))
    assert heavy.sentence("F1").startswith("250 clean sentences, the fewest tried, score at least")
    (mild,) = worths(nf.fit_surfaces(trials(0.1, levels=[0, 0.05, 0.1])))
    assert truth(0, mild.clean.items) == pytest.approx(truth(0.1, 1000), abs=0.3)
    assert f"About {mild.clean.items} clean texts" in mild.sentence("accuracy")
    (slight,) = worths(nf.fit_surfaces(trials(1, levels=[0, 0.001])))
    assert "cannot tell" in slight.sentence("F1")


def test_stored_surfaces_open_whole(surface, tmp_path):
    path = tmp_path / "surfaces.json"
    nf.Surfaces([surface]).save(path)
    assert nf.load_surfaces(tmp_path)["uni"].to_dict() == surface.to_dict()
    assert nf.estimate_noise(truth(0.5, 700), curves=path, items=700).estimates[0].status == "ok"
    damaged = json.loads(path.read_text())
    damaged["fits"][0]["points"]["items"].pop()
    path.write_text(json.dumps(damaged))
    with pytest.raises(nf.InputError, match="damaged"):
        nf.load_surfaces(path)


def test_sizes_are_never_pooled(tmp_path, run):
    path, saved = tmp_path / "curves.csv", tmp_path / "saved.json"
    trials(0.1).to_csv(path, index=False)
    printed = run("fit", path, "--out", saved, "--json").json
    assert [fit["size"] for fit in printed["fits"]] == [0.0625, 0.125, 0.25]
    assert [len(fit["points"]["levels"]) for fit in printed["fits"]] == [11, 11, 11]
    assert len(printed["surfaces"]) == 1
    for curves in (path, saved):
        found = nf.estimate_noise(truth(0.3, 1000), curves=curves)
        assert [each.level for each in found.estimates] == [pytest.approx(0.3, abs=0.02)]
        assert "reads the largest, 0.25" in found.notes[0]
    assert "uni: never" in run("fit", path, "--f1=90", "--level=0.5").out
    found = run("fit", path, "--f1", truth(0.3, 250), "--items=250", "--json").json
    assert found["estimates"][0]["level"] == pytest.approx(0.3, abs=0.02)


def test_a_count_with_a_separator_is_not_read_as_a_fraction(tmp_path):
    path = tmp_path / "curves.csv"
    path.write_text("Level;Train size;F1\n0;370;70\n0;5,885;82\n")
    with pytest.raises(nf.InputError, match=r"line 3.*5,885"):
        nf.read_curves(path)
