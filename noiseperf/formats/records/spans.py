"""Records with a text and a list of spans, as annotation tools and LLM pipelines write them."""

import ast
import json
import warnings
from array import array
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from noiseperf.corpus.items import Sentences
from noiseperf.corpus.label_sets import ordered
from noiseperf.corpus.labels import SpanLabels
from noiseperf.errors import InputError
from noiseperf.formats.changes import Change
from noiseperf.formats.offsets import Bounds, Span, token_bounds, tokens_at, usual_counting
from noiseperf.formats.records.json_edits import edited_json
from noiseperf.formats.records.mentions import Mentions, keys_of
from noiseperf.formats.records.records import Ledger, Record, Records
from noiseperf.formats.records.span_entries import (
    END_KEYS,
    LABEL_KEYS,
    START_KEYS,
    Offsets,
    key_of,
    sentence_of,
)
from noiseperf.formats.records.verdicts import Verdicts, is_binary
from noiseperf.formats.source_file import LABEL_NAMES, TEXT_NAMES, TOKEN_NAMES, SourceFile, listing
from noiseperf.formats.tags import check_lengths
from noiseperf.options import Reading

SPAN_NAMES = ("spans", "entities", "label", "labels", "ner")
SENTENCE_NAMES = (*TEXT_NAMES, "data", "tokenized_text", *TOKEN_NAMES)
COUNTED_EXAMPLES = 100
BINARY = "a yes or no to one span, as from ner.teach, which leaves the other tokens unlabelled"


def entries_of(value: Any) -> Any:
    """A field's spans as a list. Entities may be grouped by type: {"PER": ["Ann"]}."""
    value = _parsed(value)
    groups = [words or [] for words in value.values()] if isinstance(value, dict) else [None]
    if all(type(group) is list and all(type(x) is str for x in group) for group in groups):
        return [[words, label] for label in value for words in value[label] or []]
    return value


def _parsed(value: Any) -> Any:
    """Spans in a table's cell are JSON, or as Python prints them."""
    if isinstance(value, str) and value.startswith(("[{", "[[", "[(", '{"', "{'", "{}")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        unreadable = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
        with suppress(*unreadable), warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return [] if value in (None, "", "[]") else value


def _are_spans(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, dict):
        return bool({*START_KEYS, "token_start"} & set(first)) and bool({*LABEL_KEYS} & set(first))
    return isinstance(first, list) and len(first) == 3


def _are_mentions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and bool(keys_of(value[0]))


def find_span_field(records: Records, reading: Reading) -> str | None:
    """The field of spans, if these records have one and no tags for their tokens."""
    if reading.label_column is None and len(records.named(("tokens", "ner_tags"))) == 2:
        return None
    found = [
        name
        for name in records.chosen(reading.label_column) or records.fields
        if any(_are_spans(entries_of(value)) for value in records.values(name))
    ]
    if not found and records.named(TEXT_NAMES) and not _has_classes(records, reading):
        fields = records.chosen(reading.label_column) or records.fields
        fields = [name for name in fields if _may_name_entities(records, name)]
        listed = {name: map(entries_of, records.values(name)) for name in fields}
        found = [name for name in fields if any(map(_are_mentions, listed[name]))]
    named = [name for name in records.named(SPAN_NAMES) if name in found]
    if len(found) > 1 and not named:
        raise InputError(f"{records.path}: {listing(found)} hold spans; choose with --label-column")
    return next(iter(named or found or _empty_span_fields(records, reading)), None)


def _may_name_entities(records: Records, name: str) -> bool:
    """Lists of words under keys could be anything, such as choices, unless the field says so."""
    grouped = any(isinstance(_parsed(value), dict) for value in records.values(name))
    return not grouped or name in records.named(("entities", "ner"))


def _has_classes(records: Records, reading: Reading) -> bool:
    """Entities beside a class, as in intent data, are not what the file is labelled with."""
    values = (value for name in records.named(LABEL_NAMES) for value in records.values(name))
    plain = any(not isinstance(_parsed(value), list) for value in values)
    return plain and reading.label_column is None


def _empty_span_fields(records: Records, reading: Reading) -> list[str]:
    """A few sentences may well have no entity at all. With a label, they are classified texts."""
    chosen = records.chosen(reading.label_column)
    labels = chosen or records.named((*LABEL_NAMES, *SPAN_NAMES))
    if any(entries_of(value) for name in labels for value in records.values(name)):
        return []
    return [
        name
        for name in chosen or records.named(SPAN_NAMES)
        if records.named((*TEXT_NAMES, "tokenized_text"))
        if any(row.get(name) in ([], "[]") for row in records.sample)
    ]


def read_spans(records: Records, span_field: str, reading: Reading) -> SourceFile:
    text_field, ledger = _text_field(records, span_field, reading), Ledger(records)
    cut = reading.tokeniser or token_bounds
    style, remark = _style(records, text_field, span_field)
    verdicts, labelled, missing = Verdicts(records, reading.reviewed), [], []
    tokens: list[str] = []
    entities: list[tuple[int, int]] = []
    labels: list[str] = []
    owners: list[int] = []
    offsets = array("q", [0])
    for index, record in enumerate(records.iterate()):
        note, entries = partial(ledger.note, index=index), entries_of(record.get(span_field))
        if why := BINARY if is_binary(record) else verdicts.against(record, index):
            ledger.skip(why, index)
            continue
        if not (sentence := sentence_of(record, text_field, cut)):
            ledger.skip("no text", index)
            continue
        try:
            place = records.where(index)
            spans = style.read(sentence, _listed(entries, span_field, place), note, place)
        except InputError as error:
            ledger.fault(error, index)
            continue
        entities += [(len(tokens) + span.start, len(tokens) + span.end) for span in spans]
        labels += [span.label for span in spans]
        owners += [index] * len(spans)
        tokens += tokens_at(*sentence)
        offsets.append(len(tokens))
        ledger.kept.append(index)
        labelled.append(bool(entries))
        missing.append(not entries and (verdicts.unreached(record) or span_field in records.added))
        if missing[-1]:
            ledger.lack("not annotated", index)
    ledger.check_not_empty()
    split = _split(tokens, np.array(offsets), entities, ledger.respelled(labels, owners), records)
    split = replace(split, missing=np.array(missing) if any(missing) else None)
    check_lengths(split.offsets, lambda u: records.where(ledger.kept[split.items.unit_rows[u]]))

    def relabel(record: Record, change: Change) -> Record:
        old, sentence = record.get(span_field), sentence_of(record, text_field, cut)
        old = "" if old is None and records.tabular else old
        assert sentence
        new = style.rewritten(sentence, entries_of(old), change)
        return {span_field: _like(old, new), **_relations(record, entries_of(old), new)}

    doubts = [] if reading.reviewed else list(verdicts.doubts(ledger.kept, labelled))
    return ledger.corpus_file(
        split, relabel, (text_field, span_field), [f"{remark} in {span_field}"], repairs=doubts
    )


def _relations(record: Record, old: list[Any], new: list[Any]) -> Record:
    """Less those of spans that are gone, as a patch. Doccano ends its import at such a one."""
    before, after = ([x.get("id") for x in each if isinstance(x, dict)] for each in (old, new))
    gone = [name for name in before if name is not None and name not in after]
    relations = _parsed(record.get("relations"))
    if not gone or not isinstance(relations, list):
        return {}
    ends = ((x.get("from_id"), x.get("to_id")) if isinstance(x, dict) else () for x in relations)
    kept = [x for x, two in zip(relations, ends, strict=True) if not any(y in gone for y in two)]
    return {"relations": _like(record["relations"], kept)} if kept != relations else {}


def _text_field(records: Records, span_field: str, reading: Reading) -> str:
    found = records.chosen(reading.text_column) or records.named(SENTENCE_NAMES)
    if not found:
        values = {name: records.values(name) for name in records.fields if name != span_field}
        found = [name for name in values if any(" " in x for x in values[name] if type(x) is str)]
        if len(found) != 1:
            raise InputError(
                f"{records.path}: no text for the spans; name its field by --text-column"
            )
    return found[0]


def _style(records: Records, text_field: str, span_field: str) -> tuple[Offsets | Mentions, str]:
    """How the file gives its spans."""
    rows = [(row, entries_of(row.get(span_field))) for row in records.sample]
    named = [entries[0] for _, entries in rows if _are_mentions(entries)]
    rows = [(row, entries) for row, entries in rows if _are_spans(entries)]
    if named and not rows:
        return Mentions(named[0]), "entities found by their words,"
    usual = {"start": 0, "end": 0, "text": "", "labels": [""]} if "_task" in records.fields else {}
    usual = usual or (
        [0, 0, ""] if "label" in span_field else {"start": 0, "end": 0, "label": "", "text": ""}
    )
    style = Offsets(rows[0][1][0] if rows else usual)
    if any(isinstance(text, list) for text in records.values(text_field)):
        ends = [_ends(entry) for _, entries in rows for entry in entries]
        inclusive = text_field == "tokenized_text" or any(a == b for a, b in filter(None, ends))
        remark = f"token spans, their ends {'included' if inclusive else 'excluded'},"
        return Offsets(style.model, past_end=int(not inclusive)), remark
    examples: list[tuple[list[Span], str, Bounds]] = []
    for row, entries in rows:
        text = row.get(text_field)
        doubtful = isinstance(text, str) and ("\n" in text or not text.isascii())
        if (
            doubtful
            and len(examples) < COUNTED_EXAMPLES
            and (found := sentence_of(row, text_field))
        ):
            with suppress(InputError):
                spans = [style.given(entry, found.bounds, "") for entry in entries]
                examples.append(([span for span in spans if span], *found))
    return Offsets(style.model, usual_counting(examples)), "character spans"


def _ends(entry: Any) -> list[Any] | None:
    if isinstance(entry, dict) and key_of(entry, START_KEYS) in entry:
        return [entry.get(key_of(entry, keys)) for keys in (START_KEYS, END_KEYS)]
    return entry[:2] if isinstance(entry, list) and len(entry) == 3 else None


def _listed(entries: Any, span_field: str, place: str) -> list[Any]:
    if not isinstance(entries, list):
        raise InputError(
            f"{place}: {span_field} is {str(entries)[:40]!r}; expected a list of spans"
        )
    return entries


def _like(old: Any, entries: list[Any]) -> Any:
    """The entries as the field held its own: grouped by type or not, and in a cell or not."""
    new: Any = entries
    if isinstance(grouped := _parsed(old), dict) and all(len(each) == 2 for each in entries):
        labels = [*grouped, *(label for _, label in entries)]
        new = {label: [words for words, its in entries if its == label] for label in labels}
    if not isinstance(old, str):
        return new
    try:
        return edited_json(old, json.loads(old), new)
    except ValueError:
        if not old:
            return json.dumps(new, ensure_ascii=False)
        return str([tuple(entry) for entry in new] if old[1] == "(" else new)


def _split(
    tokens: list[str],
    offsets: Any,
    entities: list[tuple[int, int]],
    names: list[str],
    records: Records,
) -> SpanLabels:
    labels = ordered(names, tagging=True, source=records.path)
    index = {label: number for number, label in enumerate(labels)}
    classes, begins = np.zeros(len(tokens), np.int64), np.zeros(len(tokens), bool)
    for (start, end), label in zip(entities, names, strict=True):
        classes[start:end], begins[start] = index[label], True
    return SpanLabels(labels, Sentences(tokens, offsets), classes, begins)
