"""Studies, comparisons and forecasts."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

JOURNAL_NAME = "journal.jsonl"
FIRST_FILES = (
    *("curves.csv", "formulas.json", "curves.png"),
    *("comparison.csv", "epochs.csv", "diagnostics.png", "report.html"),
)
FIRST_DESIGN = {
    "first": [0.01, 0.25, 0.42, 0.58, 0.75, 0.95],
    "most": 12,
    "weighted": False,
    "shares_clean_trial": False,
}
SECOND_FIRST_LEVELS = {0, 0.3, 0.5, 0.7, 0.95}
FIRST_FORECAST_MARGIN = 4.5  # points: 90% of a normal error with their measured RMSE, 2.7


def first_release_files(folder: Path) -> list[Path]:
    """What the first release wrote here. It kept no ledger, yet its folders must resume.

    A later folder that has lost its ledger gives nothing.
    """
    entries = _journal(folder)
    if not entries or not all(map(_of_first_release, entries)):
        return []
    return [folder / name for name in FIRST_FILES if (folder / name).is_file()]


def manifest_of_earlier_release(folder: Path) -> dict[str, Any]:
    """For a folder that has no manifest: what keeps its journal's trials in use."""
    if not (entries := _journal(folder)):
        return {}
    marked = (folder / ".noiseperf" / "cut.json").exists()  # the second release began it
    first_cut = any(map(_of_first_release, entries)) and not marked
    levels = {entry["trial"].get("level") for entry in entries}
    manifest: dict[str, Any] = {"cut_as_release": 1 if first_cut else 2}
    if 0.01 in levels and not levels >= SECOND_FIRST_LEVELS:
        manifest["design"] = FIRST_DESIGN
    return manifest


def earlier_cut(
    release: int | None, groups: np.ndarray, held_out: Sequence[str], seed: int, spare_dev: bool
) -> dict[str, list[int]] | None:
    """The rows that this release held out, or None where it cut as today's does.

    The first release parted the copies of a text. Both rounded the size down for a `spare_dev`
    split, which a comparison takes from train.
    """
    order = np.random.default_rng(seed).permutation(len(groups))
    size = len(order) // 10 if spare_dev else max(1, round(0.1 * len(order)))
    parts = np.split(order, size * np.arange(1, len(held_out) + 1))
    parted = sum(len(np.unique(groups[part])) for part in parts) > len(np.unique(groups))
    if release is None or (release > 1 and parted):
        return None
    return {name: sorted(part.tolist()) for name, part in zip(held_out, parts, strict=False)}


def with_forecast_intervals(table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The first release's forecasts have no interval, so their rows get that of its usual error."""
    rows = table["method"] == "forecast"
    if not rows.any() or "f1" not in table or {"low", "high"} & table.keys():
        return table
    scores = np.where(rows, table["f1"], np.nan)
    low, high = ((scores + sign * FIRST_FORECAST_MARGIN).clip(0, 100) for sign in (-1, 1))
    return table | {"low": low, "high": high}


def _of_first_release(entry: dict[str, Any]) -> bool:
    """Later trials note their device, but for those of a user's model, which it did not have."""
    return "device" not in entry["result"] and "fingerprint" not in str(
        entry["trial"].get("recipe")
    )


def _journal(folder: Path) -> list[dict[str, Any]]:
    path, entries = folder / JOURNAL_NAME, []
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        with suppress(ValueError, LookupError, TypeError, RecursionError):  # the journal reports it
            entry = json.loads(line)
            entries.append({part: dict(entry[part]) for part in ("trial", "result")})
    return entries
