"""A text file of any size: its lines, and a copy in the same encoding."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats import tables
from noiseperf.store.files import replacing

HEAD_LINES = 2000


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str | None = None  # UTF-8 unless named

    @cached_property
    def head(self) -> list[str]:
        """What the format is told from."""
        return list(islice(self.lines(), HEAD_LINES))

    @cached_property
    def magic(self) -> bytes:
        with self._open("rb") as stream:
            return stream.read(4)

    def lines(self) -> Iterator[str]:
        """With their endings."""
        with self._open("rt", encoding=self.encoding or "utf-8-sig", newline="") as stream:
            limit = tables.MAX_FILE_BYTES
            for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(
                        f"{self.path}, line {number}: over {limit:,} characters, the limit; "
                        "put one item on a line"
                    )
                yield line

    def check_size(self) -> None:
        """Of a file that is to be held whole, as it is once unpacked."""
        with self._open("rb") as stream:
            stream.seek(tables.MAX_FILE_BYTES)
            tables.check_size(self.path, tables.MAX_FILE_BYTES + len(stream.read(1)))

    def write_copy(self, out: Path, parts: Iterable[str]) -> None:
        marked = self.magic.startswith(codecs.BOM_UTF8)
        write_parts(out, parts, self.encoding or ("utf-8-sig" if marked else "utf-8"))

    @contextmanager
    def _open(self, mode: str, **options: str) -> Iterator[Any]:
        with self.path.open("rb") as stream:
            opener: Any = gzip.open if stream.read(2) == b"\x1f\x8b" else open
        try:
            with opener(self.path, mode, **options) as stream:
                yield stream
        except UnicodeError:
            raise InputError(
                f"{self.path}: not {self.encoding or 'UTF-8'} text; "
                "name its encoding, as in --encoding cp1252, or save it as UTF-8"
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.path}: damaged gzip file ({error}); copy it again") from None


def write_parts(out: Path, parts: Iterable[str], encoding: str = "utf-8") -> None:
    opener: Any = gzip.open if out.suffix.lower() == ".gz" else open
    with replacing(out) as scratch, opener(scratch, "wt", encoding=encoding, newline="") as stream:
        try:
            stream.writelines(parts)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise InputError(f"{out}: {encoding} has no {character!a}; use UTF-8 text") from None
