"""Changing some values in a JSON text, and leaving every other character as it is."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

GAP = re.compile(r"[\s,:]*")
DECODER = json.JSONDecoder()

Dumps = Callable[..., str]


def edited_json(text: str, old: Any, new: Any) -> str:
    """`text` holds `old`; the result holds `new`. New values are spaced and escaped alike."""
    dumps = partial(
        json.dumps,
        ensure_ascii=text.isascii() and "\\u" in text,
        separators=(", ", ": ") if re.search(r'": |, ["\d]', text) else (",", ":"),
    )
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[:start] + _edited(text[start:end], old, new, dumps) + text[end:]


def _edited(text: str, old: Any, new: Any, dumps: Dumps) -> str:
    if old is new or old == new:
        return text
    if not (old and new and type(old) is type(new) and isinstance(old, list | dict)):
        return _like(text, new, dumps)
    places = _places(text)
    if isinstance(old, list) and len(old) != len(new):
        return _resized(text, places, old, new, dumps)
    if isinstance(old, list):
        at: dict[Any, tuple[int, int]] = dict(enumerate(places))
    elif old.keys() <= new.keys():
        keys = (json.loads(text[start:end]) for start, end in places[::2])
        at = dict(zip(keys, places[1::2], strict=True))
    else:
        return _like(text, new, dumps)
    pieces, done = [], 0
    for key, (start, end) in sorted(at.items(), key=lambda pair: pair[1]):
        pieces += [text[done:start], _edited(text[start:end], old[key], new[key], dumps)]
        done = end
    if isinstance(new, dict):
        gap = _gap(text, places, dumps)
        pieces += [gap + dumps({key: new[key]})[1:-1] for key in new if key not in old]
    return "".join([*pieces, text[done:]])


def _places(text: str) -> list[tuple[int, int]]:
    """Where each item of a list lies, or each key and value of an object."""
    places, end = [], 1
    while (start := GAP.match(text, end).end()) < len(text) - 1:  # type: ignore[union-attr]
        end = DECODER.raw_decode(text, start)[1]
        places.append((start, end))
    return places


def _resized(
    text: str, places: list[tuple[int, int]], old: list[Any], new: list[Any], dumps: Dumps
) -> str:
    written = [text[start:end] for start, end in places]
    items = [written[old.index(x)] if x in old else _like(written[0], x, dumps) for x in new]
    return text[: places[0][0]] + _gap(text, places, dumps).join(items) + text[places[-1][1] :]


def _gap(text: str, places: list[tuple[int, int]], dumps: Dumps) -> str:
    """What parts two items."""
    opening = text[1 : places[0][0]]
    return f",{opening}" if "\n" in opening else dumps([0, 0])[2:-2]


def _like(model: str, value: Any, dumps: Dumps) -> str:
    """A value on one line, or indented if `model` is."""
    margins = re.findall(r"\r?\n[ \t]*", model)
    if not margins:
        return dumps(value)
    colon = dumps({"": 0})[3:-2]
    indent = margins[0][len(margins[-1]) :]
    return dumps(value, indent=indent, separators=(",", colon)).replace("\n", margins[-1])
