"""Column files: one token a line, and an empty line after each sentence."""

import io
import re
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from noiseperf.corpus.corpus_file import CorpusFile, Reading, named_label, numbered_label
from noiseperf.corpus.formats.column_format import (
    CELL,
    DOCUMENT_START,
    ColumnFormat,
    cells_of,
    find_format,
)
from noiseperf.corpus.splits import Indices, TaggedSplit
from noiseperf.corpus.tags import MAX_SENTENCE_TOKENS, Spelling, decode, is_tag
from noiseperf.errors import InputError

SAMPLED_LINES = 5000
METADATA = re.compile(r"# ?\w[\w. ]{0,99} = [^\t]*$")
QUOTED = re.compile(r'"([^"]|"")+"')


def lines_of(content: bytes, encoding: str = "utf-8-sig") -> Iterator[str]:
    """Lines with their endings, one at a time: a list of them would outweigh the corpus."""
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def first_lines(content: bytes) -> list[str]:
    return list(islice(lines_of(content), SAMPLED_LINES))


def read_columns(content: bytes, path: Path, reading: Reading) -> CorpusFile:
    form = find_format(first_lines(content), reading, path)
    tokens, tags, lines, offsets = _scan(content, form, path)

    def where(unit: int) -> str:
        return f"{path}, line {lines[unit]}"

    names = reading.names if all(tag.isdecimal() for tag in set(tags)) else None
    if names:
        tags = [named_label(tag, names, where(unit)) for unit, tag in enumerate(tags)]
    split, spelling, repairs = decode(
        tokens, tags, offsets, where, strict=reading.strict, expected=reading.expected_scheme
    )
    layout = ColumnLayout(content, form, spelling, names, lines)
    remarks = [f"tags in column {form.tag + 1}"] * (form.width > 2) + ["strict"] * reading.strict
    return CorpusFile(path, split, "columns", lines, layout, spelling.scheme, repairs, remarks)


def _scan(
    content: bytes, form: ColumnFormat, path: Path
) -> tuple[list[str], list[str], Indices, Indices]:
    """Tokens, tags, the line of each, and the sentence offsets."""
    tokens: list[str] = []
    tags: list[str] = []
    lines, offsets = array("q"), array("q", [0])
    comments = _Comments(content, form)
    for number, line in enumerate(lines_of(content), 1):
        if line.isspace() or line.startswith(DOCUMENT_START) or line == form.header:
            if len(tokens) > offsets[-1]:
                offsets.append(len(tokens))
            continue
        if line[0] == "#" and comments.is_one(line, inside=len(tokens) > offsets[-1]):
            continue
        cells = cells_of(line, form.tabbed)
        if len(cells) != form.width or not cells[form.token]:
            _check_row(line, cells, form, f"{path}, line {number}")
        tokens.append(_token(cells[form.token]) if form.tabbed else sys.intern(cells[form.token]))
        tags.append(sys.intern(cells[form.tag].strip(" ")))
        lines.append(number)
        if len(tokens) - offsets[-1] > MAX_SENTENCE_TOKENS:
            break  # decoding refuses it
    if not tokens:
        raise InputError(f"{path} has no tokens; expected lines like: EU B-ORG")
    if len(tokens) > offsets[-1]:
        offsets.append(len(tokens))
    return tokens, tags, np.array(lines), np.array(offsets)


def _token(cell: str) -> str:
    """Spreadsheets put quotes around a cell that holds a quote or a comma."""
    if cell[0] == '"' and QUOTED.fullmatch(cell) and re.search('[",]', cell[1:-1]):
        cell = cell[1:-1].replace('""', '"')
    return sys.intern(cell.strip(" ") or cell)


def _check_row(line: str, cells: list[str], form: ColumnFormat, place: str) -> None:
    """Refuse a ragged row. One whose tabs are all there may leave its last cells empty."""
    only_trailing = form.tabbed and line.count("\t") == form.width - 1
    if only_trailing and len(cells) > max(form.token, form.tag) and cells[form.token]:
        return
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
        if len(cells) == form.width:
            tag = cells[form.tag].strip(" ")
            plain = words[0] == "#" and not form.tabbed and not inside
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


@dataclass(frozen=True, eq=False)
class ColumnLayout:
    content: bytes
    form: ColumnFormat
    spelling: Spelling
    names: list[str] | None
    lines: Indices

    @property
    def shape(self) -> object:
        # Schemes may differ: conlleval's reading copes with any mixture.
        return replace(self.form, header=""), replace(self.spelling, scheme=""), self.names

    def whole(self, split: TaggedSplit, changed: Indices, suffix: str) -> bytes:
        return "".join(self._retagged(split, changed, "utf-8")).encode()  # utf-8 keeps a BOM

    def items(self, split: TaggedSplit, changed: Indices, rows: Sequence[int]) -> list[str]:
        """Each sentence's lines, with the comments just above them."""
        lines, blocks = self._retagged(split, changed, "utf-8-sig"), []
        for row in rows:
            start, end = self.lines[split.offsets[row]] - 1, self.lines[split.offsets[row + 1] - 1]
            while start and lines[start - 1].startswith("#"):
                start -= 1
            blocks.append("".join(line.rstrip("\r\n") + "\n" for line in lines[start:end]))
        return blocks

    def join(self, items: list[str], suffix: str) -> bytes:
        return (self.form.header + "".join(f"{block}\n" for block in items)).encode()

    def _retagged(self, split: TaggedSplit, changed: Indices, encoding: str) -> list[str]:
        lines = list(lines_of(self.content, encoding))
        numbers = self.lines[split.units_of(changed)]
        tags = self.spelling.encode(split.select(changed)) if len(changed) else []
        for number, tag in zip(numbers, tags, strict=True):
            cell = str(numbered_label(tag, self.names)) if self.names else tag
            lines[number - 1] = self._with_tag(lines[number - 1], cell)
        return lines

    def _with_tag(self, line: str, tag: str) -> str:
        pattern = r"(?<![^\t])[^\t\r\n]*" if self.form.tabbed else CELL
        cell = list(re.finditer(pattern, line))[self.form.tag]
        return line[: cell.start()] + tag + line[cell.end() :]
