"""Character-span exports of annotation tools: Prodigy, Doccano and Label Studio."""

import json
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from noiseperf.corpus.corpus_file import LABEL_NAMES, TEXT_NAMES, CorpusFile, Reading, listing
from noiseperf.corpus.formats.records import Ledger, Record, Records, cell_text, is_rejected
from noiseperf.corpus.labels import ordered
from noiseperf.corpus.offsets import (
    Bounds,
    Span,
    checked,
    disjoint,
    on_tokens,
    token_bounds,
    tokens_at,
)
from noiseperf.corpus.splits import OUTSIDE, TaggedSplit
from noiseperf.corpus.tags import check_lengths
from noiseperf.errors import InputError

SPAN_NAMES = ("spans", "entities", "label", "labels")
Note = Callable[[str], None]


def _decoded(value: Any) -> Any:
    """Spans in a CSV cell are JSON."""
    if isinstance(value, str) and value.startswith(("[{", "[[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return [] if value in (None, "", "[]") else value


def _are_spans(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, dict):
        return bool({"start", "start_offset", "token_start"} & set(first)) and bool(
            {"label", "labels", "type"} & set(first)
        )
    return isinstance(first, list) and len(first) == 3


def find_span_field(records: Records, reading: Reading) -> str | None:
    """The field of character spans, if these records have one and no tags for their tokens."""
    if reading.label_column is None and len(records.named(("tokens", "ner_tags"))) == 2:
        return None
    found = [
        name
        for name in records.chosen(reading.label_column) or records.fields
        if any(_are_spans(_decoded(value)) for value in records.values(name))
    ]
    named = [name for name in records.named(SPAN_NAMES) if name in found]
    if len(found) > 1 and not named:
        raise InputError(f"{records.path}: {listing(found)} hold spans; choose with --label-column")
    return next(iter(named or found or _empty_span_fields(records)), None)


def _empty_span_fields(records: Records) -> list[str]:
    """A few sentences may well have no entity at all. With a label, they are classified texts."""
    labels = records.named((*LABEL_NAMES, *SPAN_NAMES))
    if any(_decoded(value) for name in labels for value in records.values(name)):
        return []
    return [
        name
        for name in records.named(SPAN_NAMES)
        if records.named(TEXT_NAMES) and any(row.get(name) in ([], "[]") for row in records.sample)
    ]


def read_spans(records: Records, span_field: str, reading: Reading) -> CorpusFile:
    text_fields = records.chosen(reading.text_column) or records.named((*TEXT_NAMES, "data"))
    if not text_fields:
        raise InputError(f"{records.path}: no text for the spans; name its field by --text-column")
    text_field, ledger = text_fields[0], Ledger(records)
    tokens: list[str] = []
    entities: list[tuple[int, int, str]] = []
    owners: list[int] = []
    offsets = array("q", [0])
    for index, record in enumerate(records.iterate()):
        note = partial(ledger.note, index=index)
        text = record.get(text_field)
        if is_rejected(record):
            note("not accepted in the annotation tool; skipped")
        elif not isinstance(text, str) or not text.strip():
            note("no text; skipped")
        else:
            words, spans = _sentence(record, text, span_field, note, records.where(index))
            entities += [(len(tokens) + s.start, len(tokens) + s.end, s.label) for s in spans]
            owners += [index] * len(spans)
            tokens += words
            offsets.append(len(tokens))
            ledger.kept.append(index)
    ledger.check_not_empty()
    labels = ledger.respelled([label for _, _, label in entities], owners)
    entities = [
        (start, end, label) for (start, end, _), label in zip(entities, labels, strict=True)
    ]
    split = _split(tokens, np.array(offsets), entities, records)
    check_lengths(split.offsets, lambda u: records.where(ledger.kept[split.sentence_of_token[u]]))
    model: Any = next(
        (v[0] for v in map(_decoded, records.values(span_field)) if _are_spans(v)), {}
    )

    def relabel(record: Record, sentence: TaggedSplit) -> Record:
        text = record[text_field]
        bounds = _bounds(record, text)
        new = [
            _like(model, text, bounds, Span(start, end, sentence.labels[kind]), number)
            for number, (start, end, kind) in enumerate(sentence.spans().tolist())
        ]
        as_cell = isinstance(record.get(span_field), str)
        return record | {span_field: json.dumps(new, ensure_ascii=False) if as_cell else new}

    return ledger.corpus_file(split, relabel, [f"character spans in {span_field}"])


def _split(
    tokens: list[str], offsets: Any, entities: list[tuple[int, int, str]], records: Records
) -> TaggedSplit:
    labels = ordered((label for _, _, label in entities), tagging=True, source=records.path)
    index = {label: number for number, label in enumerate(labels)}
    classes, begins = np.zeros(len(tokens), np.int64), np.zeros(len(tokens), bool)
    for start, end, label in entities:
        classes[start:end], begins[start] = index[label], True
    return TaggedSplit(labels, tokens, offsets, classes, begins)


def _bounds(record: Record, text: str) -> Bounds:
    """Prodigy's own tokens where they fit the text, else ours."""
    tokens = record.get("tokens")
    if not isinstance(tokens, list) or not tokens:
        return token_bounds(text)
    bounds, position = [], 0
    for token in tokens:
        word = token.get("text") if isinstance(token, dict) else token
        if not isinstance(word, str) or not word or (start := text.find(word, position)) < 0:
            return token_bounds(text)
        position = start + len(word)
        bounds.append((start, position))
    return bounds


def _sentence(
    record: Record, text: str, span_field: str, note: Note, place: str
) -> tuple[list[str], list[Span]]:
    bounds, entries = _bounds(record, text), _decoded(record.get(span_field))
    if not isinstance(entries, list):
        raise InputError(
            f"{place}: {span_field} is {str(entries)[:40]!r}; expected a list of spans"
        )
    spans = []
    for entry in entries:
        if isinstance(entry, dict) and is_rejected(entry):
            note("a rejected span; dropped")
        else:
            spans.append(_span(entry, bounds, place))
    spans = on_tokens(checked(spans, text, bounds, note, place), bounds, note)
    return tokens_at(text, bounds), disjoint(spans, len(bounds), note)


def _span(entry: Any, bounds: Bounds, place: str) -> Span:
    try:
        if not isinstance(entry, dict):
            start, end, label = entry
            entry = {"start": start, "end": end, "label": label}
        if "start" in entry or "start_offset" in entry:
            start, end = (entry.get(key, entry.get(f"{key}_offset")) for key in ("start", "end"))
        else:  # Prodigy's token_end is inclusive
            start, end = bounds[entry["token_start"]][0], bounds[entry["token_end"]][1]
        (label,) = entry.get("labels") or [entry.get("label", entry.get("type"))]
        if cell_text(label) in ("", OUTSIDE) or isinstance(label, list | dict):
            raise ValueError
        quoted = entry.get("text")
        return Span(
            int(start), int(end), cell_text(label), quoted if isinstance(quoted, str) else None
        )
    except (ValueError, TypeError, LookupError, OverflowError):
        raise InputError(
            f"{place}: {str(entry)[:80]} is no span; give it a start, an end and one label"
        ) from None


def _like(model: Any, text: str, bounds: Bounds, span: Span, number: int) -> Any:
    """A span of tokens, written as the file writes its own."""
    start, end = bounds[span.start][0], bounds[span.end - 1][1]
    if isinstance(model, list):
        return [start, end, span.label]
    known = {
        "id": number,
        **{"start": start, "end": end, "start_offset": start, "end_offset": end},
        **{"token_start": span.start, "token_end": span.end - 1, "text": text[start:end]},
        **{"label": span.label, "type": span.label, "labels": [span.label]},
    }
    return {key: known[key] for key in model or ("start", "end", "label") if key in known}
