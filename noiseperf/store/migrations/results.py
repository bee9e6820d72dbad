"""The folders of studies and comparisons."""

import json
from contextlib import suppress
from pathlib import Path

JOURNAL_NAME = "journal.jsonl"
FIRST_FILES = (
    *("curves.csv", "formulas.json", "curves.png"),
    *("comparison.csv", "epochs.csv", "diagnostics.png", "report.html"),
)


def first_release_files(folder: Path) -> list[Path]:
    """What the first release wrote here. It kept no ledger, yet its folders must resume.

    Its trials tell it: they have no device. A later folder that lost its ledger gives nothing.
    """
    results = _journal_results(folder)
    if not results or any("device" in result for result in results):
        return []
    return [folder / name for name in FIRST_FILES if (folder / name).is_file()]


def _journal_results(folder: Path) -> list[dict[str, object]]:
    path, results = folder / JOURNAL_NAME, []
    for line in path.read_bytes().splitlines() if path.is_file() else []:
        with suppress(ValueError, LookupError, TypeError, RecursionError):  # the journal reports it
            results.append(dict(json.loads(line)["result"]))
    return results
