"""Reading one file or Python object, whatever its format; and two that label the same text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Items
from noiseperf.corpus.labels import Labels, concatenate, label_key, unite
from noiseperf.errors import InputError, warn
from noiseperf.formats.files import format_of
from noiseperf.formats.folders import SPLIT_NAMES
from noiseperf.formats.label_sense import sensible
from noiseperf.formats.raw_file import RawFile, without_collecting
from noiseperf.formats.records.objects import is_table_like, object_records, paired_records
from noiseperf.formats.records.records import RecordFile
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.records.texts import read_texts
from noiseperf.formats.records.tokens import read_token_lists
from noiseperf.formats.source_file import SourceFile, announce, listing
from noiseperf.formats.writing import plain_file
from noiseperf.options import DEFAULTS, Dataset, Reading
from noiseperf.store.files import PathLike, is_path


def read_file(
    path: PathLike | Dataset,
    reading: Reading = DEFAULTS,
    *,
    name: str = "dataset",
    **changes: Any,
) -> SourceFile:
    """Read one file unsplit, or data from Python that messages call `name`; say what was read.

    `changes` are to `reading`: `reviewed` is for a file that a reviewer returns. Of a Label Studio
    task's annotations, the one marked as ground truth is then read, or else the latest.
    """
    reading = replace(reading, **changes)
    return announce(parse_merged(path, reading, name)[1])


def read_lists(
    name: str, label_names: str | Sequence[str] | None, strict: bool, **columns: Iterable[Any]
) -> SourceFile:
    """Parallel lists from Python: `tokens` and `tags`, or `text` and `label`."""
    records = paired_records(name, **columns)
    reading = Reading(label_names=label_names, strict=strict)
    if "tokens" in columns:
        return announce(sensible(read_token_lists(records, ("tokens", "tags"), reading), reading))
    reading = replace(reading, label_column="label", text_column="text")
    return announce(sensible(read_texts(records, reading), reading))


def parse(source: Dataset, reading: Reading, name: str) -> SourceFile:
    """Several splits count as one file: train, then dev, then test."""
    source = RawFile.open(source, reading.encoding) if is_path(source) else source
    if isinstance(source, RawFile):
        return parse_raw(source, reading)
    if isinstance(source, Corpus):
        source = concatenate(list(source.splits.values()))
    if isinstance(source, Labels):
        file = plain_file(source, name)
        return file if reading.unlabelled else file.select(np.flatnonzero(source.known))
    if not is_by_split(source):
        return sensible(read_records(object_records(source, name), reading), reading)
    keys = [key for found in split_keys(source).values() for key in found]
    if len(keys) < len(source):
        others = listing([str(key) for key in source if key not in keys])
        raise InputError(f"{name}: {others} is no train, dev or test split; give one split")
    files = united([parse(source[key], reading, f"{name}[{key}]") for key in keys])
    if len(files) == 1:
        return files[0]
    joined = plain_file(concatenate([file.split for file in files]), name)
    return replace(joined, repairs=[repair for file in files for repair in file.repairs])


def parse_merged(source: Dataset, reading: Reading, name: str) -> tuple[SourceFile, SourceFile]:
    """As `parse` gives it; then with `reading.merge` applied, if records hold several answers."""
    source = list(source) if isinstance(source, Iterator) else source  # it may be read twice
    file = parse(source, reading, name)
    if reading.merge and isinstance(file, RecordFile) and file.records.unmerged:
        return file, reading.merge(source, reading) or file
    return file, file


def column_of(items: Items, choice: str | int) -> list[str]:
    """What another column of their files holds for each item."""
    if items.origins is None:
        raise InputError(f"a Corpus has no column {choice!r}; give its file, or a table")
    cells = [""] * len(items)
    for file, held, rows in items.origins.by_file():
        column = file.column(choice)
        for at, row in zip(held.tolist(), rows.tolist(), strict=True):
            cells[at] = column[row]
    return cells


def is_by_split(source: object) -> bool:
    """A dict holds splits, unless its values are the columns of one."""
    if not isinstance(source, Mapping):
        return False
    return bool(split_keys(source)) or any(is_table_like(x) or is_path(x) for x in source.values())


def split_keys(named: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """For each split that is there, the keys that name it."""
    found = {
        split: [key for key in named if str(key).lower() in names.split("|")]
        for split, names in SPLIT_NAMES.items()
    }
    return {split: keys for split, keys in found.items() if keys}


@without_collecting()
def parse_raw(raw: RawFile, reading: Reading) -> SourceFile:
    """The content decides the format, for names mislead: a .tsv holds tokens or texts."""
    return replace(sensible(format_of(raw).read(raw, reading), reading), encoding=raw.encoding)


def united(files: Sequence[SourceFile]) -> list[SourceFile]:
    """Files of one task, over one label set. One file's pos is another's POS."""
    first = files[0]
    for file in files:
        if _kind(file.split) != _kind(first.split):
            raise InputError(
                f"{first.path} holds {_kind(first.split)} but {file.path} holds "
                f"{_kind(file.split)}; give files of one kind"
            )
    usual: dict[str, str] = {}
    splits = []
    for split in (file.split for file in files):
        names = [usual.setdefault(label_key(label), label) for label in split.labels]
        for label, name in zip(split.labels, names, strict=True):
            if label != name:
                warn(f"{label!r} in one file is read as {name!r} in another")
        splits.append(replace(split, labels=tuple(names)))
    return [replace(file, split=split) for file, split in zip(files, unite(splits), strict=True)]


def _kind(split: Labels) -> str:
    kinds = {"tagging": "tagged sentences", "classification": "classified texts"}
    return kinds.get(split.task, f"questions with {len(split.labels)} choices")
