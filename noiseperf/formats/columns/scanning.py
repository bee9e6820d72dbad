"""The tokens of a column file, with the cell that labels each."""

import re
import sys
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.errors import InputError
from noiseperf.formats.columns.finding import DOCUMENT_START, ColumnFormat, cells_of
from noiseperf.formats.raw_file import RawFile, lines_of
from noiseperf.formats.source_file import counted
from noiseperf.formats.tags import is_tag

METADATA = re.compile(r"# ?\w[\w. ]{0,99} = [^\t]*$")
REMEMBERED_LINES = 100_000
QUOTED = re.compile(r'"([^"]|"")+"')


@dataclass(frozen=True, eq=False)
class TokenLines:
    raw: RawFile
    form: ColumnFormat
    tokens: list[str]
    cells: list[str]  # of the tag column
    lines: Indices
    offsets: Indices
    repairs: Sequence[str]

    def where(self, unit: int) -> str:
        return self.raw.where(self.lines[unit])


def scan(
    raw: RawFile, form: ColumnFormat, is_other: Callable[[str], object] | None = None
) -> TokenLines:
    """`is_other` tells the lines that are no token, in a format that has its own rule for that."""
    tokens: list[str] = []
    tags: list[str] = []
    lines, offsets, empty = array("q"), array("q", [0]), []
    comments = _Comments(raw.content, form)
    seen: dict[str, tuple[str, str]] = {}  # most lines recur
    for number, line in enumerate(lines_of(raw.content), 1):
        if not (pair := seen.get(line)):
            if line.isspace() or line.startswith(DOCUMENT_START) or line == form.header:
                if len(tokens) > offsets[-1]:
                    offsets.append(len(tokens))
                continue
            if is_other:
                if is_other(line):
                    continue
            elif line[0] == "#" and comments.is_one(line, inside=len(tokens) > offsets[-1]):
                continue
            cells = cells_of(line, form.tabbed)
            if len(cells) != form.width:
                cells = filled_row(line, form, raw.where(number))
            token, tag = cells[form.token], "" if form.lacks_tags else cells[form.tag].strip(" ")
            pair = _token(token) if form.tabbed else sys.intern(token or " "), sys.intern(tag)
            if not token:
                empty.append(number)
            elif line[0] != "#" and len(seen) < REMEMBERED_LINES:
                seen[line] = pair
        tokens.append(pair[0])
        tags.append(pair[1])
        lines.append(number)
    if not tokens:
        raise InputError(f"{raw.path} has no tokens; expected lines like: EU B-ORG")
    if len(tokens) > offsets[-1]:
        offsets.append(len(tokens))
    repair = "an empty token; read as a space"
    repairs = [counted(raw.where(line), repair, len(empty)) for line in empty[:1]]
    return TokenLines(raw, form, tokens, tags, np.array(lines), np.array(offsets), repairs)


def _token(cell: str) -> str:
    """Spreadsheets put quotes around a cell that holds a quote or a comma."""
    if cell[:1] == '"' and QUOTED.fullmatch(cell) and re.search('[",]', cell[1:-1]):
        cell = cell[1:-1].replace('""', '"')
    return sys.intern(cell.strip(" ") or cell or " ")


def filled_row(line: str, form: ColumnFormat, place: str = "") -> list[str]:
    """A row's cells, where it is plain which are empty. Any other ragged row is refused."""
    cells = cells_of(line, form.tabbed)
    lacking = form.width - len(cells)
    if (
        not lacking
        or (form.ragged and lacking < 0)
        or (form.tabbed and lacking > 0 and line.count("\t") >= form.width - 1)
    ):
        return cells + [""] * lacking
    spaced = not form.tabbed and lacking == 1 and form.token == 0 and line[0] == " "
    if spaced and is_tag(cells[form.tag - 1]):
        return ["", *cells]
    filled, separator = sum(map(bool, cells)), "tabs" if form.tabbed else "spaces"
    raise InputError(
        f"{place}: found {filled} of {form.width} columns in {line.strip()[:60]!r}; "
        f"give every token the same columns, parted by {separator}"
    )


class _Comments:
    """Tells a comment from a token that starts with #: a token's line has a tag in its place."""

    def __init__(self, content: bytes, form: ColumnFormat) -> None:
        self.content, self.form = content, form
        self.bare_tags: set[str] | None = None

    def is_one(self, line: str, inside: bool) -> bool:
        """In doubt, a line `inside` a sentence is a token: at worst it is refused, never lost."""
        form, words = self.form, line.split()
        cells = cells_of(line, form.tabbed)
        if METADATA.match(line):
            return True
        if form.lacks_tags:
            return len(cells if form.width > 1 else words) != form.width
        if len(cells) == form.width:
            tag = cells[form.tag].strip(" ")
            plain = (words[0] == "#" or " " in cells[0]) and not inside
            return plain and not is_tag(tag) and tag not in self._tags_elsewhere()
        if is_tag(words[-1]) and (inside or len(words) <= form.width):
            return False
        hashes = not words[0].strip("#")
        return (hashes and len(words) > 1) or (not inside and (hashes or len(words) > 1))

    def _tags_elsewhere(self) -> set[str]:
        if self.bare_tags is None:
            form = self.form
            lines = (line for line in lines_of(self.content) if not line.startswith("#"))
            rows = (cells_of(line, form.tabbed) for line in lines)
            self.bare_tags = {row[form.tag] for row in rows if len(row) == form.width}
        return self.bare_tags
