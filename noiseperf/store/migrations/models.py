"""Trials and saved models of earlier releases."""

from typing import Any

from noiseperf.store.privacy import short_digest

ANY_DEVICE = "any"  # of a trial that serves on the CPU and on a GPU alike


def trial_result(stored: dict[str, Any]) -> dict[str, Any]:
    """76db012 noted no device, nor did 364f389 for a model of the user's."""
    return stored if "device" in stored else stored | {"device": ANY_DEVICE}


def model_description(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no calibration or record of its items, and cut every script in one way."""
    if stored["format_version"] > 1:
        return stored
    return stored | {"cutting": {"joiners": stored["joiners"]}, "calibration": None}


def model_words(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1's words.json spelt its words out. All are kept, so the model labels as it did."""
    if "digests" in stored:
        return stored
    casing = {short_digest(word): counts for word, counts in stored["casing"].items()}
    return stored | {"digests": list(map(short_digest, stored["words"])), "casing": casing}
