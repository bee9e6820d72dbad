"""Long documents as sentences. Tokens keep their order, so labels go back to their offsets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from noiseperf.corpus.items import Flags, Indices, Sentences
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.formats.annotators.votes import Votes
from noiseperf.formats.changes import Changes, changes_between
from noiseperf.formats.offsets import Span
from noiseperf.formats.plain import PlainLayout
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Record
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading
from noiseperf.quality.merge.merged_file import PlacedFile

DOCUMENT_TOKENS = 80  # on average; no corpus of sentences comes near
LEAST_TOKENS, MOST_TOKENS = 5, 150
FULL_STOPS = frozenset(".!?。!?।؟።…")
CLOSERS = frozenset("\"')]”’»」』")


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


def _continuing(split: SpanLabels) -> Flags:
    return (split.classes > 0) & ~split.begins


def by_sentence(votes: Votes) -> Votes:
    """The same votes, with an answer for each sentence. No annotator's entity is cut."""
    text, answers = votes.text, votes.answers
    if not (
        isinstance(text, SpanLabels) and isinstance(answers, SpanLabels) and holds_documents(text)
    ):
        return votes
    offsets = sentence_offsets(text, np.bincount(votes.unit, _continuing(answers)) > 0)
    starts = np.flatnonzero(np.isin(votes.unit, offsets))
    cut = answers.on(Sentences(answers.tokens, np.append(starts, len(votes.unit))))
    return Votes(
        cut, np.searchsorted(offsets, votes.unit[starts]), votes.voter[starts], votes.names
    )


def sentence_file(file: SourceFile, reading: Reading) -> SourceFile:
    """Written whole, it is the file of documents again. For review, it is tokens and tags."""
    documents = file.split
    assert isinstance(documents, SpanLabels)
    split = documents.on(
        Sentences(documents.tokens, sentence_offsets(documents, _continuing(documents)))
    )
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

    def whole(self, changes: Changes, suffix: str) -> bytes:
        old = self.documents.split
        assert isinstance(old, SpanLabels)
        labels = tuple(
            dict.fromkeys([*old.labels, *(s.label for c in changes.values() for s in c.new)])
        )
        spans = old.spans()
        kept = spans[~np.isin(self.split.items.unit_rows[spans[:, 0]], list(changes))]
        added = [self._flat(row, span, labels) for row in changes for span in changes[row].new]
        spans = np.array([*kept, *added], dtype=np.int64).reshape(-1, 3)
        new = replace(old, labels=labels).with_spans(spans)
        return self.documents.layout.whole(changes_between(old, new), suffix)

    def _flat(self, row: int, span: Span, labels: tuple[str, ...]) -> tuple[int, int, int]:
        start = self.split.offsets[row]
        return start + span.start, start + span.end, labels.index(span.label)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[Record]:
        return PlainLayout(self.split).items(changes, rows)

    def join(self, items: list[Record], suffix: str) -> bytes:
        if suffix not in (".json", ".jsonl", ".parquet"):
            return PlainLayout(self.split).join(items, suffix)
        # The reviewed file is read with the corpus's flags.
        text, label = self.reading.text_column or "tokens", self.reading.label_column or "ner_tags"
        named = [{str(text): each["tokens"], str(label): each["ner_tags"]} for each in items]
        return records_bytes(named, suffix)
