import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.curves.formulas.bands import sampling_deviation
from noiseperf.curves.formulas.fitting import fit_curves
from noiseperf.curves.formulas.result import load_fits, save_fits
from noiseperf.curves.inversion.invert import bands, estimate_noise
from noiseperf.errors import InputError, NoiseperfWarning, holding_warnings
from noiseperf.formats.table_writing import write_table

pytestmark = pytest.mark.filterwarnings("error")


def truth(levels):
    """A cliff at 0.6, and a ripple on the flats that no form can follow."""
    return 52 - 10 * levels - 30 * np.tanh(16 * (levels - 0.6)) + 0.8 * np.sin(14 * levels)


def trials(levels, seed=0):
    rng = np.random.default_rng(seed)
    f1 = truth(levels + rng.normal(0, 0.008, len(levels))) + rng.normal(0, 0.4, len(levels))
    valley = 40 + 85 * np.hypot(levels - 0.5, 0.04) + rng.normal(0, 0.4, len(levels))
    return pd.DataFrame({"noise": "mine", "level": levels, "f1": f1, "noisy_f1": valley})


DENSE = trials(np.linspace(0, 1, 101))


def one(f1, **options):
    (row,) = estimate_noise(f1, **{"curves": DENSE} | options)
    return row


def test_the_four_statuses():
    cliff, flat, off = one(truth(0.62)), one(truth(0.13)), one(95)
    assert (cliff.status, cliff.level) == ("ok", pytest.approx(0.62, abs=0.005))
    assert cliff.low < 0.62 < cliff.high < cliff.low + 0.05
    assert flat.status == "flat"
    assert flat.low < 0.13 < flat.high
    assert (off.status, off.level, off.low, off.high) == ("out_of_range", None, None, None)
    both = estimate_noise(65.7, curves=DENSE, scored_on="noisy")
    assert [row.status for row in both] == ["ambiguous"] * 2
    assert [row.level for row in both] == pytest.approx([0.2, 0.8], abs=0.01)


@pytest.mark.parametrize(("count", "highest"), [(101, 0.95), (10, 0.995)])
def test_bands_cover_fresh_trials_on_flat_and_cliff(count, highest):
    hits = []
    for seed in range(20):
        band = bands(trials(np.linspace(0, 1, count), seed))["mine"]
        fresh = trials(band.levels, 100 + seed)["f1"]
        hits.append((band.low <= fresh) & (fresh <= band.high))
    cliff = np.abs(band.levels - 0.6) < 0.1
    for part in (cliff, ~cliff):
        assert 0.85 <= np.mean(np.array(hits)[:, part]) <= highest


def test_less_evidence_gives_wider_intervals():
    def width(**options):
        row = one(70, **options)
        return row.high - row.low

    assert width(confidence=0.5) < width() < width(confidence=0.99)
    assert width() < width(test_size=2000) < width(test_size=100)
    assert width() < width(curves=DENSE[::12])


def test_a_cliff_between_two_levels_could_be_anywhere_between_them():
    levels = np.array([0, 0.1, 0.2, 0.3, 0.7, 0.8, 0.9, 1])
    row = one(
        50, curves=pd.DataFrame({"level": levels, "f1": np.where(levels < 0.5, 80, 10) - levels})
    )
    assert 0.28 < row.low < 0.36
    assert 0.64 < row.high < 0.72


@pytest.mark.parametrize(
    "levels", [[0.2, 0.4, 0.6, 0.8, 0.99], [0.16, 0.3, 0.4, 0.47, 0.5, 0.52, 0.59, 0.7, 0.82, 0.95]]
)
def test_no_level_fits_a_score_far_from_every_noisy_scored_trial(levels):
    shipped = nf.read_curves("conll2003")
    few = shipped[shipped["level"].isin([0.01, *levels])]
    for noise, band in bands(few, "noisy").items():
        every = shipped.loc[shipped["noise"] == noise, "noisy_f1"]
        assert every.min() - 10 < band.mean.min() < band.mean.max() < every.max() + 15
    for score in (0, 30):
        assert one(score, curves=few, noise="f12", scored_on="noisy").status == "out_of_range"


@pytest.mark.parametrize("form", ["universal", "line"])
def test_the_interval_is_where_the_plotted_band_holds_the_score(form):
    few, grid = DENSE[::20], np.linspace(0, 1, 1001)
    with holding_warnings():
        low, high = fit_curves(few, form)[0].prediction_band(grid)
    row = one(40, curves=few)
    assert grid[(low <= 40) & (high >= 40)][[0, -1]] == pytest.approx([row.low, row.high], abs=2e-3)


def test_sampling_error_matches_a_simulated_test_set():
    rng = np.random.default_rng(0)
    correct, missed, spurious = rng.multinomial(700, np.array([3, 2, 2]) / 7, 5000).T
    f1 = 200 * correct / (2 * correct + missed + spurious)
    assert 1 < sampling_deviation(np.array(60.0), 500) / f1.std() < 1.6  # more, for clustering


def test_a_stronger_model_is_read_off_a_rescaled_curve():
    assert one(1.15 * truth(0.6), clean_f1=1.15 * truth(0)).level == pytest.approx(0.6, abs=0.006)


def test_mult_is_rescaled_by_the_other_curves_clean_score():
    (row,) = estimate_noise(17.5, curves="published", noise="mult", clean_f1=42)
    assert row.level == pytest.approx(0.5, abs=0.01)
    with pytest.raises(InputError, match="own clean score"):
        one(40, curves=DENSE.assign(noise="mult"), clean_f1=90)


def test_published_formulas_are_inverted_exactly_and_every_family_is_listed():
    result, fits = estimate_noise(60, curves="published"), load_fits("published")
    assert [row.noise for row in result] == [fit.noise for fit in fits]
    assert [row.level for row in result[:-1]] == pytest.approx(
        [f.invert(60) for f in fits[:-1]], abs=1e-4
    )
    assert "published values" in str(result)
    with pytest.raises(InputError, match="clean scoring only"):
        estimate_noise(60, curves="published", scored_on="noisy")


def test_folders_tables_formula_files_and_fits_agree(tmp_path):
    fits = fit_curves(DENSE)
    write_table(DENSE, tmp_path / "study" / "curves.csv")
    save_fits(fits, tmp_path / "kept" / "formulas.json")
    sources = ["study", "study/curves.csv", "kept", "kept/formulas.json"]
    for source in [*(tmp_path / name for name in sources), fits, fits[0]]:
        assert one(50, curves=source).level == pytest.approx(one(50).level, abs=0.003)


def test_each_method_has_its_own_row():
    table = pd.concat([DENSE.assign(method="ce"), DENSE.assign(method="stgn", f1=DENSE["f1"] + 9)])
    plain, robust = estimate_noise(50, curves=table)
    assert plain.level < robust.level
    assert one(50, curves=table, method="stgn") == robust


def test_short_and_partial_curves_are_announced():
    table = pd.concat([DENSE[:51], DENSE[:3].assign(noise="few")])
    with pytest.warns(NoiseperfWarning, match="few cannot be inverted: too few"):
        result = estimate_noise(30, curves=table)
    assert [row.status for row in result] == ["out_of_range"]
    assert "levels 0 to 0.5 only" in str(result)


def test_the_shipped_formulas_are_those_of_the_shipped_curves():
    for stored, again in zip(load_fits("conll2003"), fit_curves("conll2003"), strict=True):
        assert stored.predict(DENSE["level"]) == pytest.approx(
            again.predict(DENSE["level"]), abs=0.05
        )


def test_the_shipped_curves_include_realistic_noise():
    assert one(60, curves="conll2003", noise="realistic").status == "ok"


def test_names_stay_text_in_a_notebook():
    assert "<script>" not in estimate_noise(50, curves=DENSE.assign(noise="<script>"))._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"f1": None}, "either"),
        ({"f1": 101}, "between 0 and 100"),
        ({"f1": np.nan}, "between 0 and 100"),
        ({"noise": "uni"}, "these curves have mine"),
        ({"confidence": 90}, "such as 0.9"),
        ({"curves": DENSE.assign(model=np.resize(["a", "b"], 101))}, "mix several"),
        ({"test_size": 0}, "test_size"),
        ({"curves": DENSE.assign(f1=50)}, "constant"),
        ({"curves": DENSE.drop(columns="noisy_f1"), "scored_on": "noisy"}, "no noisy_f1 column"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(InputError, match=message):
        estimate_noise(**{"f1": 50, "curves": DENSE} | options)
