"""An audit file as its reviewer hands it back: sorted, retyped, or saved by a spreadsheet."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Indices
from noiseperf.corpus.label_sets import label_key, ordered
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError, warn
from noiseperf.formats.columns.layout import ColumnLayout
from noiseperf.formats.files import columns
from noiseperf.formats.raw_file import RawFile, other_encoding
from noiseperf.formats.reading import parse_file
from noiseperf.formats.source_file import SourceFile, announce, listing
from noiseperf.formats.tables import is_workbook, read_bytes
from noiseperf.options import Reading
from noiseperf.quality.audit.beside import Known, folded, with_added_labels
from noiseperf.store.files import PathLike

logger = logging.getLogger(__name__)

# What a spreadsheet takes for a number, date, truth value or formula, and writes back its own way.
REWRITABLE = re.compile(r".*\d.*|true|false|[=+@#'-].+", re.IGNORECASE)
Words = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Returned:
    positions: Indices  # in the plan, ascending
    given: Labels
    true: Labels  # the corpus's text, with the reviewer's labels


def read_returned(
    path: PathLike, labelled: Corpus, rows: Indices, reviewed: int, options: Reading
) -> Returned:
    """`rows` are those drawn, with −1 for any to leave out. The first `reviewed` must be there."""
    sources = labelled.given.items.files
    scheme = sources[0].scheme if sources else None
    reading = replace(options, expected_scheme=scheme, reviewed=True)
    known = Known(labelled.labels, reading.names or ())
    file = announce(_parse(Path(path), reading, sources, known))
    corpus, found = labelled.given, len(file.split)
    if file.split.task != corpus.task:
        raise InputError(f"{path} is for {file.split.task}, but the corpus for {corpus.task}")
    if not reviewed <= found <= len(rows):
        half = "; if you stopped part way, say where with --reviewed N" * (found < reviewed)
        raise InputError(
            f"{path} holds {found} labelled sentences or texts, but {len(rows)} were drawn; "
            f"change only the labels, and keep every item{half}"
        )
    positions = np.flatnonzero(rows[:found] >= 0)
    given = corpus.select(rows[positions])
    places = _places(file, positions, given)
    if reviewed < len(rows) and (places != positions).any():
        raise InputError(
            f"{path} is no longer in the order in which it was drawn, so its first {reviewed} "
            "items are no fair sample; finish the review, or restore the order"
        )
    origins = [given.items.origins[row] for row in range(len(given))] if given.items.origins else []
    theirs = respelt(with_added_labels(file, places, origins, known), corpus.labels)
    if new := [label for label in theirs.labels if label not in corpus.labels]:
        _question(new, corpus.labels, path)
    true = replace(given, labels=theirs.labels, classes=theirs.classes)
    if isinstance(true, SpanLabels) and isinstance(theirs, SpanLabels):
        true = replace(true, begins=theirs.begins)
    return Returned(positions, given, true)


def _parse(path: Path, reading: Reading, sources: list[SourceFile], known: Known) -> SourceFile:
    if sources and sources[0].format == "columns" and isinstance(sources[0].layout, ColumnLayout):
        raw = RawFile(path, read_bytes(path), other_encoding(reading.encoding))
        same_kind = not is_workbook(raw.stored)
        if same_kind and (edited := folded(raw, sources[0].layout.form, known)) is not raw:
            return columns.read(edited, reading)
    return parse_file(path, reading)


def _places(file: SourceFile, positions: Indices, given: Labels) -> Indices:
    """Where each drawn item now lies in the file."""
    found, drawn = file.split.items.words(), given.items.words()
    places = np.array(
        [at if found[at] == key else -1 for at, key in zip(positions, drawn, strict=True)]
    )
    tagging = isinstance(given, SpanLabels)

    def loosely(words: Words) -> Hashable:
        return tagging and len(words), *(word for word in words if not REWRITABLE.fullmatch(word))

    for key_of in (tuple, loosely):
        _match(places, found, drawn, key_of)
    if (places < 0).any():
        index = int(np.argmin(places))
        spare = np.setdiff1d(np.arange(len(found)), places)
        at = positions[index] if positions[index] in spare else spare[0]
        raise InputError(
            f"{file.where(int(at))}: expected the text {' '.join(drawn[index])[:60]!r} but found "
            f"{' '.join(found[at])[:60]!r}; change only the labels. A spreadsheet rewrites dates "
            "and numbers unless it opens the column as text"
        )
    if rewritten := sum(found[at] != key for at, key in zip(places, drawn, strict=True)):
        logger.info(
            "%s: dates or numbers were rewritten in %d items, as spreadsheets do; "
            "only the labels are used",
            file.path,
            rewritten,
        )
    return places


def _match(
    places: Indices, found: list[Words], drawn: list[Words], key_of: Callable[[Words], Hashable]
) -> None:
    """Give each item that has no place yet the first free one of the same key."""
    free = defaultdict(list)
    for at in np.setdiff1d(np.arange(len(found)), places)[::-1]:
        free[key_of(found[at])].append(at)
    for index in np.flatnonzero(places < 0):
        if same := free[key_of(drawn[index])]:
            places[index] = same.pop()


def respelt(split: Labels, known: tuple[str, ...]) -> Labels:
    """Labels typed in another letter case, or as another form of one number, are the corpus's."""
    alike = defaultdict(list)
    for label in known:
        alike[_spelling(label)].append(label)
    names = [
        same[0] if len(same := alike[_spelling(label)]) == 1 else label for label in split.labels
    ]
    used = [names[index] for index in np.unique(split.classes)]
    labels = ordered([*known, *used], tagging=isinstance(split, SpanLabels))
    numbers = np.array([labels.index(name) if name in labels else 0 for name in names])
    return replace(split, labels=labels, classes=numbers[split.classes])


def _spelling(label: str) -> Hashable:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return label_key(label).casefold()


def _question(new: list[str], known: tuple[str, ...], path: PathLike) -> None:
    dated = re.compile(r"\d+[-/.:]\w+.*|\w+-\d+")
    if any(map(dated.fullmatch, new)) and any(map(dated.fullmatch, known)):
        raise InputError(
            f"{path} has labels that the corpus lacks: {listing(new)}; a spreadsheet may have "
            f"taken {listing(known)} for dates. Type them again, in a column formatted as text"
        )
    message = f"{path} has labels that the corpus lacks, unless they are typos: {listing(new)}"
    warn(message)
