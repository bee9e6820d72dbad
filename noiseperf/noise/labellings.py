"""The two labellings that `score` compares: of two sources, of one file, or bare lists."""

from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.labels import Labels, concatenate, unite
from noiseperf.errors import InputError, warn
from noiseperf.formats.columns.finding import rival_columns
from noiseperf.formats.folders import find_splits
from noiseperf.formats.raw_file import BINARY, RawFile
from noiseperf.formats.reading import parse, parse_merged, united
from noiseperf.formats.records.objects import is_sequence, is_table_like, plain_value
from noiseperf.formats.source_file import SourceFile, announce, listing
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading
from noiseperf.store.files import is_path

NO_ANSWER = "(no label)"


def read_splits(
    gold: Any, predicted: Any, predicted_column: str | int | None, reading: Reading
) -> dict[str, tuple[Labels, Labels]]:
    """Both labellings of each split that two folders share, or of "all" for anything else."""
    first, second = _splits_in(gold, predicted), _splits_in(predicted, gold)
    if predicted is None:
        second = {name: [None] * len(files) for name, files in first.items()}
    names = [name for name in first if len(first[name]) == len(second.get(name, []))]
    if not names:
        raise InputError("the two labellings have no split in common; name one file of each")
    if others := [name for name in first | second if name not in names]:
        warn(f"{listing(others)} is not in both folders alike, and is left out")
    owners: list[tuple[str, int]] = []
    read: list[SourceFile] = []
    for name in names:
        for sources in zip(first[name], second[name], strict=True):
            read += _read_both(*sources, predicted_column, reading)
            owners += [(name, 0), (name, 1)]
            reading = replace(reading, tokeniser=read[0].tokeniser)
    sides = defaultdict(list)
    for owner, labels in zip(owners, unite([file.split for file in read]), strict=True):
        sides[owner].append(labels)
    return {name: (concatenate(sides[name, 0]), concatenate(sides[name, 1])) for name in names}


def _splits_in(source: Any, other: Any) -> dict[str, list[Any]]:
    """Beside one file, a folder stands for its own file of that name."""
    if not _is_folder(source):
        return {"all": [source]}
    if is_path(other) and (namesake := Path(source, Path(other).name)).is_file():
        return {"all": [namesake]}
    found = find_splits(Path(source))
    splits = {"all": [found]} if isinstance(found, Path) else found
    return splits if len(splits) > 1 or _is_folder(other) else {"all": next(iter(splits.values()))}


def _is_folder(source: Any) -> bool:
    return is_path(source) and Path(source).is_dir()


def _read_both(
    gold: Any, predicted: Any, predicted_column: str | int | None, reading: Reading
) -> tuple[SourceFile, SourceFile]:
    if predicted is None:
        predicted = gold
        if predicted_column is None:
            column, predicted_column = _conlleval_columns(gold, reading)
            reading = replace(reading, label_column=column)
    elif predicted_column is None and is_path(gold) and str(gold) == str(predicted):
        warn(f"{gold} is compared with itself; for two of its columns, see --predicted-column")
    other = reading if predicted_column is None else replace(reading, label_column=predicted_column)
    gold, predicted = (plain_value(x) if is_list(x) else x for x in (gold, predicted))
    if not is_bare(gold) and not is_bare(predicted):
        reading, other = (replace(each, unlabelled=True) for each in (reading, other))
    if is_bare(gold) and not is_bare(predicted):
        second = _read(predicted, other, "predicted")
        first = read_labelling(gold, second.split, reading, "gold")
    else:
        first = read_labelling(gold, None, reading, "gold")
        other = first.sister(other)
        second = read_labelling(predicted, first.split, other, "predicted")
    return _aligned(first, second)


def _conlleval_columns(source: Any, reading: Reading) -> tuple[str | int, str]:
    """Its last two columns of tags are the true ones and the predicted ones."""
    raw = RawFile.open(source, reading.encoding) if is_path(source) else None
    found = rival_columns(raw.first_lines) if raw and not raw.stored.startswith(BINARY) else []
    if len(found) < 2 or str(reading.label_column) == found[-1]:
        raise InputError(
            "one source was given, without two columns of tags as conlleval takes; give a second "
            "with the predictions, or name theirs with --predicted-column"
        )
    return reading.label_column or found[-2], found[-1]


def _aligned(first: SourceFile, second: SourceFile) -> tuple[SourceFile, SourceFile]:
    """The items that the first labels, in both. Where the second has no label, it is wrong."""
    rows = np.flatnonzero(first.split.known)
    if len(first.split) != len(second.split):
        first, second = first.select(rows), second.select(np.flatnonzero(second.split.known))
    elif len(rows) < len(first.split):
        first, second = first.select(rows), second.select(rows)
    if not len(rows):
        raise InputError(f"{first.path} has no labels; give a file with labels")
    if not (split := second.split).known.all() and not split.tagging:
        classes = np.where(split.known, split.classes, len(split.labels))
        split = replace(split, labels=(*split.labels, NO_ANSWER), classes=classes)
    first, second = united([first, replace(second, split=replace(split, missing=None))])
    _check_same_text(first, second)
    return first, second


def _check_same_text(first: SourceFile, second: SourceFile) -> None:
    remedy = "both files must hold the same text in the same order"
    pairs = zip_longest(first.split.items.words(), second.split.items.words())
    for row, (left, right) in enumerate(pairs):
        if left == right:
            continue
        if left is None or right is None:
            short, long = (first, second) if left is None else (second, first)
            raise InputError(f"{long.where(row)}: {short.path} has ended by here; {remedy}")
        at = next(i for i, (a, b) in enumerate(zip_longest(left, right)) if a != b)
        places = [
            f"{file.where(row, min(at, len(pieces) - 1))} has "
            + (repr(pieces[at][:40]) if at < len(pieces) else "the sentence's end")
            for file, pieces in ((second, right), (first, left))
        ]
        raise InputError(f"{places[0]} where {places[1]}; {remedy}")


def is_list(source: Any) -> bool:
    """A list, array or Series. A tuple may be texts and labels, as in fit(X, y)."""
    return is_sequence(source) and not is_table_like(source) and not isinstance(source, tuple)


def is_bare(source: Any) -> bool:
    """Labels with no text, as scikit-learn's and seqeval's metrics take them."""
    if not isinstance(source, list) or not source:
        return False
    if not any(isinstance(item, list | dict) for item in source):
        return True
    if not all(isinstance(item, list) for item in source):
        return False
    firsts = [item[0] for item in source if item]  # of (text, label) pairs, these are the texts
    tags = sum(isinstance(x, int) or (isinstance(x, str) and is_tag(x)) for x in firsts)
    texts = all(len(item) == 2 for item in source) and 2 * tags <= len(firsts)
    return not texts and not any(isinstance(first, list | dict) for first in firsts)


def read_labelling(source: Any, text: Labels | None, reading: Reading, name: str) -> SourceFile:
    """Bare labels take the other labelling's text, or else numbers in place of one."""
    if not is_bare(source):
        return _read(source, reading, name)
    if text is not None and len(text) != len(source):
        raise InputError(f"{name} has {len(source):,} items but the other has {len(text):,}")
    tagged = isinstance(source[0], list)
    if text is not None and tagged != text.tagging:
        wanted = "one label for each text" if tagged else "a list of tags for each sentence"
        raise InputError(f"{name} starts with {str(source[0])[:40]}; give {wanted}")
    if text:
        items = text.inputs()
    elif tagged:
        items = [[f"token {at + 1}" for at in range(len(tags))] for tags in source]
    else:
        items = [f"item {at + 1}" for at in range(len(source))]
    columns = {"label": source, "tokens" if tagged else "text": items}
    columns |= {"choices": text.choices} if text and text.choices else {}
    own = replace(reading, label_column="label", text_column=None)
    return announce(parse(columns, own, name))


def _read(source: Any, reading: Reading, name: str) -> SourceFile:
    """Merged labels keep their records' places, since the other labelling may have every record."""
    file, merged = parse_merged(source, reading, name)
    if announce(merged) is file:
        return file
    own, labels = unite([file.split, merged.split])
    rows = np.flatnonzero(own.known)
    same = own.select(rows).items.words() == labels.items.words()
    return replace(file, split=own.put(rows, labels)) if same else merged
