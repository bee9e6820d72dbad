"""From spans of characters to spans of tokens."""

import re
import sys
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from noiseperf.errors import InputError

# Scripts that put no spaces between words: Thai, Lao, kana and Han. Each character is a token.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

Bounds = list[tuple[int, int]]
Note = Callable[[str], None]


@dataclass(frozen=True)
class Span:
    start: int
    end: int  # exclusive
    label: str
    quoted: str | None = None  # the text that the export says it covers


@cache
def token_pattern() -> re.Pattern[str]:
    """Words and single signs. Python's \\w leaves out combining marks, as of Hindi's vowels."""
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"[^\W{UNSPACED}](?:[^\W{UNSPACED}]|[{marks}])*|\S[{marks}]*")


def token_bounds(text: str) -> Bounds:
    """Tokens depend on the text alone, so that two labellings of it can be compared."""
    return [match.span() for match in token_pattern().finditer(text)]


def tokens_at(text: str, bounds: Bounds) -> list[str]:
    return [sys.intern(text[start:end]) for start, end in bounds]


@dataclass(frozen=True)
class Counting:
    """How a tool counted a text's characters."""

    how: str = ""
    encoding: str | None = None  # whose units were counted; else code points
    line_break: int | None = None  # what each counted for; else what the text has

    def offsets(self, text: str) -> Sequence[int]:
        """The offset of each character, and of the end."""
        if self == PLAIN:
            return range(len(text) + 1)
        unit = len("a".encode(self.encoding or "utf-32-le"))
        widths = [len(c.encode(self.encoding or "utf-32-le", "replace")) // unit for c in text]
        if self.line_break:
            for match in re.finditer(r"\r?\n", text):
                widths[match.start() : match.end()] = [0] * (len(match[0]) - 1) + [self.line_break]
        return [0, *accumulate(widths)]

    def converted(self, spans: list[Span], text: str) -> list[Span]:
        """The same spans in code points."""
        if self == PLAIN:
            return spans
        offsets = self.offsets(text)
        return [
            replace(s, start=bisect_left(offsets, s.start), end=bisect_left(offsets, s.end))
            if s.start >= 0
            else s
            for s in spans
        ]


PLAIN = Counting()
# Browsers count an emoji as two, and a line break as one whatever the text has.
BROWSERS = (
    Counting("in UTF-16 units", "utf-16-le"),
    Counting("with each CRLF as one character", None, 1),
    Counting("in UTF-16 units, with each CRLF as one", "utf-16-le", 1),
)
RARE = (Counting("in UTF-8 bytes", "utf-8"), Counting("with each line break as CRLF", None, 2))


def usual_counting(examples: Sequence[tuple[list[Span], str, Bounds]]) -> Counting:
    """The counting under which a file's spans fit. One that only half fits is chance."""
    edges = 2 * sum(len(spans) for spans, _, _ in examples)
    fits = {}
    for counting in (PLAIN, *BROWSERS, *RARE):
        each = [_fit(counting.converted(spans, text), text, at) for spans, text, at in examples]
        fits[counting] = [sum(fit[i] for fit in each) for i in range(3)]
        if fits[PLAIN][2] == edges and fits[PLAIN][0] == edges // 2:
            break
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][2] >= 0.9 * edges else PLAIN


def counting_of(spans: list[Span], text: str, bounds: Bounds, usual: Counting) -> Counting:
    """The file's usual counting, unless this text's spans fit a browser's better."""
    doubtful = "\r" in text or (not text.isascii() and max(text) > "\uffff")
    if not spans or (usual == PLAIN and not doubtful):
        return usual
    rivals = (usual, PLAIN, *BROWSERS * doubtful)
    return max(rivals, key=lambda counting: _fit(counting.converted(spans, text), text, bounds))


def check_spans(spans: list[Span], text: str, place: str) -> None:
    for span in spans:
        if not 0 <= span.start < span.end <= len(text):
            raise InputError(
                f"{place}: the span {span.start}-{span.end} is not within the text's "
                f"{len(text)} characters; correct or remove it"
            )
        if not _quotes(span, text):
            covered = text[span.start : span.end]
            raise InputError(
                f"{place}: characters {span.start}-{span.end} are {covered[:40]!r}, "
                f"but the span says {str(span.quoted)[:40]!r}; export the file again"
            )


def _quotes(span: Span, text: str) -> bool:
    """Label Studio quotes a line break as a backslash and an n."""
    covered = text[span.start : span.end]
    if span.quoted in (None, covered):
        return True
    these, those = (re.sub(r"\\[nr]", " ", each).split() for each in (str(span.quoted), covered))
    return these == those


def _fit(spans: list[Span], text: str, bounds: Bounds) -> tuple[int, int, int]:
    starts, ends = {start for start, _ in bounds}, {end for _, end in bounds}
    return (
        sum(_quotes(span, text) for span in spans),
        sum(span.end <= len(text) for span in spans),
        sum((span.start in starts) + (span.end in ends) for span in spans),
    )


def on_tokens(spans: list[Span], bounds: Bounds, note: Note) -> list[Span | None]:
    """Each span as the tokens that it touches."""
    starts, ends = [start for start, _ in bounds], [end for _, end in bounds]
    found: list[Span | None] = []
    for span in spans:
        first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
        if first >= stop:
            note("a span holds only spaces; dropped")
        elif starts[first] < span.start or ends[stop - 1] > span.end:
            note("a span cuts a token; widened to the whole token")
        elif (starts[first], ends[stop - 1]) != (span.start, span.end):
            note("a span starts or ends in a space; trimmed")
        found.append(Span(first, stop, span.label) if first < stop else None)
    return found


def disjoint(spans: list[Span], length: int, note: Note) -> list[Span]:
    """Of token spans that overlap, the longest is kept."""
    taken = bytearray(length)
    kept: set[Span] = set()
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if span in kept:
            note("a duplicate span; dropped")
        elif taken.find(1, span.start, span.end) >= 0:
            note("overlapping spans; the shorter or later one dropped")
        else:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.add(span)
    return sorted(kept, key=lambda span: span.start)
