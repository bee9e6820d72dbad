"""What every reader takes and gives: the options, and a file that can be written back."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.items import Origins
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError, warn
from noiseperf.formats.changes import IO_JOINS, Changes, changes_between
from noiseperf.formats.offsets import Bounds
from noiseperf.formats.raw_file import format_suffix, save
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading
from noiseperf.store.files import PathLike
from noiseperf.store.privacy import shown_path

logger = logging.getLogger(__name__)

# Column names that need no flag, the likeliest first.
TOKEN_NAMES = ("tokens", "words", "token", "word", "form")
TAG_NAMES = ("ner_tags", "ner_tag", "ner", "tags", "tag", "labels", "label", "bio", "iob")
TEXT_NAMES = ("text", "sentence", "content", "review", "tweet", "comment", "document", "body")
LABEL_NAMES = ("label", "labels", "class", "category", "target", "sentiment", "topic", "intent")


def column_index(
    choice: str | int, names: Sequence[str], source: object, paths: Sequence[str] = ()
) -> int:
    """The column that a flag names. An error offers the `paths` within columns too."""
    text, keys = str(choice), [column_key(name) for name in names]
    if text in names:
        return names.index(text)
    if column_key(text) in keys and not text.startswith("-"):
        return keys.index(column_key(text))
    if text.removeprefix("-").isdecimal() and 0 < abs(int(text)) <= len(names):
        return int(text) - 1 if int(text) > 0 else len(names) + int(text)
    raise InputError(
        f"{source} has no column {text!r}; choose from {listing([*names, *paths], 40)}"
    )


def listing(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(name[:60] for name in names[:most]) + (", ..." if len(names) > most else "")


def counted(place: str, repair: str, count: int) -> str:
    """One line for all the repairs of a kind, with the place of the first."""
    return f"{place}: {repair}" + (f" ({count:,} in all)" if count > 1 else "")


class Tally(NamedTuple):
    """The items of a file that one thing is true of."""

    what: str
    place: str  # of the first
    total: int

    def said(self, outcome: str = "") -> str:
        return counted(self.place, f"{self.what}; {outcome}" if outcome else self.what, self.total)


def named_label(value: str, names: Sequence[str] | None, place: str) -> str:
    """The name that a numbered label stands for; any other label is its own name."""
    if names is None or not value.removeprefix("-").isdecimal():
        return value
    if value in ("-1", "-100"):  # as `datasets` and `transformers` mark what has no label
        return ""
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
    """A file's own format. Text is given in UTF-8; `suffix` is that of the file to write."""

    @property
    def shape(self) -> object:
        """Equal for files whose items may be mixed."""

    @property
    def ids(self) -> Sequence[str | None]:
        """What the file calls each sentence or example."""

    def column(self, choice: str | int) -> Sequence[str]:
        """What another column holds for each."""

    def whole(self, changes: Changes, suffix: str) -> bytes:
        """The file with these changes, and no others."""

    def items(self, changes: Changes, rows: Sequence[int]) -> list[Any]:
        """Some sentences or examples, with these changes."""

    def join(self, items: list[Any], suffix: str) -> bytes:
        """A file of just these items."""


class ReadLayout(Layout, Protocol):
    """That of a file as it was read, and not one that was merged or cut into sentences."""

    def select(self, rows: Indices) -> Self:
        """The same file, in which only these count as items."""


@dataclass(frozen=True, eq=False)
class SourceFile:
    """One file, unsplit."""

    path: Path
    split: Labels
    format: str
    lines: Indices  # of each unit
    layout: Layout
    scheme: str | None = None
    repairs: Sequence[str] = ()
    remarks: Sequence[str] = ()  # choices made, such as which column is the label
    line_word: str = "line"
    encoding: str | None = None
    skipped: Sequence[Tally] = ()  # records that are no items, such as those with no text
    gaps: Sequence[Tally] = ()  # why labels are missing
    text_fields: tuple[str, ...] | None = None  # of classified texts; none if ids stand for them
    columns: Mapping[str, Any] = field(default_factory=dict)  # the options that name those read
    tokeniser: Callable[[str], Bounds] | None = None  # if its texts were cut into tokens

    @property
    def labels(self) -> Labels:
        """`split`, with items that know where they were read."""
        rows = np.arange(len(self.split))
        origins = Origins([self], np.zeros_like(rows), rows)
        return self.split.on(replace(self.split.items, origins=origins))

    @property
    def textless(self) -> bool:
        return self.text_fields == ()

    @property
    def summary(self) -> str:
        split = self.split
        how = ", ".join([self.format, *([self.scheme] if self.scheme else []), *self.remarks])
        return f"{shown_path(self.path)}: {describe(split)}; {how}"

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.summary, *self.repairs)

    def sister(self, reading: Reading) -> Reading:
        """How to read another labelling of these items, so that the two can be compared."""
        alike = replace(reading, expected_scheme=self.scheme, expected_labels=self.split.labels)
        alike = replace(alike, expected_column=self.columns.get("label_column"))
        return replace(alike, tokeniser=self.tokeniser, expected_texts=self.text_fields)

    def select(self, rows: Indices) -> Self:
        """Only these items. A copy of the file still holds the others, as they are."""
        layout = cast(ReadLayout, self.layout).select(rows)
        split, lines = self.split.select(rows), self.lines[self.split.units_of(rows)]
        return replace(self, split=split, lines=lines, layout=layout)

    def where(self, row: int, token: int = 0) -> str:
        """The file and line of a sentence (or of one of its tokens) or example."""
        unit = self.split.offsets[row] + token if isinstance(self.split, SpanLabels) else row
        return f"{shown_path(self.path)}, {self.line_word} {self.lines[unit]}"

    def item_id(self, row: int) -> str | None:
        """The user's own id of a sentence or example, if the file has one."""
        return self.layout.ids[row]

    def write(
        self,
        path: PathLike,
        split: Labels | None = None,
        rows: Sequence[int] | Indices | None = None,
    ) -> None:
        """Write the file in its own format: with the labels of `split`, or only some `rows`."""
        changes = {} if split is None else changes_between(self.split, split)
        if self.scheme == "IO" and any(change.touching for change in changes.values()):
            warn(f"{path}: {IO_JOINS}")
        if rows is None:
            content = self.layout.whole(changes, format_suffix(path))
        else:
            content = self.layout.join(self.layout.items(changes, list(rows)), format_suffix(path))
        save(path, content, self.encoding)


def announce(file: SourceFile) -> SourceFile:
    logger.info("Read %s", file.summary)
    for repair in file.repairs:
        warn(repair)
    return file


def so_many(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def describe(split: Labels) -> str:
    counts = np.bincount(split.spans()[:, 2], minlength=len(split.labels))
    if isinstance(split, SpanLabels):
        size = f"{so_many(len(split), 'sentence')}, {so_many(len(split.tokens), 'token')}, "
        size += so_many(counts.sum(), "entity", "entities")
    else:
        size = so_many(len(split), "question" if split.choices else "text")
    each = [f"{label}: {n:,}" for label, n in zip(split.labels, counts, strict=True) if n]
    size += f" ({listing(each)})" * bool(each)
    return size + f", {(~split.known).sum():,} unlabelled" * (not split.known.all())
