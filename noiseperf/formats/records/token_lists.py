"""Records that hold a list of tokens and a list of tags, as on the Hugging Face hub."""

import ast
import json
import re
import sys
import warnings
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from noiseperf.errors import InputError
from noiseperf.formats.changes import Change
from noiseperf.formats.records.paths import patch_at, value_at
from noiseperf.formats.records.records import Ledger, Record, Records, cell_text, label_like
from noiseperf.formats.records.verdicts import Verdicts
from noiseperf.formats.source_file import (
    TAG_NAMES,
    TOKEN_NAMES,
    SourceFile,
    listing,
    named_label,
    numbered_label,
)
from noiseperf.formats.tags import NO_TAG, decode, is_tag
from noiseperf.options import Reading

SENTENCE_NAMES = (*TOKEN_NAMES, "text", "sentence")
JOINED_TAG = re.compile(r"[^\s,;|]+")
LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+""")


def as_list(value: Any) -> list[Any] | None:
    """A flat list, or one saved in a cell by JSON, Python or numpy (which leaves out commas)."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        if LIST_ITEM.sub("", value[1:-1]).strip(", \r\n"):
            return None
        try:
            return json.loads(value)
        except ValueError:
            return _literals(LIST_ITEM.findall(value))
    flat = isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)
    return value if flat else None


def _literals(items: list[str]) -> list[Any] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            return [ast.literal_eval(item) if "\\" in item else _bare(item) for item in items]
    except (SyntaxError, ValueError):
        return None


def _bare(item: str) -> str:
    return item[1:-1] if item[0] in "'\"" else item


def find_token_fields(records: Records, reading: Reading) -> tuple[str, str] | None:
    """The fields of tokens and of tags, if these records have such."""
    lists = [
        name
        for name in records.keys
        if 2 * sum(map(bool, map(as_list, records.values(name)))) > len(records.values(name))
    ]
    tokens = records.named(SENTENCE_NAMES) or records.found(TOKEN_NAMES)
    tokens = records.chosen(reading.text_column) or tokens
    tokens = [name for name in tokens if name in lists]
    others = [name for name in lists if name not in tokens[:1]]
    tagged = [name for name in others if _holds_tags(records, name)]
    named = [name for name in records.found(TAG_NAMES) if name in others]
    tags = records.chosen(reading.label_column) or named[:1] or tagged or (others if tokens else [])
    tokens = tokens or [name for name in lists if name not in tags and tagged]
    if not tokens or not set(tags) & set(lists):
        return _spaced_fields(records, reading, tagged)
    if len(tags) != 1:
        raise InputError(
            f"{records.path}: cannot tell which of {listing(tags)} holds the "
            "tags; name it with --label-column"
        )
    return tokens[0], tags[0]


def _spaced_fields(records: Records, reading: Reading, tagged: list[str]) -> tuple[str, str] | None:
    """Tokens parted by spaces in one string, beside tags in a list or joined by spaces or signs."""

    def spaced_tags(name: str) -> bool:
        rows = [JOINED_TAG.findall(str(value)) for value in records.values(name)]
        return any(len(row) > 1 for row in rows) and all(all(map(is_tag, row)) for row in rows)

    tags = tagged or list(filter(spaced_tags, records.keys))
    tags = [name for name in tags if name in (records.chosen(reading.label_column) or tags)]
    texts = records.chosen(reading.text_column) or records.found(SENTENCE_NAMES)
    return (texts[0], tags[0]) if texts and len(tags) == 1 else None


def _holds_tags(records: Records, name: str) -> bool:
    items = [str(item) for value in records.values(name) for item in as_list(value) or []]
    return 2 * sum(map(is_tag, items)) > len(items)


def _items(value: Any, name: str, place: str, cut: Callable[[str], list[str]]) -> list[Any]:
    items = [] if isinstance(value, float) and value != value else as_list(value)
    if items is None and isinstance(value, str) and not value.startswith(("['", '["')):
        items = cut(value)
    if items is None and value is not None:
        raise InputError(
            f"{place}: {name} is {str(value)[:40]!r}; expected a whole list like ['O', 'B-PER']"
        )
    return items or []


def _sentence(
    record: Record, fields: tuple[str, str], names: list[str] | None, place: str
) -> tuple[list[Any], list[str]]:
    text, tags = (value_at(record, name) for name in fields)
    words = _items(text, fields[0], place, str.split)
    values = _items(tags, fields[1], place, JOINED_TAG.findall)
    if len(words) != len(values) and isinstance(text, str) and isinstance(tags, str):
        alike = text.split(JOINED_TAG.sub("", tags)[:1] or None)  # joined by the tags' own sign
        words = list(map(str.strip, alike)) if len(alike) == len(values) else words
    if values and len(words) != len(values):
        raise InputError(
            f"{place}: {len(words)} tokens but {len(values)} tags; give each token one tag"
        )
    tags = list(map(cell_text, values))
    return words, [named_label(tag, names, place) for tag in tags] if names else tags


def with_items(cell: str, new: dict[int, str]) -> str:
    """A list saved in a cell, with some items replaced and its quotes and spaces kept."""
    listed, places = as_list(cell) is not None, count()

    def replaced(item: re.Match[str]) -> str:
        if (tag := new.get(next(places))) is None:
            return item[0]
        if not listed or (item[0][0] not in "'\"" and tag.isdecimal()):
            return tag
        return repr(tag) if item[0][0] == "'" else json.dumps(tag, ensure_ascii=False)

    return re.sub(LIST_ITEM if listed else JOINED_TAG, replaced, cell)


def read_token_lists(records: Records, fields: tuple[str, str], reading: Reading) -> SourceFile:
    tag_field = fields[1]
    names, ledger = reading.names or records.class_names.get(tag_field), Ledger(records)
    verdicts = Verdicts(records, reading.reviewed)
    tokens: list[str] = []
    tags: list[str] = []
    offsets = [0]
    for index, record in enumerate(records.iterate()):
        place = records.where(index)
        try:
            words, found = _sentence(record, fields, names, place)
        except InputError as error:
            ledger.fault(error, index)
            continue
        if why := verdicts.against(record, index) if words else "no tokens":
            ledger.skip(why, index)
            continue
        if not found or ({*found} <= {"O", "0"} and verdicts.unreached(record)):
            found = [NO_TAG] * len(words)
        ledger.kept.append(index)
        words = [word if isinstance(word, str) else cell_text(word) for word in words]
        if not all(words):
            ledger.note("an empty token; read as a space", index, words.index(""))
        tokens += [sys.intern(word or " ") for word in words]
        tags += map(sys.intern, found)
        offsets.append(len(tokens))
    ledger.check_not_empty()

    def where(unit: int) -> str:
        row = bisect_right(offsets, unit) - 1
        return records.where(ledger.kept[row], unit - offsets[row])

    split, spelling, repairs, gaps = decode(
        tokens,
        tags,
        np.array(offsets),
        where,
        strict=reading.strict,
        expected=reading.expected_scheme,
    )
    # A sentence with no tags gets them as the first one that has some holds its own.
    usual = next((cell for cell in records.values(tag_field) if cell != "[]"), None)
    examples = as_list(usual) or JOINED_TAG.findall(str(usual or 0))
    numbered = names if any(cell_text(x).lstrip("-").isdecimal() for x in examples) else None

    def relabel(record: Record, change: Change) -> Record:
        cell = value_at(record, tag_field)
        values = _items(cell, tag_field, "", JOINED_TAG.findall)
        if not values:
            length = len(_sentence(record, fields, names, "")[0])
            cell = _blank_like(usual, length, records.tabular, bool(numbered))
            values = _items(cell, tag_field, "", JOINED_TAG.findall)
        old = [named_label(cell_text(value), names, "") for value in values]
        new = {
            at: str(numbered_label(after, numbered)) if numbered else after
            for at, (before, after) in enumerate(zip(old, spelling.retag(old, change), strict=True))
            if before != after
        }
        if isinstance(cell, str):
            return patch_at(record, tag_field, with_items(cell, new))
        values = [-1 if numbered and value is None else value for value in values]
        values = [label_like(x, new[at]) if at in new else x for at, x in enumerate(values)]
        return patch_at(record, tag_field, values)

    remarks = [f"tags in {tag_field}"] * (not records.token_lines) + ["strict"] * reading.strict
    return replace(
        ledger.corpus_file(split, relabel, fields, remarks, spelling.scheme, repairs), gaps=gaps
    )


def _blank_like(usual: Any, length: int, in_cell: bool, numbered: bool) -> Any:
    """Marks for no tag, held as the `usual` value holds its tags."""
    marks = [-1 if numbered else NO_TAG] * length
    if isinstance(usual, str) and as_list(usual) is None:
        return (JOINED_TAG.sub("", usual)[:1] or " ").join(map(str, marks))
    if isinstance(usual, str) or in_cell:
        return json.dumps(marks) if str(usual).startswith('["') else str(marks)
    return marks
