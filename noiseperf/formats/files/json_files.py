"""JSON Lines, and JSON documents that hold a list of records."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.json_edits import edited_json
from noiseperf.formats.raw_file import RawFile, lines_of, text_like
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tables import decode
from noiseperf.options import Reading

RANK = 30
START = re.compile(r'\s*((\[\s*)?|(\[\s*){1,2}"(\\.|[^"\\])*",\s*)\{\s*"')
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def recognises(raw: RawFile) -> bool:
    return bool(START.match("".join(raw.filled_lines[:5]))) or raw.suffix in (".json", ".jsonl")


def read(raw: RawFile, reading: Reading) -> SourceFile:
    return read_records(json_records(raw.content, raw.path), reading)


def json_records(content: bytes, path: Path) -> Records:
    """One object a line, or one document: a list of objects, bare or under a key."""
    lines = list(lines_of(content))
    numbers = [number for number, line in enumerate(lines, 1) if not line.isspace()]
    first, *rest = (lines[number - 1].strip() for number in numbers[:2])
    objects = first.startswith("{") and rest and (first.endswith("}") or rest[0].startswith("{"))
    if objects or (rest and first.startswith('["') and first.endswith("]")):
        return _by_line(content, lines, numbers, path)
    document = _load(decode(content, path), path, 1) or []
    if isinstance(document, list):
        return _listed(content, document, path, lambda records: records)
    lists = [key for key, value in _object(document, path).items() if _is_record_list(value)]
    is_task = isinstance(document.get("data"), dict)  # Label Studio's, alone
    if len(lists) == 1 and not {"text", "tokens"} & set(document) and not is_task:
        key = lists[0]
        return _listed(content, document[key], path, lambda records: document | {key: records})
    return _by_line(content, ["".join(lines)], [1], path)


def _by_line(content: bytes, lines: list[str], numbers: list[int], path: Path) -> Records:
    def record(number: int) -> Record:
        return _object(_load(lines[number - 1], path, number), f"{path}, line {number}")

    def edit(patches: Patches, suffix: str) -> bytes:
        edited = list(lines)
        for index, patch in patches.items():
            old = _load(lines[at := numbers[index] - 1], path, at + 1)
            edited[at] = edited_json(lines[at], old, _patched(old, patch))
        return text_like(content, "".join(edited))

    def dump(records: list[Record], suffix: str) -> bytes:
        return records_bytes(records, ".jsonl")

    return Records(path, "JSON Lines", lambda: map(record, numbers), numbers, edit, dump)


def _is_record_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and (isinstance(value[0], dict) or _is_pair(value[0]))
    )


def _is_pair(value: Any) -> bool:
    """As spaCy's training data: [text, {"entities": ...}]."""
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _patched(item: Any, patch: Record) -> Any:
    return [item[0], item[1] | patch] if _is_pair(item) else item | patch


def _listed(
    content: bytes, items: list[Any], path: Path, wrap: Callable[[list[Record]], Any]
) -> Records:
    numbers = range(1, len(items) + 1)
    rows = [_object(item, f"{path}, record {n}") for n, item in zip(numbers, items, strict=True)]

    def edit(patches: Patches, suffix: str) -> bytes:
        new = [_patched(item, patches[i]) if i in patches else item for i, item in enumerate(items)]
        return text_like(content, edited_json(decode(content, path), wrap(items), wrap(new)))

    def dump(records: list[Record], suffix: str) -> bytes:
        return (json.dumps(wrap(records), ensure_ascii=False, indent=1) + "\n").encode()

    return Records(path, "JSON", lambda: iter(rows), numbers, edit, dump, "record")


def _load(text: str, path: Path, line: int) -> Any:
    try:
        value = json.loads(text)
        if SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        line += text.rstrip().count("\n", 0, error.pos)
        raise InputError(f"{path}, line {line}: not JSON ({error.msg}); mend the line") from None
    except UnicodeEncodeError:
        raise InputError(f"{path}, line {line}: half of an emoji's \\u pair; remove it") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}, line {line}: too deep, or too long a number; mend it") from None
    return value


def _object(value: Any, place: object) -> Record:
    if value is None:
        return {}
    if _is_pair(value):
        return {"text": value[0]} | value[1]
    if not isinstance(value, dict):
        raise InputError(f'{place}: found {str(value)[:40]!r}; expected an object, {{"text": ...}}')
    return value
