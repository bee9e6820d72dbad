"""An audit that release 1 drew, once corrected, still gives the same estimate."""

import pytest

import noiseperf as nf

PINS = "audits"


def test_an_audit_gives_the_same_estimate(name, pinned, release):
    found = nf.diagnose(**pinned["arguments"]).to_dict()
    assert "audit" in found["evidence"]
    estimate = {field: found[field] for field in pinned["estimate"]}
    assert estimate == pytest.approx(pinned["estimate"], abs=0.01)
