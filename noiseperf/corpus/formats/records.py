"""Records with named fields, whatever holds them, and writing them back with other labels."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus_file import CorpusFile, column_index
from noiseperf.corpus.labels import respellings
from noiseperf.corpus.splits import Indices, Split, TaggedSplit
from noiseperf.errors import InputError
from noiseperf.io.tables import column_key

SAMPLED_RECORDS = 1000

Record = dict[str, Any]
Relabel = Callable[[Record, Any], Record]  # a record, given the labels of a one-item split


@dataclass(frozen=True)
class Records:
    path: Path
    format: str
    iterate: Callable[[], Iterator[Record]]  # afresh, so that a large file is never all in memory
    lines: Sequence[int]
    dump: Callable[[list[Record], bool, str], bytes]  # (records, are they all of them, suffix)
    line_word: str = "line"
    class_names: dict[str, list[str]] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    headed: bool = True  # else the fields are column numbers
    gathered: bool = False  # from one-token rows into the fields `tokens` and `tags`

    @cached_property
    def sample(self) -> list[Record]:
        return list(islice(self.iterate(), SAMPLED_RECORDS))

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.sample for name in record))

    def values(self, name: str) -> list[Any]:
        """A field's first values, less the empty ones."""
        return [record[name] for record in self.sample if record.get(name) not in (None, "", [])]

    def named(self, names: Sequence[str]) -> list[str]:
        """The fields that have one of these names, in the order of `names`."""
        return [found for name in names for found in self.fields if column_key(found) == name]

    def chosen(self, choice: str | int | None) -> list[str]:
        """The field that a flag names, if it was given."""
        if choice is None:
            return []
        return [self.fields[column_index(choice, self.fields, self.path)]]

    def where(self, index: int) -> str:
        return f"{self.path}, {self.line_word} {self.lines[index]}"


class Ledger:
    """Which records were kept and what was repaired, so that nothing is lost in silence."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.kept: list[int] = []
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}

    def note(self, repair: str, index: int) -> None:
        self._counts[repair] += 1
        self._first.setdefault(repair, index)

    def respelled(self, labels: list[str], indices: Sequence[int]) -> list[str]:
        """The labels of the records at `indices`, each in its commonest spelling."""
        usual = respellings(Counter(labels))
        for label, index in zip(labels, indices, strict=True):
            if label in usual:
                self.note(f"the label {label!r} read as {usual[label]!r}", index)
        return [usual.get(label, label) for label in labels]

    @property
    def repairs(self) -> list[str]:
        return [
            f"{self.records.where(index)}: {repair}"
            + (f" ({self._counts[repair]:,} in all)" if self._counts[repair] > 1 else "")
            for repair, index in self._first.items()
        ]

    def check_not_empty(self) -> None:
        if not self.kept:
            cause = "; ".join(self.repairs) or f"{self.records.path} has no rows"
            raise InputError(f"{cause}; nothing is left to read, so give a file with labelled text")

    def corpus_file(
        self,
        split: Split,
        relabel: Relabel,
        remarks: Sequence[str],
        scheme: str | None = None,
        repairs: Sequence[str] = (),
    ) -> CorpusFile:
        records = self.records
        lines = np.asarray(records.lines)[self.kept]
        if isinstance(split, TaggedSplit):
            lines = lines[split.sentence_of_token]
        return CorpusFile(
            records.path,
            split,
            records.format,
            lines,
            RecordLayout(records, self.kept, relabel),
            scheme,
            [*self.repairs, *repairs],
            [*records.remarks, *remarks],
            records.line_word,
        )


@dataclass(frozen=True, eq=False)
class RecordLayout:
    records: Records
    kept: list[int]
    relabel: Relabel

    @property
    def shape(self) -> object:
        return self.records.format, self.records.fields, self.records.class_names

    def whole(self, split: Split, changed: Indices, suffix: str) -> bytes:
        return self.records.dump(self._relabelled(split, changed), True, suffix)

    def items(self, split: Split, changed: Indices, rows: Sequence[int]) -> list[Record]:
        records = self._relabelled(split, changed)
        return [records[self.kept[row]] for row in rows]

    def join(self, items: list[Record], suffix: str) -> bytes:
        return self.records.dump(items, False, suffix)

    def _relabelled(self, split: Split, changed: Indices) -> list[Record]:
        records = list(self.records.iterate())
        for row in changed:
            index = self.kept[row]
            records[index] = self.relabel(records[index], _one(split, row))
        return records


def _one(split: Split, row: int) -> Split:
    """Like `select`, in time that does not grow with the corpus."""
    if not isinstance(split, TaggedSplit):
        return split.select(np.array([row]))
    part = slice(*split.offsets[row : row + 2])
    offsets = np.array([0, part.stop - part.start])
    return TaggedSplit(
        split.labels, split.tokens[part], offsets, split.classes[part], split.begins[part]
    )


def cell_text(value: Any) -> str:
    """A label or token as text: 3, 3.0 and "3" are one name."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip()


def is_rejected(record: Record) -> bool:
    """Prodigy exports the examples and spans that its user turned down or passed over."""
    return record.get("answer") in ("reject", "ignore")
