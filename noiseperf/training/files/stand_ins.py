"""Records with labels missing. The readers pass over those, so each first gets a stand-in."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.records.records import Record, cell_text
from noiseperf.formats.records.token_lists import as_list
from noiseperf.formats.source_file import (
    LABEL_NAMES,
    TAG_NAMES,
    TEXT_NAMES,
    TOKEN_NAMES,
    column_index,
    listing,
)
from noiseperf.formats.tables import MISSING, column_key
from noiseperf.formats.tags import is_tag
from noiseperf.options import Reading
from noiseperf.training.model import TrainedModel

NO_LABEL = {*MISSING, "_", "?", "-1", "[]"}
SURE_NAMES = {
    "tagging": ("spans", "entities", *TAG_NAMES),
    "classification": ("accept", "label", "labels"),
    "choice": ("label", "answer", "answerkey", "answer_key", "correct", "answer_index", "gold"),
}
CLASS, TAG, TAGS, SPANS = "label", "tag", "ner_tags", "spans"  # also the names of new fields


@dataclass
class StandIns:
    """The first records that it sees decide where the labels go, and how they are written."""

    model: TrainedModel
    path: Path
    reading: Reading
    label: str = ""  # the field
    kind: str = CLASS
    text: str = ""  # a tagger's field
    own: list[Any] = field(default_factory=list)  # the file's own labels
    numbered: bool = False  # labels are numbers that have names
    settled: tuple[str, int] | None = None

    def settle(self, how: str, items: int) -> None:
        """Note that what was just put in are the model's own labels, so no reader is needed."""
        self.settled = how, items

    def values(
        self, records: list[Record], class_names: Mapping[str, Sequence[str]] | None = None
    ) -> dict[int, Any]:
        """By record, what its label field is to hold. Records that have a label are left out."""
        if not self.label:
            self._decide(records, class_names or {})
        if self.kind == SPANS and not self.own:
            return self._spans(records)
        labels = cycle(self.own or self._classes(records))
        return {
            index: self._stand_in(record, next(labels))
            for index, record in enumerate(records)
            if self._is_blank(record.get(self.label)) and self._has_text(record)
        }

    def _decide(self, records: list[Record], class_names: Mapping[str, Sequence[str]]) -> None:
        names = list(dict.fromkeys(name for record in records for name in record))
        filled = {
            name: [each[name] for each in records if not self._is_blank(each.get(name))]
            for name in names
        }
        label = self._label_field(filled)
        self.own = filled.get(label, [])
        self.numbered = label in filled and bool(self.reading.names or label in class_names)
        if self.model.task == "tagging":
            self.text = self._text_field({name: filled[name] for name in names if name != label})
            self.kind = _tagging_kind(self.text, filled.get(self.text, []), self.own)
        self.label = label or self.kind
        if not self.text and self.model.task == "tagging" and not self.own:
            raise InputError(
                f"{self.path}: cannot tell which of {listing(names)} holds the text; "
                "name it with --text-column"
            )

    def _label_field(self, filled: dict[str, list[Any]]) -> str:
        """One that is named so, or holds the model's labels. Any other is left as it is."""
        names, choice = list(filled), self.reading.label_column
        if choice is not None:
            there = str(choice).lstrip("-").isdecimal() or _named(names, [column_key(str(choice))])
            return names[column_index(choice, names, self.path)] if there else str(choice)
        usual = [n for n in _named(names, LABEL_NAMES) if not filled[n] or self._ours(filled[n])]
        # A column of 0 and 1 may be anything, so numbers count only where there is no header.
        alike = [
            name
            for name in reversed(names)
            if self._ours(filled[name])
            and (name.isdecimal() or not all(cell_text(v).isdecimal() for v in filled[name]))
        ]
        return next(iter([*_named(names, SURE_NAMES[self.model.task]), *usual, *alike]), "")

    def _ours(self, values: list[Any]) -> bool:
        tagging = self.model.task == "tagging"
        cells = [cell_text(c) for v in values[:100] for c in (_list(v) if tagging else [v])]
        known = is_tag if tagging else self.model.labels.__contains__
        return 2 * sum(map(known, cells)) > len(cells)

    def _text_field(self, filled: dict[str, list[Any]]) -> str:
        names = list(filled)
        if self.reading.text_column is not None:
            return names[column_index(self.reading.text_column, names, self.path)]
        flat = [n for n in names if any(isinstance(v, str) or as_list(v) for v in filled[n][:1])]
        wordy = [n for n in flat if any(len(_list(value)) > 1 for value in filled[n])]
        return next(
            iter(_named(flat, (*TOKEN_NAMES, *TEXT_NAMES)) or wordy * (len(wordy) == 1)), ""
        )

    def _is_blank(self, value: Any) -> bool:
        cells = as_list(value)
        texts = map(cell_text, [value] if cells is None else cells)
        return all(text.casefold() in NO_LABEL and text not in self.model.labels for text in texts)

    def _has_text(self, record: Record) -> bool:
        if self.text:
            return bool(_list(record.get(self.text)))
        return any(cell_text(value) for name, value in record.items() if name != self.label)

    def _classes(self, records: list[Record]) -> list[Any]:
        labels: list[Any] = [0] if self.numbered else list(self.model.labels)
        if all(str(label) == cell_text(label).lstrip("0").zfill(1) for label in labels):
            labels = [int(label) if str(label).isdecimal() else label for label in labels]
        listed = any(isinstance(record.get(self.label), list) for record in records)
        return [[label] for label in labels] if listed and self.kind == CLASS else labels

    def _stand_in(self, record: Record, like: Any) -> Any:
        if self.kind == CLASS or (self.kind == TAG and self.own):
            return like
        if self.kind == SPANS:
            return []
        tag = 0 if self.numbered else OUTSIDE
        if self.kind == TAG:
            return tag
        tag = Counter(_list(like)).most_common(1)[0][0] if self.own else tag
        tags = [tag] * len(_list(record[self.text]))
        spaced = self.own and as_list(like) is None
        return " ".join(map(str, tags)) if spaced else tags

    def _spans(self, records: list[Record]) -> dict[int, Any]:
        """With no span in the file to take after, the model's own go in at once."""
        texts = {n: each[self.text] for n, each in enumerate(records) if self._has_text(each)}
        found: list[Any] = self.model.entities(map(str, texts.values()))
        if column_key(self.label) in ("label", "labels"):  # as Doccano writes them
            found = [[[s["start"], s["end"], s["label"]] for s in spans] for spans in found]
        self.settle(f"texts in {self.text}, character spans in {self.label}", len(texts))
        return dict(zip(texts, found, strict=True))


def _tagging_kind(name: str, texts: list[Any], own: list[Any]) -> str:
    """Tags go with tokens, and spans with uncut text."""
    if any(json.dumps(value, default=str).lstrip('"').startswith(("[[", "[{")) for value in own):
        return SPANS
    if any(map(as_list, texts)):
        return TAGS
    if column_key(name) not in TEXT_NAMES and 2 * sum(" " in str(t) for t in texts) < len(texts):
        return TAG
    return TAGS if own or column_key(name) in TOKEN_NAMES else SPANS


def _named(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    return [name for key in wanted for name in names if column_key(name) == key]


def _list(value: Any) -> list[Any]:
    found = as_list(value)
    return cell_text(value).split() if found is None else found
