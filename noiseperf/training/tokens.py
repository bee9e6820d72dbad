"""Cutting plain text into tokens as the training text was cut, and tags back into spans."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from noiseperf.formats.offsets import Bounds, token_bounds

SIGNS = "-./,:'’&@"
ALREADY_CUT = re.compile(r"\S (, |\.\s*$)")  # a space before a comma or the last full stop


def joiners_of(tokens: Iterable[str]) -> str:
    """The signs that a corpus leaves inside its tokens, as in U.S. or 3-1."""
    inside = {sign for token in set(tokens) for sign in token[1:-1]}
    inside |= {"’"} if "'" in inside else set()
    return "".join(sign for sign in SIGNS if sign in inside)


def tokens_of(text: str, joiners: str) -> list[str]:
    """Words and single signs, but a joiner between two words makes them one."""
    if joiners and ALREADY_CUT.search(text):
        return text.split()
    tokens = []
    for word in text.split():
        if len(word) == 1 or (word.isascii() and word.isalnum()):
            tokens.append(word)
        else:
            tokens += _joined([word[start:end] for start, end in token_bounds(word)], joiners)
    return tokens


def cut(text: str, joiners: str) -> Bounds:
    """Where the tokens lie."""
    bounds, end = [], 0
    for token in tokens_of(text, joiners):
        start = text.index(token, end)
        bounds.append((start, end := start + len(token)))
    return bounds


def _joined(pieces: list[str], joiners: str) -> list[str]:
    tokens = pieces[:1]
    for before, piece, after in zip(pieces, pieces[1:], [*pieces[2:], ""], strict=False):
        if piece in joiners:
            clitic = piece in "'’" and after.lower() == "s"
            initial = piece == "." and len(before) == 1 and before.isupper()
            joins = before[0].isalnum() and not clitic and (after[:1].isalnum() or initial)
        else:
            clitic = before in "'’" and piece.lower() == "s"
            joins = before in joiners and piece[0].isalnum() and (tokens[-1] != before or clitic)
        if joins:
            tokens[-1] += piece
        else:
            tokens.append(piece)
    return tokens


def spans_of(text: str, bounds: Bounds, tags: Sequence[str]) -> list[dict[str, Any]]:
    """The entities of IOB2 tags, in characters."""
    spans: list[dict[str, Any]] = []
    for (start, end), tag in zip(bounds, tags, strict=True):
        if tag.startswith("B-"):
            spans.append({"start": start, "end": end, "label": tag[2:]})
        elif tag.startswith("I-"):
            spans[-1]["end"] = end
    return [span | {"text": text[span["start"] : span["end"]]} for span in spans]
