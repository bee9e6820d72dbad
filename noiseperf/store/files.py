"""Where shipped and cached files lie, and the one way to write a file: whole, or not at all."""

import atexit
import hashlib
import os
import platform
import re
import shutil
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from noiseperf.errors import InputError
from noiseperf.store.privacy import restrict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]

# A scratch name says which machine and process made it, so that it can be told to be abandoned.
SCRATCH = re.compile(r"\.noiseperf-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}\.")
ABANDONED_SECONDS = 24 * 3600


class Guard(Protocol):
    """What `replacing` asks of the outputs that are being written."""

    inputs: list[Path]

    def put(self, scratch: Path, target: Path) -> None: ...


current_guard: ContextVar[Guard | None] = ContextVar("current_guard", default=None)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def file_checksum(path: PathLike) -> str:
    """Its SHA-256, in hexadecimal."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def shipped(name: str) -> Path:
    """A file or folder under data/."""
    return Path(str(files("noiseperf.data"))) / name


def cache_folder(name: str) -> Path:
    """A folder for what can be made again, open to its owner alone. NOISEPERF_CACHE moves it.

    It may be absent, full or read-only, and none of those may end a run.
    """
    from platformdirs import user_cache_dir

    root = Path(os.environ.get("NOISEPERF_CACHE") or user_cache_dir("noiseperf"))
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name).chmod((root / name).stat().st_mode & 0o700)
    return root / name


def try_writing(folder: Path) -> None:
    """Raise OSError if the folder is absent, full or read-only."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
        trial.write(b"\n")


def writable_or_temporary(folder: Path) -> Path:
    """A cache's folder or, if nothing can be written there, one that goes with the process."""
    with suppress(OSError):
        try_writing(folder)
        return folder
    atexit.register(shutil.rmtree, temporary := tempfile.mkdtemp(), ignore_errors=True)
    return Path(temporary)


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path (same suffix) that replaces `path` only once it is fully written.

    The file is open to nobody who cannot read the one that it replaces or, in `Outputs.writing()`,
    the run's inputs. A `private` one is for its owner alone.
    """
    target, guard = Path(path).resolve(), current_guard.get()  # through a link, not over it
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not an ordinary file; name another to write")
    sources = [target, *(guard.inputs if guard else [])]
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with scratch_path(target) as scratch:
            scratch.touch(exist_ok=False)
            mode = 0o600 if private else (target if target.exists() else scratch).stat().st_mode
            restrict(scratch, sources, mode | 0o600)
            yield scratch
            with scratch.open("r+b") as stream:
                os.fsync(stream.fileno())
            restrict(scratch, sources, mode)  # a writer may have made it anew
            if guard:
                guard.put(scratch, target)
            else:
                scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def scratch_path(beside: Path) -> Iterator[Path]:
    """Yield an unused path for a file or folder, which goes when the block ends.

    If the process is killed first, the next run that writes in this folder removes it.
    """
    remove_abandoned(beside.parent)
    owner = f"{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    scratch = beside.with_name(f".noiseperf-{owner}.{beside.name[-50:]}")
    try:
        yield scratch
    finally:
        _remove(scratch)


def remove_abandoned(folder: Path) -> None:
    """Scratch files whose process is gone, or that have not changed for a day."""
    for path in folder.glob(".noiseperf-*"):
        if owner := SCRATCH.match(path.name):
            import psutil

            gone = owner["machine"] == _machine() and not psutil.pid_exists(int(owner["process"]))
            with suppress(OSError):
                if gone or time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    _remove(path)


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_figure(figure: "Figure", path: PathLike, dpi: int = 110) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=dpi)
