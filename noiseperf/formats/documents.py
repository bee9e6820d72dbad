"""Long documents as sentences. Tokens keep their order, so labels go back to their offsets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from noiseperf.corpus.arrays import Flags, Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Sentences
from noiseperf.corpus.labels import Labels, SpanLabels, concatenate
from noiseperf.formats.changes import Changes, changes_between, with_changes
from noiseperf.formats.plain import PlainLayout
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Record
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

logger = logging.getLogger(__name__)

DOCUMENT_TOKENS = 80  # on average; no corpus of sentences comes near
LEAST_TOKENS, MOST_TOKENS = 5, 150
FULL_STOPS = frozenset(".!?。!?।؟።…")
CLOSERS = frozenset("\"')]”’»」』")


@dataclass(frozen=True, eq=False)
class PlacedFile(SourceFile):
    """A file whose items are not its lines, so that each says where it stands."""

    layout: Any  # a `Layout` but for `select`, which only readers call
    places: Sequence[str] = ()

    def where(self, row: int, token: int = 0) -> str:
        return self.places[row]


def holds_documents(split: Labels) -> bool:
    return isinstance(split, SpanLabels) and len(split.tokens) > DOCUMENT_TOKENS * len(split)


def sentence_offsets(text: SpanLabels, joined: Flags) -> Indices:
    """Cuts after a full stop, or where none comes for long; never before a `joined` token."""
    tokens, offsets = text.tokens, [0]
    for first, end in pairwise(text.offsets.tolist()):
        for at in range(first + LEAST_TOKENS, end - 1):
            length = at - offsets[-1]
            ended = length >= LEAST_TOKENS and _ends_sentence(*tokens[at - 2 : at + 1])
            if (ended or length >= MOST_TOKENS) and not joined[at]:
                offsets.append(at)
        offsets.append(end)
    return np.array(offsets)


def _ends_sentence(before: str, last: str, after: str) -> bool:
    if after in CLOSERS or after in FULL_STOPS or after[0].islower():
        return False
    if last == ".":  # not that of Mr. or J. Smith, nor a decimal point
        return not (before.istitle() and len(before) < 3) and not (before + after).isdecimal()
    return last in FULL_STOPS or (last in CLOSERS and before in FULL_STOPS)


def in_sentences(corpus: Corpus, reading: Reading) -> Corpus:
    """With its noisy documents cut into sentences, if that is what it holds."""
    if not corpus.train.items.origins or not holds_documents(corpus.train):
        return corpus
    splits = {}
    for name, split in corpus.noisy.items():
        files = (replace(x, split=x.split.over(corpus.labels)) for x in split.items.files)
        splits[name] = concatenate([_sentence_file(file, reading).labels for file in files])
    cut = corpus.with_splits(splits)
    if len(cut.given) == len(corpus.given):
        return corpus
    note = (
        f"{len(corpus.given):,} documents are cut into {len(cut.given):,} sentences, "
        "and written back whole"
    )
    logger.info("%s", note)
    votes = corpus.votes and replace(corpus.votes, given=cut.given)
    return replace(cut, notes=(*corpus.notes, note), votes=votes)


def _sentence_file(file: SourceFile, reading: Reading) -> SourceFile:
    """Written whole, it is the file of documents again. For review, it is tokens and tags."""
    documents = file.split
    assert isinstance(documents, SpanLabels)
    offsets = sentence_offsets(documents, (documents.classes > 0) & ~documents.begins)
    split = documents.on(Sentences(documents.tokens, offsets))
    owners = documents.items.unit_rows[split.offsets[:-1]]
    firsts = split.offsets[:-1] - documents.offsets[owners]
    places = [
        file.where(owner, first) + f", from token {first + 1}" * bool(first)
        for owner, first in zip(owners.tolist(), firsts.tolist(), strict=True)
    ]
    layout = SentenceLayout(file, split, owners, reading)
    return PlacedFile(
        file.path, split, file.format, file.lines, layout, encoding=file.encoding, places=places
    )


@dataclass(frozen=True, eq=False)
class SentenceLayout:
    documents: SourceFile
    split: SpanLabels
    owners: Indices  # each sentence's document
    reading: Reading

    @property
    def shape(self) -> object:
        return "sentences"

    @cached_property
    def ids(self) -> list[str | None]:
        return [self.documents.item_id(owner) for owner in self.owners]

    def column(self, choice: str | int) -> list[str]:
        cells = self.documents.layout.column(choice)
        return [cells[owner] for owner in self.owners]

    def whole(self, changes: Changes, suffix: str) -> bytes:
        old = self.documents.split
        new = with_changes(self.split, changes).on(old.items)
        return self.documents.layout.whole(changes_between(old, new), suffix)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[Record]:
        return PlainLayout(self.split).items(changes, rows)

    def join(self, items: list[Record], suffix: str) -> bytes:
        if suffix not in (".json", ".jsonl", ".parquet"):
            return PlainLayout(self.split).join(items, suffix)
        # The reviewed file is read with the corpus's flags.
        text, label = self.reading.text_column or "tokens", self.reading.label_column or "ner_tags"
        named = [{str(text): each["tokens"], str(label): each["ner_tags"]} for each in items]
        return records_bytes(named, suffix)
