"""One token a line, with no tags yet. They go in a new last column, or in place of marks."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.columns.finding import (
    CHUNK_TAG,
    DOCUMENT_START,
    SENTENCE_NAME,
    ColumnFormat,
    cells_of,
    tag_columns,
    token_column,
)
from noiseperf.formats.columns.scanning import METADATA, scan
from noiseperf.formats.raw_file import RawFile, lines_of
from noiseperf.formats.source_file import TOKEN_NAMES, column_index
from noiseperf.formats.tables import column_key
from noiseperf.formats.tags import check_lengths, encode
from noiseperf.training.files.stand_ins import NO_LABEL, StandIns

SUFFIXES = (".conll", ".iob", ".iob2", ".bio")
LONGEST_MEAN_TOKEN = 12  # longer lines with no space are sentences of an unspaced script


@dataclass(frozen=True)
class TokenLines:
    tabbed: bool
    rows: list[list[str]]  # the first of them
    header: str | None

    @property
    def has_tags(self) -> bool:
        """Parts of speech and chunks are no entity tags, and are never written over."""
        columns = [[row[index] for row in self.rows] for index in tag_columns(self.rows)]
        return len(self.rows[0]) > 1 and any(not any(map(CHUNK_TAG.fullmatch, c)) for c in columns)

    def fill(self, content: bytes, stand_ins: StandIns) -> bytes:
        """The model's own tags go in at once, as there are none to take after."""
        width, separator = len(self.rows[0]), "\t" if self.tabbed else " "
        marked = width > 1 and all(row[-1].casefold() in NO_LABEL for row in self.rows)
        lines = list(lines_of(content))
        breaks = [
            at
            for at, line in enumerate(lines)
            if line.isspace() or line.startswith(DOCUMENT_START) or line == self.header
        ]
        if width == 1:
            tokens, places, offsets = self._bare_tokens(lines, breaks)
        else:
            token = self._token_column(stand_ins, width - marked)
            form = ColumnFormat(self.tabbed, width, token, width - 1, self.header or "")
            found = scan(RawFile(stand_ins.path, content), form, self._is_comment)
            tokens, places, offsets = found.tokens, (found.lines - 1).tolist(), found.offsets
        if not tokens:
            raise InputError(f"{stand_ins.path} holds no text to label; check the file")
        check_lengths(offsets, lambda unit: f"{stand_ins.path}, line {places[unit] + 1}")
        heads = [at for at in breaks if not lines[at].isspace()]
        tags = encode(stand_ins.model.tag(tokens, offsets))
        tags += ["tag" if lines[at] == self.header else OUTSIDE for at in heads]
        for at, tag in zip(places + heads, tags, strict=True):
            body = (line := lines[at]).rstrip("\r\n")
            kept = body.rsplit(None, 1)[0] if marked else body.rstrip(" \t")
            lines[at] = f"{kept}{separator}{tag}{line[len(body) :]}"
        how = f"one token a line, tags in column {width - marked + 1}"
        stand_ins.settle(how, len(offsets) - 1)
        return "".join(lines).encode()

    def _bare_tokens(
        self, lines: list[str], breaks: list[int]
    ) -> tuple[list[str], list[int], Indices]:
        """With no columns to part, a line is its token. Also their lines, and the offsets."""
        comments = [
            at for at, line in enumerate(lines) if line[0] == "#" and self._is_comment(line)
        ]
        places = np.delete(np.arange(len(lines)), np.array(breaks + comments, np.int64)).tolist()
        offsets = np.unique(np.searchsorted(places, [0, *breaks, len(lines)]))
        return [lines[at].strip() for at in places], places, offsets

    def _token_column(self, stand_ins: StandIns, tag: int) -> int:
        numbers = [str(number + 1) for number in range(len(self.rows[0]))]
        names = cells_of(self.header, self.tabbed) if self.header else numbers
        if (choice := stand_ins.reading.text_column) is not None:
            return column_index(choice, names, stand_ins.path)
        named = [index for index, name in enumerate(names) if column_key(name) in TOKEN_NAMES]
        return named[0] if named else token_column(self.rows, tag)

    def _is_comment(self, line: str) -> bool:
        if line[0] != "#":
            return False
        width = len(self.rows[0])
        return bool(METADATA.match(line)) or len(cells_of(line, self.tabbed and width > 1)) != width


def token_lines(head: list[str], suffix: str) -> TokenLines | None:
    body = [line for line in head if line.strip() and not line.startswith(DOCUMENT_START)]
    body = [line for line in body if line[0] != "#"] or body
    tabbed = 2 * sum("\t" in line.rstrip() for line in body) > len(body)
    rows = [cells_of(line, tabbed) for line in body]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    rows = [row for row in rows if len(row) == width]
    if len(rows) <= 0.8 * len(body) or suffix == ".csv":
        return None
    keys = list(map(column_key, rows[0]))
    headed = len(rows) > 1 and bool({*TOKEN_NAMES}.intersection(keys))
    if headed and any(map(SENTENCE_NAME.fullmatch, keys)):
        return None  # a table, where ids part the sentences
    found = TokenLines(tabbed or width == 1, rows[headed:], body[0] if headed else None)
    return found if suffix in SUFFIXES or _are_tokens(found, head) else None


def _are_tokens(found: TokenLines, head: list[str]) -> bool:
    """Lines of plain text, too, may happen to have one number of words."""
    rows = found.rows
    if len(rows[0]) == 1:
        return fmean(len(row[0]) for row in rows) < LONGEST_MEAN_TOKEN
    if found.tabbed:
        spaced = (2 * sum(" " in c for c in cells) > len(rows) for cells in zip(*rows, strict=True))
        return not any(spaced)
    breaks = sum(a.isspace() and not b.isspace() for a, b in pairwise(head))
    return found.has_tags or 0 < 3 * breaks < len(rows)
