"""A record's list of spans, given by characters or by tokens: reading it, and changing it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change
from noiseperf.formats.offsets import (
    PLAIN,
    Bounds,
    Counting,
    Note,
    Span,
    check_spans,
    counting_of,
    disjoint,
    on_tokens,
    token_bounds,
)
from noiseperf.formats.records.records import Record, cell_text, is_rejected, label_like

LABEL_KEYS = ("labels", "label", "type", "entity_group", "entity_type", "tag", "category", "entity")
START_KEYS = ("start", "start_offset", "start_char", "begin")
END_KEYS = ("end", "end_offset", "end_char")


class Sentence(NamedTuple):
    text: str
    bounds: Bounds


def sentence_of(
    record: Record, text_field: str, cut: Callable[[str], Bounds] = token_bounds
) -> Sentence | None:
    """The record's own tokens where it has some that fit, as Prodigy's do; else ours."""
    text, tokens = record.get(text_field), record.get("tokens")
    if isinstance(text, list) and text:
        words = [
            word if isinstance(word, str) and word else cell_text(word) or " " for word in text
        ]
        stops = accumulate(len(word) + 1 for word in words)
        bounds = [(stop - 1 - len(word), stop - 1) for word, stop in zip(words, stops, strict=True)]
        return Sentence(" ".join(words), bounds)
    if not isinstance(text, str) or not text.strip():
        return None
    bounds, position = [], 0
    for token in tokens if isinstance(tokens, list) else []:
        word = token.get("text") if isinstance(token, dict) else token
        if not isinstance(word, str) or not word or (start := text.find(word, position)) < 0:
            return Sentence(text, cut(text))
        position = start + len(word)
        bounds.append((start, position))
    return Sentence(text, bounds or cut(text))


def key_of(entry: Record, keys: tuple[str, ...]) -> str:
    return next((key for key in keys if entry.get(key) is not None), keys[0])


@dataclass(frozen=True)
class Offsets:
    """Entries with a start and an end."""

    model: Any  # an entry of the file, to write others like
    counting: Counting = PLAIN
    past_end: int | None = None  # if tokens are counted: 1 if an end is exclusive, 0 if not

    def read(self, sentence: Sentence, entries: list[Any], note: Note, place: str) -> list[Span]:
        spans, _ = self._on_tokens(sentence, entries, note, place)
        return disjoint([span for span in spans if span], len(sentence.bounds), note)

    def rewritten(self, sentence: Sentence, entries: list[Any], change: Change) -> list[Any]:
        """An entry stays, with all that it holds, unless the change does away with its span."""
        spans, counting = self._on_tokens(sentence, entries, unreported, "")
        were = {(span.start, span.end): span for span in change.old}
        wanted = {(span.start, span.end): span for span in change.new}
        kept: list[tuple[Span | None, Any]] = []
        for entry, span in zip(entries, spans, strict=True):
            if span and (new := wanted.pop((span.start, span.end), None)):
                same = new in (span, were.get((span.start, span.end)))
                kept.append((new, entry if same else _relabelled(entry, new.label)))
            elif span is None or change.hides(span):
                kept.append((span, entry))
        numbers = [each.get("id") for each in entries if isinstance(each, dict)]
        free = max((number + 1 for number in numbers if isinstance(number, int)), default=0)
        for number, new in enumerate(wanted.values(), free):
            after = (i for i, (span, _) in enumerate(kept) if span and span.start > new.start)
            kept.insert(next(after, len(kept)), (new, self._entry(sentence, new, counting, number)))
        return [entry for _, entry in kept]

    def given(self, entry: Any, bounds: Bounds, place: str) -> Span | None:
        """An entry in characters, as the file counts them. None if it labels nothing."""
        try:
            if not isinstance(entry, dict):
                start, end, label = entry
                entry = {"start": start, "end": end, "label": label}
            label = entry.get(key_of(entry, LABEL_KEYS))
            if is_rejected(entry) or label in ([], OUTSIDE, [OUTSIDE]):
                return None
            (label,) = label if isinstance(label, list) else [label]
            if not cell_text(label) or isinstance(label, list | dict):
                raise ValueError
            start, end = entry.get(key_of(entry, START_KEYS)), entry.get(key_of(entry, END_KEYS))
            if start is None:  # Prodigy's token_end is inclusive
                start, end = _characters(bounds, entry["token_start"], entry["token_end"])
            elif self.past_end is not None:
                start, end = _characters(bounds, int(start), int(end) - self.past_end)
            quoted = entry.get("text") if self.past_end is None else None
            return Span(
                int(start), int(end), cell_text(label), quoted if isinstance(quoted, str) else None
            )
        except (ValueError, TypeError, LookupError, OverflowError):
            raise InputError(
                f"{place}: {str(entry)[:80]} is no span of this text; "
                "give it a start, an end and one label"
            ) from None

    def _on_tokens(
        self, sentence: Sentence, entries: list[Any], note: Note, place: str
    ) -> tuple[list[Span | None], Counting]:
        """Each entry's tokens, and how its characters were counted."""
        text, bounds = sentence
        each = [self.given(entry, bounds, place) for entry in entries]
        given = [span for span in each if span]
        counting = counting_of(given, text, bounds, self.counting)
        spans = counting.converted(given, text)
        check_spans(spans, text, place)
        for old, new in zip(given, spans, strict=True):
            if old is not new and old != new:
                note(f"offsets counted {counting.how}; converted")
        for _ in range(len(each) - len(given)):
            note("a span that was rejected, or has no label; dropped")
        found = iter(on_tokens(spans, bounds, note) if spans else [])
        return [span and next(found) for span in each], counting

    def _entry(self, sentence: Sentence, span: Span, counting: Counting, number: int) -> Any:
        text, bounds = sentence
        first, stop = bounds[span.start][0], bounds[span.end - 1][1]
        if self.past_end is None:
            offsets = counting.offsets(text)
            start, end = offsets[first], offsets[stop]
        else:
            start, end = span.start, span.end - 1 + self.past_end
        if isinstance(self.model, list):
            return [start, end, label_like(self.model[2], span.label)]
        model = self.model or {"start": 0, "end": 0, "label": ""}
        label_key = key_of(model, LABEL_KEYS)
        known = {
            "id": number if isinstance(model.get("id"), int) else f"s{start}e{end}",
            **dict.fromkeys(START_KEYS, start),
            **dict.fromkeys(END_KEYS, end),
            **dict.fromkeys(("text", "word", "entity"), text[first:stop]),
            **{"token_start": span.start, "token_end": span.end - 1},
            label_key: label_like(model.get(label_key), span.label),
        }
        return {key: known[key] for key in model if key in known}


def _characters(bounds: Bounds, first: int, last: int) -> tuple[int, int]:
    if not 0 <= first <= last:
        raise ValueError
    return bounds[first][0], bounds[last][1]


def _relabelled(entry: Any, label: str) -> Any:
    if isinstance(entry, dict):
        key = key_of(entry, LABEL_KEYS)
        return entry | {key: label_like(entry[key], label)}
    return [*entry[:2], label_like(entry[2], label)]


def unreported(repair: str) -> None:
    """Repairs were reported when the file was read."""
