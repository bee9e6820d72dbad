"""Plain text, one item a line. It has no place for labels, so the suffix picks a format."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.offsets import tokens_at
from noiseperf.formats.source_file import format_suffix
from noiseperf.formats.table_writing import table_bytes
from noiseperf.training.files.text_file import write_parts
from noiseperf.training.model import TrainedModel
from noiseperf.training.tokens import spans_of

Record = dict[str, Any]


def label_texts(model: TrainedModel, texts: Iterable[str], out: Path, name: str = "text") -> int:
    """Write the texts with their labels, and count them. `name` is that of their field."""
    suffix, tagging, count = format_suffix(out), model.task == "tagging", 0
    if suffix in (".xlsx", ".parquet"):
        raise InputError(f"{out}: plain text is not written as {suffix}; use .jsonl or .csv")

    def kept() -> Iterator[str]:
        nonlocal count
        for text in filter(None, map(str.strip, texts)):
            count += 1
            yield text

    records = (_sentences if tagging else _classified)(model, kept(), name)
    if suffix in (".json", ".jsonl"):
        write_parts(out, _json(records, listed=suffix == ".json"))
    elif suffix == ".csv" or not tagging:
        write_parts(out, _table(records, "," if suffix == ".csv" else "\t"))
    else:
        write_parts(out, _columns(model, kept()))
    return count


def _classified(model: TrainedModel, texts: Iterable[str], name: str) -> Iterator[Record]:
    return ({name: text, "label": label} for text, label in model.stream((t, t) for t in texts))


def _sentences(model: TrainedModel, texts: Iterable[str], name: str) -> Iterator[Record]:
    cut = ((text, model.bounds(text)) for text in texts)
    entries = ((tokens := tokens_at(*each), (*each, tokens)) for each in cut)
    for (text, bounds, tokens), tags in model.stream(entries):
        spans = spans_of(text, bounds, tags)
        yield {name: text, "tokens": tokens, "ner_tags": tags, "spans": spans}


def _columns(model: TrainedModel, texts: Iterable[str]) -> Iterator[str]:
    for tokens, tags in model.stream((tokens, tokens) for tokens in map(model.tokenize, texts)):
        yield "".join(map("{}\t{}\n".format, tokens, tags)) + "\n"


def _table(records: Iterable[Record], separator: str) -> Iterator[str]:
    for number, record in enumerate(records):
        cells = [value if isinstance(value, str) else _dumps(value) for value in record.values()]
        yield table_bytes([cells] if number else [list(record), cells], separator).decode()


def _json(records: Iterable[Record], *, listed: bool) -> Iterator[str]:
    """One record a line; if `listed`, within one list."""
    for number, text in enumerate(map(_dumps, records)):
        yield (",\n" if number else "[\n") + text if listed else text + "\n"
    if listed:
        yield "\n]\n"


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
