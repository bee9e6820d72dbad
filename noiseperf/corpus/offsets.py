"""From spans of characters to spans of tokens."""

import re
import sys
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from noiseperf.errors import InputError

# Scripts that put no spaces between words: Thai, Lao, kana and Han. Each character is a token.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

Bounds = list[tuple[int, int]]


@dataclass(frozen=True)
class Span:
    start: int
    end: int  # exclusive
    label: str
    quoted: str | None = None  # the text that the export says it covers


@cache
def _token_pattern() -> re.Pattern[str]:
    """Words and single signs. Python's \\w leaves out combining marks, as of Hindi's vowels."""
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"[^\W{UNSPACED}](?:[^\W{UNSPACED}]|[{marks}])*|\S[{marks}]*")


def token_bounds(text: str) -> Bounds:
    """Tokens depend on the text alone, so that two labellings of it can be compared."""
    return [match.span() for match in _token_pattern().finditer(text)]


def tokens_at(text: str, bounds: Bounds) -> list[str]:
    return [sys.intern(text[start:end]) for start, end in bounds]


def checked(
    spans: list[Span], text: str, bounds: Bounds, note: Callable[[str], None], place: str
) -> list[Span]:
    """Spans in code points, checked against the text. Browsers count an emoji as two."""
    if spans and max(text) > "\uffff":
        units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
        shifted = [
            replace(span, start=bisect_left(units, span.start), end=bisect_left(units, span.end))
            for span in spans
        ]
        if _fit(shifted, text, bounds) > _fit(spans, text, bounds):
            for old, new in zip(spans, shifted, strict=True):
                if old != new:
                    note("offsets counted in UTF-16 units; converted")
            spans = shifted
    for span in spans:
        covered = text[span.start : span.end]
        if not 0 <= span.start < span.end <= len(text):
            raise InputError(
                f"{place}: the span {span.start}-{span.end} is not within the text's "
                f"{len(text)} characters; correct or remove it"
            )
        if span.quoted is not None and span.quoted.split() != covered.split():
            raise InputError(
                f"{place}: characters {span.start}-{span.end} are {covered[:40]!r}, "
                f"but the span says {span.quoted[:40]!r}; export the file again"
            )
    return spans


def _fit(spans: list[Span], text: str, bounds: Bounds) -> tuple[int, int, int]:
    starts, ends = {start for start, _ in bounds}, {end for _, end in bounds}
    return (
        sum(span.quoted == text[span.start : span.end] for span in spans),
        sum(span.end <= len(text) for span in spans),
        sum((span.start in starts) + (span.end in ends) for span in spans),
    )


def on_tokens(spans: list[Span], bounds: Bounds, note: Callable[[str], None]) -> list[Span]:
    """Each span as the tokens that it touches."""
    starts, ends = [start for start, _ in bounds], [end for _, end in bounds]
    found = []
    for span in spans:
        first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
        if first >= stop:
            note("a span holds only spaces; dropped")
            continue
        if starts[first] < span.start or ends[stop - 1] > span.end:
            note("a span cuts a token; widened to the whole token")
        elif (starts[first], ends[stop - 1]) != (span.start, span.end):
            note("a span starts or ends in a space; trimmed")
        found.append(Span(first, stop, span.label))
    return found


def disjoint(spans: list[Span], length: int, note: Callable[[str], None]) -> list[Span]:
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
