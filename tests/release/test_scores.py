"""Seeded trials meet the same noisy labels as in release 1, and score the same."""

import pytest

import noiseperf as nf

PINS = "scores"
ROUNDING = 0.3  # points of F1: another CPU rounds differently, which can turn a few predictions


def test_a_seeded_trial_keeps_its_score(name, pinned, release):
    (trial,) = nf.study(**pinned["arguments"], jobs=1, device="cpu").curves.to_dict("records")
    for expected, tolerance in ((pinned["noise"], 1e-3), (pinned["scores"], ROUNDING)):
        assert {field: trial[field] for field in expected} == pytest.approx(expected, abs=tolerance)
