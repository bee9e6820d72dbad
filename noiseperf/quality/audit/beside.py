"""Corrections that a reviewer typed beside the given labels, in a column or field of their own."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.items import Items
from noiseperf.corpus.label_sets import label_key
from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.corpus.marks import with_marks
from noiseperf.errors import InputError, warn
from noiseperf.formats.columns.finding import DOCUMENT_START, ColumnFormat, cells_of
from noiseperf.formats.raw_file import RawFile, lines_of
from noiseperf.formats.records.records import Record, RecordLayout, cell_text
from noiseperf.formats.source_file import SourceFile, listing
from noiseperf.formats.tags import decode, encode

logger = logging.getLogger(__name__)

PREFIX = re.compile(r"[BIESLU]-", re.IGNORECASE)


@dataclass(frozen=True)
class Known:
    """The corpus's labels, as a reviewer may type them."""

    labels: Sequence[str]
    numbered: Sequence[str] = ()  # what labels 0, 1, ... stand for

    def name(self, cell: str) -> str:
        numbers = {str(number): name for number, name in enumerate(self.numbered)}
        return numbers.get(cell.strip(), cell.strip())

    def __contains__(self, cell: str) -> bool:
        name = self.name(cell)
        keys = {label_key(each).casefold() for each in (name, name[2:] * bool(PREFIX.match(name)))}
        return any(label_key(label).casefold() in keys for label in self.labels)


def folded(raw: RawFile, form: ColumnFormat, known: Known) -> RawFile:
    """A column file in which each line's extra tag has taken the given tag's place."""
    lines, moved = list(lines_of(raw.content)), 0
    for number, line in enumerate(lines):
        cells = cells_of(line, form.tabbed)
        own, extra = cells[: form.width], list(filter(str.strip, cells[form.width :]))
        is_token = not line.startswith(("# ", DOCUMENT_START))
        if is_token and len(extra) == 1 and extra[0] in known and own[form.tag] in known:
            own[form.tag], moved = extra[0].strip(), moved + 1
            lines[number] = ("\t" if form.tabbed else " ").join(own) + "\n"
    if not moved:
        return raw
    logger.info("%s: took %d tags from the column that was added", raw.path, moved)
    return RawFile(raw.path, "".join(lines).encode())


def filled_columns(items: Items) -> list[str]:
    """The columns of these items' files that hold something for any of them."""
    records = _source_records(items)
    return list(dict.fromkeys(name for x in records for name in x if cell_text(x[name])))


def with_added_labels(
    file: SourceFile, places: Indices, items: Items, columns: Sequence[str], known: Known
) -> Labels:
    """The file's items at `places`, with any labels that were typed beside.

    `items` are the same in the corpus, and `columns` those that were filled when they were drawn.
    """
    split, drawn = file.split.select(places), set(columns or filled_columns(items))
    # An annotation tool's export has its own way to hold a review.
    if not _fields(file) or file.format == "Label Studio":
        return split
    records = _records([(file, place) for place in places.tolist()])
    if drawn.isdisjoint(records[0]):  # it was converted
        return split
    # A second column of labels may have had gaps. Only then is the whole corpus gone through.
    labelled = [x for x in drawn if any(cell_text(each.get(x)) in known for each in records)]
    olds = _source_records(items) if len(labelled) > 1 else []
    added: dict[str, dict[int, str]] = defaultdict(dict)
    for index, record in enumerate(records):
        old = olds[index] if len(olds) == len(records) else {}
        for name, value in record.items():
            if cell_text(value) and (name not in drawn or not cell_text(old.get(name, name))):
                added[name][index] = cell_text(value)
    if len(records) != len(split.classes):  # a record a sentence, so no cell is one token's
        own = drawn.union(*map(_fields, items.files))
        lists = {name: [each.get(name) for each in records] for name in added if name not in own}
        _refuse([name for name in lists if _names_a_type(lists[name], known)], file.path)
        return split
    # A column that only repeats the labels adds none. It may be their own, which had blanks.
    read = np.where(
        split.known[split.items.unit_rows], np.take(split.labels or [""], split.classes), ""
    )
    names = [
        name
        for name, cells in added.items()
        if any(x in known and known.name(x) != read[unit] for unit, x in cells.items())
    ]
    if len(names) != 1:
        _refuse(names, file.path)
        return split
    cells = added[names[0]]
    if notes := [cell for cell in cells.values() if cell not in known]:
        message = (
            f"{file.path}: in the column {names[0]}, these are no labels of the corpus and were "
            f"taken for notes: {listing(list(dict.fromkeys(notes)))}"
        )
        warn(message)
    typed = {unit: known.name(cell) for unit, cell in cells.items() if cell in known}
    logger.info("%s: took %d labels from the column %s", file.path, len(typed), names[0])
    return _relabelled(split, typed, file.path)


def _fields(file: SourceFile) -> set[str]:
    return set(file.layout.records.fields) if isinstance(file.layout, RecordLayout) else set()


def _source_records(items: Items) -> list[Record]:
    if not items.origins or not all(map(_fields, items.files)):
        return []
    return _records([items.origins[row] for row in range(len(items))])


def _records(items: Sequence[tuple[SourceFile, int]]) -> list[Record]:
    """Of each item or, where a row is a token, of each token."""
    found = {
        file: iter(_records_in(file, [row for each, row in items if each is file]))
        for file in {file for file, _ in items}
    }
    return [record for file, _ in items for record in next(found[file])]


def _records_in(file: SourceFile, rows: list[int]) -> list[list[Record]]:
    assert isinstance(file.layout, RecordLayout)
    if not (tokens := file.layout.records.token_rows):
        return [[record] for record in file.layout.items({}, rows)]
    lines = [file.lines[file.split.units_of(np.array([row]))].tolist() for row in rows]
    wanted, every = set(chain(*lines)), zip(tokens.lines, tokens.iterate(), strict=True)
    by_line = {line: record for line, record in every if line in wanted}
    return [[by_line[line] for line in sentence] for sentence in lines]


def _names_a_type(values: list[object], known: Known) -> bool:
    strings = re.findall(r'"([^"]+)"', json.dumps(values, default=str, ensure_ascii=False))
    types = {label for label in known.labels if label != OUTSIDE}
    return any(each in types or (PREFIX.match(each) and each in known) for each in set(strings))


def _refuse(names: list[str], path: Path) -> None:
    if names:
        raise InputError(
            f"{path} has labels in {listing(names)}, where the corpus has none; "
            "put each correction in place of the given label, and remove them from there"
        )


def _relabelled(split: Labels, typed: dict[int, str], path: Path) -> Labels:
    if not isinstance(split, SpanLabels):
        return with_marks(split, np.array(list(typed)), [[(0, 1, x)] for x in typed.values()])
    tags = encode(split)
    for unit, cell in typed.items():
        tag = cell.capitalize()[:2] + cell[2:] if PREFIX.match(cell) else f"I-{cell}"
        tags[unit] = OUTSIDE if cell.upper() == OUTSIDE else tag
    return decode(split.tokens, tags, split.offsets, lambda _: str(path)).split
