"""A column file as a SourceFile, and writing it back with other cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from noiseperf.corpus.items import Indices, ranges
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change, Changes
from noiseperf.formats.columns.finding import CELL, DOCUMENT_START, ColumnFormat
from noiseperf.formats.columns.scanning import TokenLines, filled_row
from noiseperf.formats.raw_file import lines_of, text_like
from noiseperf.formats.source_file import SourceFile, named_label, numbered_label
from noiseperf.formats.tags import Decoded, decode
from noiseperf.options import Reading

SENTENCE_ID = re.compile(r"#\s*(?:sent(?:ence)?[_. ]?)?id(?:\s*[=:]\s*|\s+)(\S+)", re.IGNORECASE)

Rewrite = Callable[[list[list[str]], Change], None]  # sets the cells of a sentence's rows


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
    retag = tags.spelling.retag

    def rewrite(rows: list[list[str]], change: Change) -> None:
        old = [named_label(row[form.tag].strip(" "), names, "") for row in rows]
        for row, before, after in zip(rows, old, retag(old, change), strict=True):
            if before != after:
                row[form.tag] = str(numbered_label(after, names)) if names else after

    remarks = [f"tags in column {form.tag + 1}"] * (form.width > 2) + ["strict"] * reading.strict
    if form.header and name == "columns":
        remarks.append(f"header {' '.join(form.header.split())[:60]!r}")
    return column_file(name, scanned, tags, rewrite, remarks, names)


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
    file = SourceFile(scanned.raw.path, tags.split, name, lines, layout, scheme, repairs, remarks)
    return replace(file, gaps=tags.gaps)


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
        for row, change in changes.items():
            numbers = (self.lines[self.offsets[row] : self.offsets[row + 1]] - 1).tolist()
            old = [filled_row(lines[number], self.form) for number in numbers]
            new = [list(cells) for cells in old]
            self.rewrite(new, change)
            for number, before, after in zip(numbers, old, new, strict=True):
                if before != after:
                    lines[number] = self._with_cells(lines[number], before, after)
        return lines

    def _with_cells(self, line: str, old: list[str], new: list[str]) -> str:
        pattern = (
            r"(?<![^\t])[^\t\r\n]*" if self.form.tabbed else r"\S+" if line.isascii() else CELL
        )
        places = list(re.finditer(pattern, line))[: len(old)]
        # From the end, for an empty token between spaces has no place.
        for place, before, after in zip(places[::-1], old[::-1], new[::-1], strict=False):
            if before != after:
                if re.search(r"[\t\r\n]" if self.form.tabbed else r"[ \t\r\n]", after.strip(" ")):
                    raise InputError(f"cannot write {after!r} in one column; rename the label")
                line = line[: place.start()] + after + line[place.end() :]
        return line
