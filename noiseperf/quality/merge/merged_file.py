"""The merged labels as a corpus file: each item's first answer, relabelled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.annotators.reading import Answers
from noiseperf.formats.annotators.sheets import Sheet
from noiseperf.formats.changes import Change, Changes, changes_between
from noiseperf.formats.plain import PlainLayout
from noiseperf.formats.records.objects import named_records, records_bytes
from noiseperf.formats.records.records import Record, RecordLayout
from noiseperf.formats.source_file import LABEL_NAMES, SourceFile
from noiseperf.formats.tables import column_key

TABLES = (".csv", ".tsv", ".xlsx")
NESTED = (".json", ".jsonl", ".parquet")


@dataclass(frozen=True, eq=False)
class PlacedFile(SourceFile):
    """A file whose items are not its lines, so that each says where it stands."""

    places: Sequence[str] = ()

    def where(self, row: int, token: int = 0) -> str:
        return self.places[row]


def merged_file(answers: Answers, labels: Labels, confidence: Sequence[float] = ()) -> PlacedFile:
    first = answers.origins[0][0].file
    path = first.path if len(answers.paths) < 2 else Path(answers.paths[0]).parent
    places = [sheet.file.where(row) for sheet, row in answers.origins]
    layout = MergedLayout(answers, labels, confidence)
    lines = np.zeros(len(labels.classes), dtype=np.int64)
    return PlacedFile(path, labels, first.format, lines, layout, places=places)


@dataclass(frozen=True, eq=False)
class MergedLayout:
    """The suffix names the format. Records keep the user's fields and offsets where it has room."""

    answers: Answers
    labels: Labels
    confidence: Sequence[float]

    @property
    def shape(self) -> object:
        return id(self)

    @cached_property
    def ids(self) -> list[str | None]:
        return [sheet.ids[row] for sheet, row in self.answers.origins]

    def whole(self, changes: Changes, suffix: str) -> bytes:
        return self._bytes(changes, range(len(self.labels)), suffix, whole=True)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[tuple[int, object]]:
        return [(row, changes.get(row)) for row in rows]

    def join(self, items: list[tuple[int, object]], suffix: str) -> bytes:
        """For review, so without the annotators' answers: only the merged one is read back."""
        changes = {row: change for row, change in items if change is not None}
        return self._bytes(changes, [row for row, _ in items], suffix, whole=False)

    def _bytes(self, changes: Changes, rows: Sequence[int], suffix: str, whole: bool) -> bytes:
        sheets = list(dict.fromkeys(sheet for sheet, _ in self.answers.origins))
        tagging = isinstance(self.labels, SpanLabels)
        check_suffix(self.labels, suffix)
        formats = {(sheet.file.format, sheet.file.scheme, *_fields(sheet)) for sheet in sheets}
        nested = sheets[0].file.format == "Label Studio"
        tabular = sheets[0].file.format in ("CSV", "TSV", "xlsx")
        fits = suffix in NESTED or (suffix in TABLES and not nested and (tabular or not tagging))
        if fits and len(formats) == 1 and all(sheet.answers for sheet in sheets):
            records = self._records(changes, rows, sheets, whole)
        else:
            plain = PlainLayout(self.labels)
            records = plain.items(changes, rows)
            if tagging and suffix not in NESTED:
                return plain.join(records, suffix)
            if any(self.ids):
                records = [{"id": self.ids[row]} | x for row, x in zip(rows, records, strict=True)]
        # Beside labels that only their values give away, it would pass for labels too.
        if whole and len(self.confidence) and (tagging or _names_labels(records[0])):
            sure = np.round(self.confidence, 4).tolist()
            records = [x | {"confidence": each} for x, each in zip(records, sure, strict=True)]
        return records_bytes(records, suffix)

    def _records(
        self, changes: Changes, rows: Sequence[int], sheets: list[Sheet], whole: bool
    ) -> list[Record]:
        merging = changes_between(self.answers.votes.text, self.labels)
        changes = _followed_by(merging, changes)
        records: dict[int, Record] = {}
        for sheet in sheets:
            origins = self.answers.origins
            own = {row: origins[row][1] for row in rows if origins[row][0] is sheet}
            layout = sheet.file.layout
            assert isinstance(layout, RecordLayout) and sheet.answers
            edits = {at: changes[row] for row, at in own.items() if row in changes}
            edited = json.loads(layout.join(layout.items(edits, list(own.values())), ""))
            edited = named_records(edited, _class_names(layout))
            for (row, at), record in zip(own.items(), edited, strict=True):
                others = (sheet.answers[at].others or {}) if whole else {}
                records[row] = _joined(record, others) | (sheet.signed or {})
        return [records[row] for row in rows]


def check_suffix(labels: Labels, suffix: str) -> None:
    if labels.task != "tagging" and suffix not in (*TABLES, *NESTED):
        known = ", ".join((*TABLES, *NESTED))
        raise InputError(f"merged texts have no format {suffix!r}; end the name in one of {known}")


def _followed_by(first: Changes, then: Changes) -> Changes:
    both = {row: first[row] for row in then if isinstance(first.get(row), Change)}
    return {**first, **then, **{row: Change(each.old, then[row].new) for row, each in both.items()}}


def _names_labels(record: Record) -> bool:
    return any(column_key(name) in (*LABEL_NAMES, "accept", "annotations") for name in record)


def _fields(sheet: Sheet) -> list[str]:
    return [
        remark for remark in sheet.file.remarks if " in " in remark and "annotators" not in remark
    ]


def _class_names(layout: RecordLayout) -> dict[str, list[str]]:
    records = layout.records
    return {name: each for name, each in records.class_names.items() if name in records.fields}


def _joined(record: Record, others: Record) -> Record:
    """In a Label Studio task, the merged annotation goes first, as the ground truth."""
    if "annotations" in others:
        merged = record["annotations"][0] | {"ground_truth": True}
        return record | {"annotations": [merged, *others["annotations"]]}
    return record | others
