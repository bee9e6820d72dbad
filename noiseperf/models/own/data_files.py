"""The data files that a user's code reads as it runs, so that a trial is not reused after an edit.

Python's audit events tell of every file that is opened through it. One opened in C alone is missed.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from noiseperf.models.own.fingerprint import is_installed
from noiseperf.store.files import file_checksum

NOT_DATA = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")  # the system's own
CODE = (".py", ".pyc")  # which the fingerprint follows

_watching = ContextVar("watching", default=False)
# Of the whole process, since a user's function may read its file once and remember it.
_read: set[str] = set()
_written: set[str] = set()


@contextmanager
def watching() -> Iterator[None]:
    _listen()
    token = _watching.set(True)
    try:
        yield
    finally:
        _watching.reset(token)


def files_read() -> dict[str, str]:
    """The checksum of each, by its path. What the code wrote itself does not count."""
    paths = (x for x in _read - _written if not x.startswith(NOT_DATA) and not x.endswith(CODE))
    return {x: found for x in sorted(paths) if not is_installed(x) and (found := _checksum(x))}


def unchanged(files: Mapping[str, str]) -> bool:
    """A file that is not here, as one on a cluster's worker, is taken to be."""
    return all(_checksum(path) in (None, checksum) for path, checksum in files.items())


@cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watching.get() and not isinstance(arguments[0], int):
            path, _, flags = arguments
            kind = _written if flags & (os.O_WRONLY | os.O_RDWR) else _read
            kind.add(str(Path(os.fsdecode(path)).absolute()))

    sys.addaudithook(note)


def _checksum(path: str) -> str | None:
    with suppress(OSError):
        if Path(path).is_file():
            status = Path(path).stat()
            return _checksum_at(path, status.st_ctime_ns, status.st_size)
    return None


@lru_cache(4096)
def _checksum_at(path: str, changed: int, size: int) -> str:
    return file_checksum(path)[:16]
