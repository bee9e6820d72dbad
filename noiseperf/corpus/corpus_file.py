"""What every reader takes and gives: the options, and a file that can be written back."""

import codecs
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from noiseperf.corpus.labels import unite
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.errors import InputError
from noiseperf.io.files import PathLike, replacing
from noiseperf.io.tables import column_key

# Column names that need no flag, the likeliest first.
TOKEN_NAMES = ("tokens", "words", "token", "word", "form")
TAG_NAMES = ("ner_tags", "ner_tag", "ner", "tags", "tag", "labels", "label", "bio", "iob")
TEXT_NAMES = ("text", "sentence", "content", "review", "tweet", "comment", "document", "body")
LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "topic", "intent")

SIGNATURES: dict[str, bytes | tuple[bytes, ...]] = {
    ".json": (b"{", b"["),
    ".jsonl": (b"{", b"["),
    ".xlsx": b"PK",
    ".parquet": b"PAR1",
}


@dataclass(frozen=True)
class Reading:
    """The user's help with a file. A column is a name, or a number from 1."""

    label_column: str | int | None = None
    text_column: str | int | None = None
    label_names: str | Sequence[str] | None = None
    strict: bool = False
    expected_scheme: str | None = None  # of a sister file: its tag scheme, or how answers count

    @property
    def names(self) -> list[str] | None:
        """What labels 0, 1, ... stand for."""
        if isinstance(self.label_names, str):
            return [name.strip() for name in self.label_names.split(",")]
        return None if self.label_names is None else list(map(str, self.label_names))


def column_index(choice: str | int, names: Sequence[str], source: object) -> int:
    """The column that a flag names."""
    text, keys = str(choice), [column_key(name) for name in names]
    if text in names:
        return names.index(text)
    if column_key(text) in keys and not text.startswith("-"):
        return keys.index(column_key(text))
    if text.removeprefix("-").isdecimal() and 0 < abs(int(text)) <= len(names):
        return int(text) - 1 if int(text) > 0 else len(names) + int(text)
    raise InputError(f"{source} has no column {text!r}; choose from {listing(names)}")


def listing(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(name[:40] for name in names[:most]) + (", ..." if len(names) > most else "")


def named_label(value: str, names: Sequence[str] | None, place: str) -> str:
    """The name that a numbered label stands for; any other label is its own name."""
    if names is None or not value.removeprefix("-").isdecimal():
        return value
    if len(value) > 9 or not 0 <= int(value) < len(names):
        raise InputError(
            f"{place}: label {value[:40]} has no name, for the names cover 0 to {len(names) - 1}; "
            "correct it, or give every name in --label-names"
        )
    return names[int(value)]


def numbered_label(name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise InputError(f"cannot write {name!r}: the file has no number for it; use --label-names")
    return names.index(name)


class Layout(Protocol):
    """A file's own format. `changed` are the rows whose labels differ from the file's."""

    @property
    def shape(self) -> object:
        """Equal for files whose items may be mixed."""

    def whole(self, split: Any, changed: Indices, suffix: str) -> bytes:
        """The file, with the split's labels."""

    def items(self, split: Any, changed: Indices, rows: Sequence[int]) -> list[Any]:
        """Some sentences or examples, with the split's labels."""

    def join(self, items: list[Any], suffix: str) -> bytes:
        """A file of just these items."""


@dataclass(frozen=True, eq=False)
class CorpusFile:
    """One file, unsplit."""

    path: Path
    split: Split
    format: str
    lines: Indices  # of each unit
    layout: Layout
    scheme: str | None = None
    repairs: Sequence[str] = ()
    remarks: Sequence[str] = ()  # choices made, such as which column is the label
    line_word: str = "line"

    @property
    def summary(self) -> str:
        split = self.split
        how = ", ".join([self.format, *([self.scheme] if self.scheme else []), *self.remarks])
        return f"{self.path}: {describe(split)}; {how}"

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.summary, *self.repairs)

    def where(self, row: int, token: int = 0) -> str:
        """The file and line of a sentence (or of one of its tokens) or example."""
        unit = self.split.offsets[row] + token if isinstance(self.split, TaggedSplit) else row
        return f"{self.path}, {self.line_word} {self.lines[unit]}"

    def write(
        self,
        path: PathLike,
        split: Split | None = None,
        rows: Sequence[int] | Indices | None = None,
    ) -> None:
        """Write the file in its own format: with the labels of `split`, or only some `rows`."""
        split = self.split if split is None else split
        changed, suffix = _changed_rows(self.split, split), format_suffix(path)
        if rows is None:
            save(path, self.layout.whole(split, changed, suffix))
        else:
            save(path, self.layout.join(self.layout.items(split, changed, list(rows)), suffix))


def describe(split: Split) -> str:
    if isinstance(split, TaggedSplit):
        counts = np.bincount(split.classes[split.begins], minlength=len(split.labels))
        size = f"{len(split):,} sentences, {len(split.tokens):,} tokens, {counts.sum():,} entities"
    else:
        counts = np.bincount(split.classes, minlength=len(split.labels))
        size = f"{len(split):,} {'questions' if split.choices else 'texts'}"
    each = [f"{label}: {n:,}" for label, n in zip(split.labels, counts, strict=True) if n]
    return f"{size} ({listing(each)})" if each else size


def format_suffix(path: PathLike) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def save(path: PathLike, content: bytes) -> None:
    suffix = format_suffix(path)
    if not content.removeprefix(codecs.BOM_UTF8).lstrip().startswith(SIGNATURES.get(suffix, b"")):
        raise InputError(
            f"{path}: the copy keeps its source's format, which is not {suffix}; "
            "give it the source's suffix"
        )
    packed = Path(path).suffix.lower() == ".gz"
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if packed else content)


def _changed_rows(old: Split, new: Split) -> Indices:
    if len(old.classes) != len(new.classes):
        raise ValueError("the labels to write must cover the whole file")
    old, new = unite([old, new])
    differs = old.classes != new.classes
    if isinstance(old, TaggedSplit) and isinstance(new, TaggedSplit):
        return np.unique(old.sentence_of_token[differs | (old.begins != new.begins)])
    return np.flatnonzero(differs)
