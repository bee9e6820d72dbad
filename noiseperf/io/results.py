"""Results folders: what may be written there, and writing it."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.io.files import PathLike

REPORT_FILE = "report.html"
JOURNAL_NAME = "journal.jsonl"
NOT_OURS = "is not from this command, and would be lost; move it, or change --out"


def check_folder(out: Path, corpus: object, results: Collection[str]) -> None:
    """For a workflow that keeps a journal: without one, files of these names are the user's."""
    if isinstance(corpus, str | os.PathLike) and Path(corpus).resolve() == out.resolve():
        raise InputError(f"{out} is the corpus; name another folder for --out")
    present = [out / name for name in results if (out / name).exists()]
    if present and not (out / JOURNAL_NAME).exists():
        raise InputError(f"{present[0]} {NOT_OURS}")
    check_report(out, results)


def check_report(out: Path, results: Collection[str]) -> None:
    """Every workflow's page has one name, so one that stands without its other files is not its."""
    if [name for name in results if (out / name).exists()] == [REPORT_FILE]:
        raise InputError(f"{out / REPORT_FILE} {NOT_OURS}")


def refuse_to_overwrite(out: PathLike | None, inputs: Iterable[PathLike]) -> None:
    if out is None or not Path(out).exists():
        return
    if Path(out).is_dir():
        raise InputError(f"{out} is a folder; name a file to write")
    if any(Path(path).exists() and Path(path).samefile(out) for path in inputs):
        raise InputError(f"{out} is an input, and would be lost; name another file to write")
