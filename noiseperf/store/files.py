"""Where shipped and cached files lie, and how results are written without ever being torn."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from noiseperf.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]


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
    """A folder for what can be made again; NOISEPERF_CACHE moves it."""
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("NOISEPERF_CACHE") or user_cache_dir("noiseperf")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path (same suffix) that replaces `path` only once it is fully written."""
    target = Path(path).resolve()  # write through a link, not over it
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not an ordinary file; name another to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_figure(figure: "Figure", path: PathLike, dpi: int = 110) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=dpi)
