import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import noiseperf as nf

LEVELS = np.linspace(0, 1, 101)


def line(margin=4.0, levels=LEVELS):
    """A forecast that falls by 80 points per unit of level."""
    scores = 90 - 80 * levels
    edges = {"f1": scores, "low": scores - margin, "high": scores + margin}
    return pd.DataFrame({"noise": "uni", "method": "forecast", "level": levels} | edges)


@pytest.mark.parametrize(("margin", "confidence"), [(4, 0.9), (8, 0.9), (4, 0.5)])
def test_the_interval_of_a_level_is_the_forecasts_own_read_sideways(margin, confidence):
    (read,) = nf.estimate_noise(50, curves=line(margin), confidence=confidence)
    half = margin / 80 * norm.ppf(0.5 + confidence / 2) / norm.ppf(0.95)
    assert (read.low, read.level, read.high) == pytest.approx(
        (0.5 - half, 0.5, 0.5 + half), abs=2e-3
    )


def test_few_levels_widen_it():
    coarse, fine = (line(1, levels) for levels in (np.linspace(0, 1, 5), LEVELS))
    (wide,), (narrow,) = (nf.estimate_noise(60, curves=each) for each in (coarse, fine))
    assert wide.high - wide.low > 3 * (narrow.high - narrow.low)


def test_a_forecast_of_the_first_release_gets_the_interval_of_its_usual_error():
    (old,) = nf.estimate_noise(50, curves=line().drop(columns=["low", "high"]))
    assert old == nf.estimate_noise(50, curves=line(4.5))[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (line().assign(low=95), "low ≤ f1 ≤ high"),
        (line().assign(high="much"), "low ≤ f1 ≤ high"),
        (line().drop(columns="high"), "low ≤ f1 ≤ high"),
        (line().assign(low=lambda rows: rows["low"].shift()), "on every row"),
        (pd.concat([line(), line(5)]), "two different rows for one level"),
    ],
)
def test_an_edited_forecast_is_refused(table, message):
    with pytest.raises(nf.InputError, match=message):
        nf.estimate_noise(50, curves=table)


def test_a_score_is_drawn_in_the_format_asked_for(tmp_path, run):
    line().to_csv(tmp_path / "f.csv", index=False)
    command = ("estimate-noise", "--f1", "50", "--curves", tmp_path / "f.csv", "--out", tmp_path)
    assert "levels.svg" in run(*command, "--plot-format", "svg").out
    assert "levels that fit" in (tmp_path / "levels.svg").read_text(encoding="utf-8")
    assert "give png, svg or pdf" in run(*command, "--plot-format", "gif").err
