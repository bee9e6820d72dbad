"""Records with named fields, whatever holds them, and writing them back with other labels."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.label_sets import respellings
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.changes import Changes
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.records.paths import inner_paths, value_at
from noiseperf.formats.source_file import SourceFile, Tally, column_index
from noiseperf.formats.tables import column_key

SAMPLED_RECORDS = 1000
EXPLORED_RECORDS = 100  # of those, for paths
MOST_FAULTS = 0.02  # of the records may be left out as unreadable; more, and the file is refused
ID_NAMES = (
    *("custom_id", "id", "item_id", "sent_id", "sentence_id", "task_id"),
    *("uid", "uuid", "guid", "idx"),
)
ID_NAME = re.compile(r"(.*_)?(id|index|input_hash)|task|item|key")
ASIDE = re.compile(r"(meta|metadata|extra|info|usage)\.", re.IGNORECASE)
NOT_THE_ITEMS = re.compile(r"annotat|user|worker|author|label|session|view|project")

Record = dict[str, Any]
Patches = Mapping[int, Record]  # by the record's index: the fields that change
Relabel = Callable[[Record, Any], Record]  # the fields that change, given a record and its change
Subset = Callable[[Sequence[int], Patches, str, Collection[str]], bytes]


@dataclass(frozen=True)
class Rows:
    """A table's rows as records. It can also give a column without making any."""

    names: list[str]
    rows: list[list[str]]

    def __call__(self) -> Iterator[Record]:
        return (dict(zip(self.names, row, strict=True)) for row in self.rows)


@dataclass(frozen=True)
class Records:
    """The records of a file or a Python object. Patches may name new fields."""

    path: Path
    format: str
    iterate: Callable[[], Iterator[Record]]  # afresh, so that a large file is never all in memory
    lines: Sequence[int]
    edit: Callable[[Patches, str], bytes]  # the whole file with these changes, given its suffix
    dump: Callable[[list[Record], str], bytes]  # just these records, for people to open
    line_word: str = "line"
    class_names: dict[str, list[str]] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    headed: bool = True  # else the fields are column numbers
    tabular: bool = False  # an empty record is written as an empty row
    token_lines: Sequence[int] = ()  # where records were gathered from one-token rows
    token_rows: "Records | None" = None  # and those rows
    repairs: Sequence[str] = ()
    added: tuple[str, ...] = ()  # fields that no record has yet
    own_subset: Subset | None = None  # where `dump` would alter cells

    @cached_property
    def sample(self) -> list[Record]:
        return list(islice(self.iterate(), SAMPLED_RECORDS))

    @cached_property
    def fields(self) -> list[str]:
        own = (name for record in self.sample for name in record)
        return list(dict.fromkeys([*own, *self.added]))

    @cached_property
    def keys(self) -> dict[str, str]:
        """The fields, then the paths that many records have, with the last name in each.

        So `Input.text`, as a crowd platform names a column, has the key `text`.
        """
        keys = {name: last_name(name) for name in self.fields}
        explored = self.sample[:EXPLORED_RECORDS]
        for name in (name for name in self.fields if not name.startswith("_")):
            values = [record[name] for record in explored if record.get(name)]
            counts = Counter(pair for value in values for pair in inner_paths(value, name))
            keys |= {path: key for (path, key), count in counts.items() if 2 * count > len(values)}
        return keys

    @cached_property
    def _values(self) -> dict[str, list[Any]]:
        return {}

    def values(self, name: str) -> list[Any]:
        """The first values of a field or path, less the empty ones."""
        if name not in self._values:
            every = (value_at(record, name) for record in self.sample)
            self._values[name] = [value for value in every if value not in (None, "", [])]
        return self._values[name]

    def named(self, names: Sequence[str]) -> list[str]:
        """The fields that have one of these names, in their order; failing that, after a prefix."""
        whole = [found for name in names for found in self.fields if column_key(found) == name]
        return whole or [x for name in names for x in self.fields if self.keys[x] == name]

    def found(self, names: Sequence[str]) -> list[str]:
        """The same or, failing that, the paths that end in one. Those into metadata are not."""
        paths = [path for name in names for path, key in self.keys.items() if key == name]
        return self.named(names) or [path for path in paths if not ASIDE.match(path)]

    def chosen(self, choice: str | int | None) -> list[str]:
        """The field or path that a flag names, if it was given."""
        if choice is None:
            return []
        if "." in str(choice) and self.values(str(choice)):
            return [str(choice)]
        inner = [path for path in self.keys if path not in self.fields]
        return [self.fields[column_index(choice, self.fields, self.path, inner)]]

    def column(self, choice: str | int) -> list[str]:
        """A field in every record, as text."""
        (values,) = self.all_values(self.chosen(choice))
        return [value.strip() if type(value) is str else cell_text(value) for value in values]

    def all_values(self, names: Sequence[str]) -> list[list[Any]]:
        """For each of these fields or paths, its value in every record."""
        if isinstance(table := self.iterate, Rows) and {*names} <= {*table.names}:
            return [list(map(itemgetter(table.names.index(x)), table.rows)) for x in names]
        columns: list[list[Any]] = [[] for _ in names]
        for record in self.iterate():
            for name, column in zip(names, columns, strict=True):
                column.append(value_at(record, name))
        return columns

    def subset(
        self, indices: Sequence[int], patches: Patches, suffix: str, without: Collection[str] = ()
    ) -> bytes:
        """A corpus of just these records, patched and `without` some fields. Other cells stay."""
        if self.own_subset:
            return self.own_subset(indices, patches, suffix, without)
        return self.dump(picked(self.iterate(), indices, patches, without), suffix)

    def where(self, index: int, token: int = 0) -> str:
        line = self.lines[index]
        if token and self.token_lines:
            line = self.token_lines[bisect_left(self.token_lines, line) + token]
        return f"{self.path}, {self.line_word} {line}"

    @property
    def id_field(self) -> str | None:
        """The field that names the items: by its name, and best one that tells them apart."""
        keys = {name: column_key(re.sub(r"(?<=[a-z])I[dD]$", "_id", name)) for name in self.fields}
        named = [name for name, key in keys.items() if ID_NAME.fullmatch(key)]
        named = [name for name in named if not NOT_THE_ITEMS.match(keys[name].lstrip("_"))]
        usual = self.named(ID_NAMES)
        for name in (*usual, *named):
            values = self.values(name)
            plain = all(isinstance(value, str | int | float) for value in values)
            if values and plain and len(set(values)) == len(values):
                return name
        return usual[0] if usual else None


def last_name(name: str) -> str:
    """Less any prefix, as in `Input.text` and `OUTPUT:label`."""
    return re.split(r"[.:](?=\w)", column_key(name))[-1] if " " not in name else column_key(name)


def picked(
    records: Iterable[Record], indices: Sequence[int], patches: Patches, without: Collection[str]
) -> list[Record]:
    wanted = set(indices)
    found = {
        index: {name: value for name, value in record.items() if name not in without}
        for index, record in enumerate(records)
        if index in wanted
    }
    return [found[index] | patches.get(index, {}) for index in indices]


class Ledger:
    """Which records are items, and what was done to any, so that nothing is lost in silence."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.kept: list[int] = []
        self._repairs: dict[str, Tally] = {}
        self._skipped: dict[str, Tally] = {}
        self._gaps: dict[str, Tally] = {}
        self._faults: list[tuple[InputError, int]] = []

    def note(self, repair: str, index: int, token: int = 0, count: int = 1) -> None:
        self._count(self._repairs, repair, index, count, token)

    def skip(self, why: str, index: int) -> None:
        """The record is no item."""
        self._count(self._skipped, why, index, 1)

    def lack(self, why: str, index: int, count: int = 1) -> None:
        """The record is an item with no label, as are `count` in all."""
        self._count(self._gaps, why, index, count)

    def _count(
        self, tallies: dict[str, Tally], what: str, index: int, count: int, token: int = 0
    ) -> None:
        _, place, total = tallies.get(what) or (what, self.records.where(index, token), 0)
        tallies[what] = Tally(what, place, total + count)

    def fault(self, error: InputError, index: int) -> None:
        """Leave out a record that cannot be read, while such records are few."""
        self._faults.append((error, index))
        if len(self._faults) > MOST_FAULTS * len(self.records.lines):
            raise self._faults[0][0] from None

    def respelled(self, labels: list[str], indices: Sequence[int]) -> list[str]:
        """The labels of the records at `indices`, each in its commonest spelling."""
        usual = respellings(Counter(labels))
        for label, index in zip(labels, indices, strict=True):
            if label in usual:
                self.note(f"the label {label!r} read as {usual[label]!r}", index)
        return [usual.get(label, label) for label in labels]

    def check_not_empty(self) -> None:
        if not self.kept:
            cause = "; ".join(tally.said("skipped") for tally in self._skipped.values())
            cause = cause or f"{self.records.path} has no rows"
            raise NoLabels(f"{cause}; nothing is left to read, so give a file with labelled text")

    def corpus_file(
        self,
        split: Labels,
        relabel: Relabel,
        columns: tuple[str, str],
        remarks: Sequence[str],
        scheme: str | None = None,
        repairs: Sequence[str] = (),
    ) -> SourceFile:
        """`columns` are those of the text and the labels, as flags would name them."""
        records = self.records
        lines = np.asarray(records.lines)[self.kept]
        if len(records.token_lines):
            owners = np.searchsorted(records.lines, records.token_lines, side="right") - 1
            lines = np.asarray(records.token_lines)[np.isin(owners, self.kept)]
        elif isinstance(split, SpanLabels):
            lines = lines[split.items.unit_rows]
        unreadable = [
            f"{error}. Records skipped as unreadable: {len(self._faults):,}"
            for error, _ in self._faults[:1]
        ]
        return SourceFile(
            records.path,
            split,
            records.format,
            lines,
            RecordLayout(records, self.kept, relabel),
            scheme,
            [*records.repairs, *map(Tally.said, self._repairs.values()), *unreadable, *repairs],
            [*records.remarks, *remarks],
            records.line_word,
            skipped=list(self._skipped.values()),
            gaps=list(self._gaps.values()),
            columns={"text_column": columns[0], "label_column": columns[1]},
        )


@dataclass(frozen=True, eq=False)
class RecordLayout:
    records: Records
    kept: list[int]  # the record of each item
    relabel: Relabel

    @property
    def shape(self) -> object:
        return self.records.format, self.records.fields, self.records.class_names

    @cached_property
    def ids(self) -> list[str | None]:
        if not (name := self.records.id_field):
            return [None] * len(self.kept)
        return [cell or None for cell in self.column(name)]

    def column(self, choice: str | int) -> list[str]:
        records = self.records
        if records.token_rows and choice not in records.fields:  # a sentence's first row tells
            cells = records.token_rows.column(choice)
            cells = [cells[sentence["start"]] for sentence in records.iterate()]
        else:
            cells = records.column(choice)
        return [cells[index] for index in self.kept]

    def select(self, rows: Indices) -> Self:
        return replace(self, kept=[self.kept[row] for row in rows.tolist()])

    def whole(self, changes: Changes, suffix: str) -> bytes:
        patches = {
            self.kept[row]: self.relabel(record, changes[row])
            for row, record in self._records(changes)
        }
        return self.records.edit(patches, suffix)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[Record]:
        found = {
            row: record | self.relabel(record, changes[row]) if row in changes else record
            for row, record in self._records(rows)
        }
        return [found[row] for row in rows]

    def join(self, items: list[Record], suffix: str) -> bytes:
        return self.records.dump(items, suffix)

    def _records(self, rows: Iterable[int]) -> Iterator[tuple[int, Record]]:
        row_of = {self.kept[row]: row for row in rows}
        every = enumerate(self.records.iterate() if row_of else [])
        return ((row_of[index], record) for index, record in every if index in row_of)


def label_like(old: Any, new: str) -> Any:
    """A label in the type and the spelling of numbers that the file uses."""
    if isinstance(old, list):
        return [label_like(old[0] if old else None, new)]
    if isinstance(old, bool):
        return {"True": True, "False": False}.get(new, new)
    if not re.fullmatch(r"0|-?[1-9]\d{0,17}", new):
        decimal = isinstance(old, float) and re.fullmatch(r"-?\d+\.\d+", new)
        return float(new) if decimal else new
    if isinstance(old, int | float):
        return type(old)(new)
    point = re.fullmatch(r"-?\d+([.,]0+)", cell_text(old))
    return new + point[1] if point else new


def cell_text(value: Any) -> str:
    """A label or token as text: 3, 3.0 and "3" are one name."""
    if type(value) is str:
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip()


def is_rejected(record: Record) -> bool:
    """Prodigy exports the examples and spans that its user turned down or passed over."""
    return record.get("answer") in ("reject", "ignore")
