"""A file before its format is known."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.formats.source_file import format_suffix
from noiseperf.formats.tables import decode

SAMPLED_LINES = 5000


@dataclass(frozen=True, eq=False)
class RawFile:
    path: Path
    stored: bytes  # unpacked, if it was gzipped
    encoding: str | None = None

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    @cached_property
    def content(self) -> bytes:
        """Its text, in UTF-8."""
        content = self.stored
        if self.encoding:
            try:
                content = content.decode(self.encoding).encode()
            except UnicodeError as error:
                raise InputError(
                    f"{self.path}: not {self.encoding} text ({error}); name its own with --encoding"
                ) from None
        remedy = "name its encoding, as in --encoding cp1252, or save it as UTF-8"
        if not decode(content, self.path, remedy).strip():
            raise InputError(f"{self.path} is empty; expected labelled sentences or texts")
        return content

    @cached_property
    def first_lines(self) -> list[str]:
        """Enough to tell the format by."""
        return list(islice(lines_of(self.content), SAMPLED_LINES))

    @cached_property
    def filled_lines(self) -> list[str]:
        """Those of the first lines that are not empty."""
        return [line for line in self.first_lines if not line.isspace()]


def other_encoding(name: str | None) -> str | None:
    """The encoding that the user named, unless it is UTF-8."""
    if name is None:
        return None
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"{name!r} is no encoding; give --encoding a name such as latin-1, cp1252 or utf-16"
        ) from None
    return None if codecs.lookup(name).name in ("utf-8", "utf-8-sig") else name


def lines_of(content: bytes) -> Iterator[str]:
    """Lines with their endings, one at a time: a list of them would outweigh the corpus."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")


def text_like(content: bytes, text: str) -> bytes:
    """The text in UTF-8, after a byte-order mark if `content` has one."""
    return codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8) + text.encode()


def ended(line: str) -> str:
    return line if line.endswith(("\n", "\r")) else line + "\n"
