"""Which field of some records is the text, and which the label."""

import re
from statistics import fmean
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.records.records import (
    Records,
)
from noiseperf.formats.source_file import LABEL_NAMES, listing
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading

PROSE_WORDS = 4
PAIRS = (
    *(("premise", "hypothesis"), ("claim", "evidence"), ("question", "sentence")),
    *(("question", "passage"), ("query", "passage"), ("query", "document")),
    *(("text", "text_pair"), ("#1_string", "#2_string")),
)
FIRST_OF_TWO = re.compile(r"((?:sentence|sent|text|question|s|q)_?)([1a])")


def find_pair(records: Records, reading: Reading) -> list[str]:
    """The two fields of a pair of texts: named as A,B by the user, or by a usual pair of names."""
    if reading.text_column is not None:
        choice = str(reading.text_column)
        several = "," in choice and choice not in records.fields
        return [records.chosen(name.strip())[0] for name in choice.split(",")] if several else []
    if not reading.pairs:
        return []
    firsts = filter(None, (FIRST_OF_TWO.fullmatch(column_key(name)) for name in records.fields))
    numbered = [(match[0], match[1] + {"1": "2", "a": "b"}[match[2]]) for match in firsts]
    found = (records.named(pair) for pair in (*PAIRS, *numbered))
    return next((p for p in found if len(p) == 2 and all(mean_words(records, n) for n in p)), [])


def unread_texts(records: Records, reading: Reading, taken: list[str]) -> list[str]:
    """Without its hypothesis or its passage, an example is another task."""
    unread = [
        name
        for name in records.fields
        if name not in taken and _is_prose(records, name)
        if not is_categorical(records.values(name))
    ]
    if not unread or reading.text_column is not None or reading.textless:
        return []
    return [
        f"{records.path}: the text in {listing(unread)} is not read, only that in {taken[0]}; "
        f"confirm with --text-column {taken[0]}, or read a pair with {taken[0]},{unread[0]}"
    ]


def _is_prose(records: Records, name: str) -> bool:
    """Long, or short but with small words in it, as names and dates are not."""
    values = [value for value in records.values(name) if isinstance(value, str)]
    phrases = sum(any(word.islower() for word in value.split()[1:]) for value in values)
    short = 2 * phrases >= len(records.sample) or column_key(name) == "hypothesis"
    return mean_words(records, name) > (0 if short else PROSE_WORDS)


def mean_words(records: Records, name: str) -> float:
    """How long a field's texts are. Characters count too: some scripts have no spaces."""
    values = [value for value in records.values(name) if isinstance(value, str)]
    if not any(character.isalpha() for value in values for character in value):
        return 0
    return fmean(len(value.split()) + len(value) / 20 for value in values)


def find_text_fields(
    records: Records, reading: Reading, known: tuple[str, ...], taken: list[str]
) -> list[str]:
    """One field; or, where the caller needs no text, all that hold prose, which may be none."""
    if found := records.chosen(reading.text_column) or records.named(known):
        return found[:1]
    taken = [*taken, *records.chosen(reading.label_column), *records.named(LABEL_NAMES)]
    free = [name for name in records.fields if name not in taken]
    varied = [name for name in free if not is_categorical(records.values(name))]
    if reading.textless:
        return [name for name in varied if _is_prose(records, name)]
    lengths = {name: mean_words(records, name) for name in free}
    if any(lengths[name] for name in varied):
        lengths = {name: lengths[name] for name in varied}
    longest = max(lengths.values(), default=0)
    found = [name for name, length in lengths.items() if length > longest / 2]
    if len(found) != 1:
        raise InputError(
            f"{records.path}: cannot tell which of the columns {listing(found or records.fields)} "
            "holds the text; name it with --text-column, or a pair of texts as A,B"
        )
    return found


def find_label_field(
    records: Records, reading: Reading, known: tuple[str, ...], taken: list[str]
) -> tuple[str, list[str]]:
    """The label's field, and a remark that names its rivals."""
    if chosen := records.chosen(reading.label_column):
        if chosen[0] in taken:
            raise InputError(f"{records.path}: column {chosen[0]} cannot be both text and label")
        return chosen[0], [f"labels in {chosen[0]}"]
    free = [name for name in records.fields if name not in taken and records.values(name)]
    free = [name for name in free if not _never_repeats(records.values(name))]
    possible = [name for name in free if is_categorical(records.values(name))] or free
    named = [name for name in records.named((*known, "accept")) if name not in taken]
    plainly = [name for name in named if column_key(name) in ("label", "accept")]
    found = plainly or named or possible
    if not found:
        raise NoLabels(
            f"{records.path}: none of the columns {listing(records.fields)} looks like labels; "
            "name theirs with --label-column or, if it has none, leave this file out"
        )
    if len(found) != 1:
        raise InputError(
            f"{records.path}: cannot tell which of the columns {listing(found)} "
            "holds the label; name it with --label-column"
        )
    rivals = [name for name in possible if name != found[0] and possible is not free]
    aside = f" (not {listing(rivals)}: see --label-column)" if rivals else ""
    return found[0], [f"labels in {found[0]}{aside}"]


def _never_repeats(values: list[Any]) -> bool:
    """As the ids of a test file that has no labels."""
    return len(set(map(str, values))) == len(values) > 10


def is_categorical(values: list[Any]) -> bool:
    plain = all(isinstance(value, str | int | float) for value in values)
    return plain and 1 < len(set(values)) < 0.5 * len(values) + 1
