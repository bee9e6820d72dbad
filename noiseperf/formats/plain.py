"""A split that came from no file, as a SourceFile that can be written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.changes import Changes
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Record
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tags import NO_TAG, Spelling, encode


def plain_file(split: Labels, name: str) -> SourceFile:
    rows = split.items.unit_rows
    return SourceFile(Path(name), split, "Corpus", rows + 1, PlainLayout(split), line_word="item")


@dataclass(frozen=True, eq=False)
class PlainLayout:
    """Texts are records. Sentences are a column file, unless the suffix asks for records."""

    split: Labels

    @property
    def shape(self) -> object:
        return self.split.task

    @cached_property
    def ids(self) -> Sequence[None]:
        return [None] * len(self.split)

    def column(self, choice: str | int) -> Sequence[str]:
        raise InputError(f"a Corpus has no column {choice!r}; give its file, or a table")

    def select(self, rows: Indices) -> Self:
        return type(self)(self.split.select(rows))

    def whole(self, changes: Changes, suffix: str) -> bytes:
        return self.join(self.items(changes, range(len(self.split))), suffix, guarded=False)

    def items(self, changes: Changes, rows: Sequence[int]) -> list[Record]:
        some = self.split.select(np.array(rows, dtype=np.int64))
        records: list[Record] = []
        known = self.split.known
        if isinstance(some, SpanLabels):
            flat = encode(some)
            for row, (start, end) in zip(rows, pairwise(some.offsets), strict=True):
                tags = flat[start:end]
                if row in changes:
                    tags = Spelling().retag(tags, changes[row])
                elif not known[row]:
                    tags = [NO_TAG] * len(tags)
                records.append({"tokens": some.tokens[start:end], "ner_tags": tags})
            return records
        for at, row in enumerate(rows):
            choices = {"choices": list(some.choices[at])} if some.choices else {}
            label = changes.get(row, some.labels[some.classes[at]] if known[row] else None)
            records.append({"text": some.texts[at], **choices, "label": label})
        return records

    def join(self, items: list[Record], suffix: str, guarded: bool = True) -> bytes:
        if self.split.task != "tagging" or suffix in (".jsonl", ".json", ".parquet"):
            return records_bytes(items, suffix, guarded=guarded)
        sentences = [zip(item["tokens"], item["ner_tags"], strict=True) for item in items]
        if suffix in (".csv", ".xlsx"):
            rows = [
                {"sentence_id": number, "token": token, "tag": tag}
                for number, pairs in enumerate(sentences, 1)
                for token, tag in pairs
            ]
            return records_bytes(rows, suffix, guarded=guarded)
        blocks = ("".join(f"{token}\t{tag}\n" for token, tag in pairs) for pairs in sentences)
        return "".join(f"{block}\n" for block in blocks).encode()
