"""What a command writes. It replaces only its own files, and only while nobody has changed them.

`.noiseperf/written.json`, beside the files, holds the command and checksum of each.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.store.files import PathLike, file_checksum, write_text
from noiseperf.store.run_warnings import listen

REPORT_FILE = "report.html"
JOURNAL_NAME = "journal.jsonl"
PICTURES = (".png", ".svg", ".pdf")
UNFINISHED = "being written"  # in place of a checksum, so that a killed run can be run again
FIRST_TABLES = ("curves.csv", "formulas.json", "comparison.csv", "epochs.csv")
FIRST_FILES = (*FIRST_TABLES, "curves.png", "diagnostics.png", REPORT_FILE)

Ledger = dict[str, list[str]]  # by file: its command and checksum


class Outputs:
    """The files that a run will write. Make it before the work, so that a refusal comes at once.

    `inputs` are the run's arguments; those that are paths are never replaced, even with `force`.
    `home` holds the ledger; by default it is the folder of the first file.
    `outdated` are files of an earlier run that this one would contradict; they go, if unchanged.
    A page that is written in `writing()` shows the warnings given since this was made.
    """

    def __init__(
        self,
        command: str,
        paths: Iterable[PathLike | None],
        *,
        inputs: Iterable[object] = (),
        force: bool = False,
        home: PathLike | None = None,
        outdated: Iterable[Path] = (),
    ) -> None:
        self.command, self.force = command, force
        self.paths = [Path(path) for path in paths if path is not None]
        self.outdated = list(outdated)
        self.home = Path(home or next((path.parent for path in self.paths), "."))
        self.inputs = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
        self._ledger_path = self.home / ".noiseperf" / "written.json"
        self._check()
        self._warnings = listen()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write the files in this block. It is locked, so they always describe one run."""
        from filelock import FileLock

        if not self.paths:
            yield
            return
        with FileLock(self._ledger_path.with_name("lock")), self._warnings.as_current():
            ledger = self._check()
            before = {path: _checksum(path) for path in self.paths}
            self._save(ledger | {self._name(path): [self.command, UNFINISHED] for path in before})
            written = []
            try:
                for report in (path for path in self.paths if path.name == REPORT_FILE):
                    report.unlink(missing_ok=True)  # never left beside newer tables
                for path in self.outdated:
                    if ledger.get(self._name(path)) == [self.command, _checksum(path)]:
                        path.unlink(missing_ok=True)
                yield
                written = self.paths
            finally:
                written = written or [path for path in before if _checksum(path) != before[path]]
                self._save(ledger | {self._name(p): [self.command, _checksum(p)] for p in written})

    def _check(self) -> Ledger:
        for folder in {folder for path in self.paths for folder in path.parents}:
            if folder.is_file():
                raise InputError(f"{folder} is a file; name a folder for the results")
        ledger = self._ledger()
        for path in filter(Path.exists, self.paths):
            if not path.is_file():
                kind = "a folder" if path.is_dir() else "not an ordinary file"
                raise InputError(f"{path} is {kind}; name a file to write")
            if any(os.path.exists(each) and each.samefile(path) for each in self.inputs):  # noqa: PTH110  (any length)
                raise InputError(f"{path} is an input, and would be lost; name another to write")
            command, checksum = ledger.get(self._name(path), ["", ""])
            ours = command == self.command
            if not (self.force or (ours and checksum in (UNFINISHED, _checksum(path)))):
                fault = "was changed after it was written" if ours else "is not from this command"
                raise InputError(
                    f"{path} {fault}, and would be lost; move it, name another, or give --force"
                )
        return ledger

    def _ledger(self) -> Ledger:
        try:
            stored = json.loads(self._ledger_path.read_bytes())["files"]
            return {name: [command, checksum] for name, (command, checksum) in stored.items()}
        except FileNotFoundError:
            return self._first_release_ledger()
        except (ValueError, KeyError, TypeError, AttributeError):
            return {}  # damaged: it vouches for nothing

    def _first_release_ledger(self) -> Ledger:
        """The first release kept none, and its studies and comparisons must still resume."""
        present = [path for path in self.paths if path.name in FIRST_FILES and path.exists()]
        tables = any(path.name in FIRST_TABLES for path in present)
        resumed = tables and (self.home / JOURNAL_NAME).exists()
        return {self._name(path): [self.command, UNFINISHED] for path in present if resumed}

    def _save(self, ledger: Ledger) -> None:
        write_text(self._ledger_path, json.dumps({"format_version": 1, "files": ledger}) + "\n")

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.home)).as_posix()


def _checksum(path: Path) -> str:
    return file_checksum(path)[:16] if path.is_file() else ""


def results_folder(
    command: str,
    out: PathLike | None,
    names: Iterable[str],
    *,
    inputs: Iterable[object],
    force: bool,
    outdated: Iterable[str] = (),
) -> Outputs:
    """The files of these names in `out`; none without it."""
    paths, old = (
        [] if out is None else [Path(out) / name for name in each] for each in (names, outdated)
    )
    return Outputs(command, paths, inputs=inputs, force=force, outdated=old)


def with_plot_format(files: Mapping[str, str], plot_format: str | None) -> dict[str, str]:
    """The names of a folder's files, by kind, with the plots as png (the default), svg or pdf."""
    suffix = f".{plot_format or 'png'}".lower()
    if suffix not in PICTURES:
        raise InputError(f"the plot format is {plot_format!r}; give png, svg or pdf")
    return {kind: name.replace(".png", suffix) for kind, name in files.items()}


def require_suffix(path: PathLike | None, what: str, suffixes: Sequence[str]) -> None:
    if path and Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: a {what}'s name must end in {', '.join(suffixes)}")


def refuse_corpus_folder(out: PathLike | None, corpus: object) -> None:
    if (
        out
        and isinstance(corpus, str | os.PathLike)
        and Path(corpus).resolve() == Path(out).resolve()
    ):
        raise InputError(f"{out} is the corpus; name another folder for --out")
