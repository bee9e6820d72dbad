"""A column file as a SourceFile, and writing it back with other cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from noiseperf.corpus.arrays import Indices, ranges
from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change, Changes
from noiseperf.formats.columns.finding import CELL, DOCUMENT_START, ColumnFormat
from noiseperf.formats.columns.scanning import TokenLines, filled_row
from noiseperf.formats.raw_file import lines_of, text_like
from noiseperf.formats.source_file import SourceFile, named_label, numbered_label
from noiseperf.formats.tags import Decoded, decode
from noiseperf.options import Reading

SENTENCE_ID = re.compile(r"#\s*(?:sent(?:ence)?[_. ]?)?id(?:\s*[=:]\s*|\s+)(\S+)", re.IGNORECASE)
ASCII_CELL, BLANKS = re.compile(r"\S+"), " \t"

Rewrite = Callable[[list[str], Change], list[str]]  # a sentence's lines or tags, after a change


def decoded(scanned: TokenLines, tags: list[str], reading: Reading) -> Decoded:
    return decode(
        scanned.tokens,
        tags,
        scanned.offsets,
        scanned.where,
        strict=reading.strict,
        expected=reading.expected_scheme,
    )


def read_tags(name: str, scanned: TokenLines, reading: Reading) -> SourceFile:
    """A file whose cells are tags, or numbers that stand for tags."""
    form = scanned.form
    cells = scanned.cells
    numbered = all(cell.removeprefix("-").isdecimal() for cell in set(cells))
    names = reading.names if numbered else None
    if names:
        cells = [named_label(cell, names, scanned.where(unit)) for unit, cell in enumerate(cells)]
    tags = decoded(scanned, cells, reading)

    def retag_numbers(numbers: list[str], change: Change) -> list[str]:
        new = tags.spelling.retag([named_label(cell, names, "") for cell in numbers], change)
        return [str(numbered_label(tag, names or [])) if tag else "-1" for tag in new]

    rewrite = retagging(form, retag_numbers if names else tags.spelling.retag)
    remarks = [f"tags in column {form.tag + 1}"] * (form.width > 2 or form.lacks_tags) + [
        "strict"
    ] * reading.strict
    if form.header and name == "columns":
        remarks.append(f"header {' '.join(form.header.split())[:60]!r}")
    return column_file(name, scanned, tags, rewrite, remarks, names)


def retagging(form: ColumnFormat, retag: Rewrite) -> Rewrite:
    """What rewrites a sentence's lines, given what rewrites the cells of their tag column."""

    def rewrite(lines: list[str], change: Change) -> list[str]:
        if form.lacks_tags:
            return with_last_cells(lines, retag([""] * len(lines), change), form)
        if form.tabbed and not form.ragged:
            old = [line.split("\t")[form.tag].strip(" \r\n") for line in lines]
        else:
            old = [filled_row(line, form)[form.tag].strip(" ") for line in lines]
        return [
            line if before == after else with_cell(line, form, form.tag, after)
            for line, before, after in zip(lines, old, retag(old, change), strict=True)
        ]

    return rewrite


def with_cell(line: str, form: ColumnFormat, column: int, text: str) -> str:
    _check_cell(text, form.tabbed)
    if form.tabbed:
        cells = (body := line.rstrip("\r\n")).split("\t")
        cells[column] = text
        return "\t".join(cells) + line[len(body) :]
    places = list((ASCII_CELL if line.isascii() else CELL).finditer(line))
    place = places[column - max(form.width - len(places), 0)]  # an empty token has no place
    return line[: place.start()] + text + line[place.end() :]


def with_last_cells(lines: list[str], texts: list[str], form: ColumnFormat) -> list[str]:
    separator, ending = "\t" if form.tabbed else " ", "\r\n"
    for text in set(texts):
        _check_cell(text, form.tabbed)
    return [
        f"{(body := line.rstrip(ending)).rstrip(BLANKS)}{separator}{text}{line[len(body) :]}"
        for line, text in zip(lines, texts, strict=True)
    ]


@cache
def _check_cell(text: str, tabbed: bool) -> None:
    if re.search(r"[\t\r\n]" if tabbed else r"[ \t\r\n]", text.strip(" ")):
        raise InputError(f"cannot write {text!r} in one column; rename the label")


def column_file(
    name: str,
    scanned: TokenLines,
    tags: Decoded,
    rewrite: Rewrite,
    remarks: Sequence[str] = (),
    style: object = None,
) -> SourceFile:
    """`style` is whatever else must be equal in files whose sentences are to be mixed."""
    # Schemes may differ: conlleval's reading copes with any mixture.
    shape = name, replace(scanned.form, header=""), replace(tags.spelling, scheme=""), style
    content, lines = scanned.raw.content, scanned.lines
    layout = ColumnLayout(content, scanned.form, lines, scanned.offsets, rewrite, shape)
    repairs, scheme = [*scanned.repairs, *tags.repairs], tags.spelling.scheme or None
    path, lines = scanned.raw.path, scanned.raw.in_file(lines)
    file = SourceFile(path, tags.split, name, lines, layout, scheme, repairs, remarks)
    columns = {"text_column": scanned.form.token + 1, "label_column": scanned.form.tag + 1}
    return replace(file, gaps=tags.gaps, columns=columns)


@dataclass(frozen=True, eq=False)
class ColumnLayout:
    content: bytes
    form: ColumnFormat
    lines: Indices
    offsets: Indices
    rewrite: Rewrite
    shape: object

    @cached_property
    def ids(self) -> list[str | None]:
        blocks = self.items({}, range(len(self.offsets) - 1))
        found = ((SENTENCE_ID.match(line) for line in block.split("\n")) for block in blocks)
        return [next((match[1] for match in matches if match), None) for matches in found]

    def column(self, choice: str | int) -> Sequence[str]:
        """Comments such as `# genre = news` serve as columns."""
        comment = re.compile(rf"^# ?{re.escape(str(choice))} ?= ?(.*)", re.MULTILINE)
        found = [comment.search(block) for block in self.items({}, range(len(self.offsets) - 1))]
        if not any(found):
            raise InputError(f"no sentence has a comment `# {choice} = ...`; add one above each")
        return [match[1].strip() if match else "" for match in found]

    def select(self, rows: Indices) -> Self:
        lengths = np.diff(self.offsets)[rows]
        lines = self.lines[ranges(self.offsets[rows], lengths)]
        return replace(self, lines=lines, offsets=np.append(0, np.cumsum(lengths)))

    def whole(self, changes: Changes, suffix: str) -> bytes:
        return text_like(self.content, "".join(self._changed(changes)))

    def items(self, changes: Changes, rows: Sequence[int]) -> list[str]:
        """Each sentence's lines, with the comments just above them."""
        lines, blocks = self._changed(changes), []
        for row in rows:
            start, end = self.lines[self.offsets[row]] - 1, self.lines[self.offsets[row + 1] - 1]
            while start and self._belongs(lines[start - 1]):
                start -= 1
            blocks.append("".join(line.rstrip("\r\n") + "\n" for line in lines[start:end]))
        return blocks

    def join(self, items: list[str], suffix: str) -> bytes:
        return (self.form.header + "".join(f"{block}\n" for block in items)).encode()

    def _belongs(self, line: str) -> bool:
        """Whether a line above a sentence's first token is part of it."""
        return not (line.isspace() or line.startswith(DOCUMENT_START) or line == self.form.header)

    def _changed(self, changes: Changes) -> list[str]:
        lines = list(lines_of(self.content))
        numbers, offsets = (self.lines - 1).tolist(), self.offsets.tolist()
        for row, change in changes.items():
            places = numbers[offsets[row] : offsets[row + 1]]
            block = slice(places[0], places[-1] + 1)
            if block.stop - block.start == len(places):
                lines[block] = self.rewrite(lines[block], change)
                continue
            for at, line in zip(
                places, self.rewrite([lines[x] for x in places], change), strict=True
            ):
                lines[at] = line
        if self.form.lacks_tags and changes:
            starts = DOCUMENT_START.encode() in self.content and enumerate(lines)
            for at in (at for at, line in starts or () if line.startswith(DOCUMENT_START)):
                (lines[at],) = with_last_cells([lines[at]], [OUTSIDE], self.form)
            if self.form.header:
                at = lines.index(self.form.header)
                (lines[at],) = with_last_cells([lines[at]], ["tag"], self.form)
        return lines
