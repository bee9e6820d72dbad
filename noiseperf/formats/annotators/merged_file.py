"""The merged labels as a corpus file: each item's first answer, relabelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.labels import Labels
from noiseperf.errors import InputError
from noiseperf.formats.annotators.reading import Answers
from noiseperf.formats.annotators.sheets import Sheet
from noiseperf.formats.changes import Changes, changes_between, with_changes
from noiseperf.formats.documents import PlacedFile
from noiseperf.formats.plain import PlainLayout
from noiseperf.formats.raw_file import format_suffix
from noiseperf.formats.records.objects import named_records, records_bytes
from noiseperf.formats.records.records import Record, picked
from noiseperf.formats.source_file import LABEL_NAMES
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading

TABLES = (".csv", ".tsv", ".xlsx")
NESTED = (".json", ".jsonl", ".parquet")


def merged_file(answers: Answers, labels: Labels, confidence: Sequence[float] = ()) -> PlacedFile:
    first = answers.sheets[0].file
    path = first.path if len(answers.paths) < 2 else Path(answers.paths[0]).parent
    places = [sheet.file.where(row) for sheet, row in answers.origins]
    layout = MergedLayout(answers, labels, np.round(confidence, 4).tolist())
    file = PlacedFile(path, labels, first.format, 0 * labels.classes, layout, places=places)
    return replace(file, repairs=answers.notes, encoding=answers.encoding)


def check_suffix(labels: Labels, suffix: str) -> None:
    if labels.task != "tagging" and suffix not in (*TABLES, *NESTED):
        known = ", ".join((*TABLES, *NESTED))
        raise InputError(f"merged texts have no format {suffix!r}; end the name in one of {known}")


def reading_flags(answers: Answers, reading: Reading, suffix: str) -> dict[str, Any]:
    """What the user's flags become, to read a merged file or an audit of it with this suffix."""
    kept = _keeps_records(answers, suffix)
    columns = answers.sheets[0].file.columns if kept else {}
    named = {x: getattr(reading, x) and columns.get(x) for x in ("text_column", "label_column")}
    return named | {
        "label_names": reading.label_names if kept else None,
        "encoding": answers.encoding,
    }


def _keeps_records(answers: Answers, suffix: str) -> bool:
    """Whether the user's records are all of one kind, and this format has room for them."""
    files = [sheet.file for sheet in answers.sheets]
    kinds = {(file.format, file.scheme, *file.columns.values()) for file in files}
    flat = files[0].split.task != "tagging" and files[0].format != "Label Studio"
    flat |= files[0].format in ("CSV", "TSV", "xlsx")
    fits = suffix in NESTED or (flat and suffix in TABLES)
    return fits and len(kinds) == 1 and all(sheet.spread for sheet in answers.sheets)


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

    def column(self, choice: str | int) -> list[str]:
        cells = {sheet: sheet.file.layout.column(choice) for sheet in self.answers.sheets}
        return [cells[sheet][row] for sheet, row in self.answers.origins]

    def whole(self, changes: Changes, suffix: str) -> bytes:
        rows, sheets = range(len(self.labels)), self.answers.sheets
        if not _keeps_records(self.answers, suffix):
            return self._plain(changes, rows, suffix, whole=True)
        records: dict[int, Record] = {}
        for sheet, answered in self._relabelled(changes, rows).items():
            assert sheet.spread
            spread, source = sheet.spread, sheet.spread.source
            places = [spread.answers[self.answers.origins[row][1]].place for row in answered]
            added = self._confidences(list(answered), sheet.file.columns.get("label_column"))
            triples = zip(places, answered.values(), added, strict=True)
            patches = {place: spread.patch(place, new) | more for place, new, more in triples}
            if len(sheets) == 1 and source.headed and format_suffix(source.path) == suffix:
                return source.subset(places, patches, suffix, spread.without)
            found = picked(spread.rows, places, patches, spread.without)
            records |= zip(answered, named_records(found, source.class_names), strict=True)
        return records_bytes([records[row] for row in rows], suffix)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[tuple[int, object]]:
        return [(row, changes.get(row)) for row in rows]

    def join(self, items: list[tuple[int, object]], suffix: str) -> bytes:
        """For review, so without the annotators' answers: only the merged one is read back."""
        changes = {row: change for row, change in items if change is not None}
        rows = [row for row, _ in items]
        if not _keeps_records(self.answers, suffix):
            return self._plain(changes, rows, suffix, whole=False)
        records: dict[int, Record] = {}
        for sheet, answered in self._relabelled(changes, rows).items():
            assert sheet.spread
            found = named_records(list(answered.values()), sheet.spread.source.class_names)
            records |= zip(answered, found, strict=True)
        return records_bytes([records[row] for row in rows], suffix, guarded=True)

    def _relabelled(self, changes: Changes, rows: Sequence[int]) -> dict[Sheet, dict[int, Record]]:
        """The first answer to each of these items, with the new labels, by sheet and by row."""
        new = changes_between(self.answers.votes.first, with_changes(self.labels, changes))
        found, origins = {}, self.answers.origins
        for sheet in self.answers.sheets:
            own = {row: origins[row][1] for row in rows if origins[row][0] is sheet}
            edits = {at: new[row] for row, at in own.items() if row in new}
            found[sheet] = dict(zip(own, sheet.records(edits, list(own.values())), strict=True))
        return found

    def _plain(self, changes: Changes, rows: Sequence[int], suffix: str, whole: bool) -> bytes:
        check_suffix(self.labels, suffix)
        plain = PlainLayout(self.labels)
        ids = [{"id": self.ids[row]} for row in rows] if any(self.ids) else [{}] * len(rows)
        added = self._confidences(rows, "label") if whole else [{}] * len(rows)
        records = zip(ids, plain.items(changes, rows), added, strict=True)
        return plain.join([a | b | c for a, b, c in records], suffix, guarded=not whole)

    def _confidences(self, rows: Sequence[int], label_column: str | None) -> list[Record]:
        """None beside labels that only their values give away, where it would pass for labels."""
        key, name = column_key(label_column or "").rpartition(".")[2], "confidence"
        if not self.confidence or not (self.labels.first_class or key in (*LABEL_NAMES, "accept")):
            return [{}] * len(rows)
        sources = (sheet.spread.source for sheet in self.answers.sheets if sheet.spread)
        taken = {column_key(field) for source in sources for field in source.fields}
        while name in taken:
            name = f"merged_{name}"
        return [{name: self.confidence[row]} for row in rows]
