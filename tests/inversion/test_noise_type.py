import numpy as np
import pandas as pd
import pytest

from noiseperf.curves.inversion.invert import estimate_noise
from noiseperf.errors import InputError

LABELS = "ABC"


def trial(noise, level, rng):
    """The named classes lose their share of correct spans; a swap regains it past 0.5."""
    row = {"noise": noise, "level": level}
    for label in LABELS:
        lost = (min(level, 1 - level) if len(noise) == 2 else level) * (label in noise)
        correct = rng.binomial(2000, 0.85 * (1 - lost))
        row |= {f"{count}:{label}": 2000 for count in ("gold", "predicted")}
        row[f"correct:{label}"] = correct
    return row | {"f1": sum(row[f"correct:{label}"] for label in LABELS) / 60}


def study(count):
    rng, levels = np.random.default_rng(0), np.linspace(0, 1, count)
    return pd.DataFrame(
        [trial(noise, level, rng) for noise in ("A", "B", "AB") for level in levels]
    )


def report(noise, level, seed=1):
    row = trial(noise, level, np.random.default_rng(seed))
    shares = {label: row[f"correct:{label}"] / 2000 for label in LABELS}
    return {
        name: {"precision": share, "recall": share, "f1": share} for name, share in shares.items()
    }


@pytest.mark.parametrize("count", [51, 9])
def test_families_with_one_overall_curve_are_told_apart(count):
    best, *others = estimate_noise(report=report("B", 0.33), curves=study(count))
    assert (best.noise, best.status, best.level) == ("B", "ok", pytest.approx(0.33, abs=0.03))
    assert best.low < best.level < best.high
    assert best.probability > 0.99
    assert [row.status for row in others] == ["out_of_range"] * 2


def test_both_branches_are_listed():
    rows = estimate_noise(report=report("AB", 0.25), curves=study(51))[:2]
    assert [(row.noise, row.status) for row in rows] == [("AB", "ambiguous")] * 2
    assert [row.level for row in rows] == pytest.approx([0.25, 0.75], abs=0.03)


def test_with_no_noise_no_family_stands_out():
    assert estimate_noise(report=report("A", 0), curves=study(51))[0].probability < 0.8


def test_scores_unlike_any_family_are_not_forced_into_one():
    result = estimate_noise(report=report("C", 0.7), curves=study(21))
    assert {row.status for row in result} == {"out_of_range"}
    assert "Cannot tell" in str(result)


def test_classes_must_be_those_of_the_curves():
    scores = report("A", 0.3)
    extra = estimate_noise(report=scores | {"DATE": scores["C"]}, curves=study(21))
    assert "lack DATE" in str(extra)
    with pytest.raises(InputError, match="the curves' are A, B, C"):
        estimate_noise(report={"PER": scores["A"]}, curves=study(21))
    with pytest.raises(InputError, match="no per-class counts"):
        estimate_noise(report=scores, curves="published")
