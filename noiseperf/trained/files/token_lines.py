"""One token a line, with no tags yet. They get a last column of O, which the readers then take."""

import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from noiseperf.corpus.columns.finding import (
    CHUNK_TAG,
    DOCUMENT_START,
    SENTENCE_NAME,
    cells_of,
    tag_columns,
)
from noiseperf.corpus.corpus_file import TOKEN_NAMES
from noiseperf.io.tables import column_key
from noiseperf.trained.files.stand_ins import NO_LABEL, StandIns

SUFFIXES = (".conll", ".iob", ".iob2", ".bio")
LONGEST_MEAN_TOKEN = 12  # longer lines with no space are sentences of an unspaced script
COMMENT = re.compile(r"# ?\w[\w. ]* = ")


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
        width, separator = len(self.rows[0]), "\t" if self.tabbed else " "
        marked = width > 1 and all(row[-1].casefold() in NO_LABEL for row in self.rows)
        kept = width - marked
        stand_ins.label = str(kept + 1)

        def filled(line: str) -> str:
            body, cells = line.rstrip("\r\n"), cells_of(line, self.tabbed)
            if len(cells) != width or line.isspace() or (line[0] == "#" and self._is_comment(line)):
                return line
            tag = "tag" if line == self.header else "O"
            return separator.join([*cells[:kept], tag]) + line[len(body) :]

        return "".join(map(filled, io.StringIO(content.decode(), newline=""))).encode()

    def _is_comment(self, line: str) -> bool:
        return bool(COMMENT.match(line)) or (len(self.rows[0]) == 1 and " " in line.strip())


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
