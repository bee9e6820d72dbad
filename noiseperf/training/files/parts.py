"""Cutting a long file into parts that are each a file of the same format.

Every later part opens with the first items again. So it has the header, and the readers find the
same columns and tag scheme in it.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile

PART_CHARACTERS = 2**18
OPENING_CHARACTERS = 2**13

Lines = list[str]
Cut = Callable[[Iterable[str]], Iterator[Lines]]  # lines, in groups that must stay together


@dataclass(frozen=True)
class Part:
    opening: Lines  # none in the first part
    lines: Lines
    first_line: int  # of `lines`, in the file

    @property
    def content(self) -> bytes:
        return "".join(chain(self.opening, self.lines)).encode()

    def with_lines_of_file(self, message: str) -> str:
        """A reader's message counts lines from the start of the part."""

        def in_file(found: re.Match[str]) -> str:
            own = int(found[0]) - len(self.opening)
            return str(self.first_line + own - 1) if own > 0 else found[0]

        return re.sub(r"(?<=\bline )\d+", in_file, message)

    def without_opening(self, text: str) -> str:
        """Of the labelled part. Empty lines are not counted, as a writer may leave them out."""
        if not self.opening:
            return text
        rest = io.StringIO(text, newline="")
        filled = (line for line in rest if not line.isspace())
        for line in self.opening:
            if not line.isspace():
                next(filled)
        return "".join(dropwhile(str.isspace, rest))


def parts(groups: Iterator[Lines]) -> Iterator[Part]:
    opening: Lines = []
    lines: Lines = []
    size, first_line = 0, 1
    for group in groups:
        if size >= PART_CHARACTERS and not group[0].isspace():
            yield Part(opening if first_line > 1 else [], lines, first_line)
            lines, size, first_line = [], 0, first_line + len(lines)
        if first_line == 1 and size < OPENING_CHARACTERS:
            opening += group
        lines += group
        size += len("".join(group))
    yield Part(opening if first_line > 1 else [], lines, first_line)


def whole(lines: Iterable[str]) -> Iterator[Lines]:
    yield list(lines)


def by_line(lines: Iterable[str]) -> Iterator[Lines]:
    return ([line] for line in lines)


def by_sentence(lines: Iterable[str]) -> Iterator[Lines]:
    group = []
    for line in lines:
        group.append(line)
        if line.isspace():
            yield group
            group = []
    if group:
        yield group


def by_row(separator: str) -> Cut:
    """A quoted cell may hold line breaks."""

    def cut(lines: Iterable[str]) -> Iterator[Lines]:
        group: Lines = []

        def noted(line: str) -> str:
            group.append(line)
            return line

        for _ in csv.reader(map(noted, lines), delimiter=separator, skipinitialspace=True):
            yield group.copy()
            group.clear()

    return cut
