"""JSON Lines, and JSON documents that hold a list of records.

The results of a batch of LLM requests are joined by id to the requests, which hold the texts.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.files import Format, records_in
from noiseperf.formats.folders import data_files
from noiseperf.formats.raw_file import RawFile, decode, lines_of, opened, text_like
from noiseperf.formats.records.json_edits import edited_json
from noiseperf.formats.records.objects import object_records
from noiseperf.formats.records.paths import PROMPT, REPLY, patch_at, value_at
from noiseperf.formats.records.records import Patches, Records
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.source_file import TEXT_NAMES, TOKEN_NAMES, SourceFile, listing
from noiseperf.formats.table_writing import Record, cell_text, records_bytes
from noiseperf.options import Dataset, Reading
from noiseperf.store.files import is_path

START = re.compile(r'\s*((\[\s*)?|(\[\s*){1,2}"(\\.|[^"\\])*",\s*)\{\s*"')
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
BATCH_IDS = ("custom_id", "key")


def _is_json(raw: RawFile) -> bool:
    return bool(START.match("".join(raw.filled_lines[:5]))) or raw.suffix in (".json", ".jsonl")


def _read_json(raw: RawFile, reading: Reading) -> SourceFile:
    return read_records(_with_requests(_records(raw, reading), reading), reading)


def _records(raw: RawFile, reading: Reading) -> Records:
    """One object a line, or one document: a list of objects, bare or under some keys."""
    lines = list(lines_of(raw.content))
    if _has_lines(raw):
        return _by_line(raw, lines, [n for n, line in enumerate(lines, 1) if not line.isspace()])
    document = _load("".join(lines), raw, 1) or []
    if isinstance(document, list):
        return _listed(raw, document, lambda items: items)
    if index := _frame_index(_object(document, raw.path)):
        return _by_column(raw, document, index, reading)
    lists = _record_lists(document)
    if len(lists) > 1:  # as in Rasa's, whose other lists have no texts
        lists = [path for path in lists if "text" in value_at(document, path)[0]]
    is_task = isinstance(document.get("data"), dict) and "annotations" in document  # Label Studio's
    if len(lists) == 1 and not {"text", "tokens", "messages"} & set(document) and not is_task:
        items = value_at(document, lists[0])
        return _listed(raw, items, lambda items: document | patch_at(document, lists[0], items))
    return _by_line(raw, ["".join(lines)], [1])


def _lines(head: RawFile, lines: Iterable[str]) -> Iterator[list[str]] | None:
    return ([line] for line in lines) if _has_lines(head) else None


def _has_lines(raw: RawFile) -> bool:
    first, *rest = (line.strip() for line in islice(filter(str.strip, lines_of(raw.content)), 2))
    objects = first.startswith("{") and rest and (first.endswith("}") or rest[0].startswith("{"))
    return bool(objects or (rest and first.startswith('["') and first.endswith("]")))


def _by_line(raw: RawFile, lines: list[str], numbers: list[int]) -> Records:
    def record(number: int) -> Record:
        value = _load(lines[number - 1], raw, number)
        return value if type(value) is dict else _object(value, raw.where(number))

    def edit(patches: Patches, suffix: str) -> bytes:
        edited = list(lines)
        for index, patch in patches.items():
            old = _load(lines[at := numbers[index] - 1], raw, at + 1)
            edited[at] = edited_json(lines[at], old, _patched(old, patch))
        return text_like(raw.content, "".join(edited))

    records = Records(
        raw.path, "JSON Lines", lambda: map(record, numbers), list(map(raw.in_file, numbers))
    )
    return replace(records, edit=edit, dump=lambda rows, _: records_bytes(rows, ".jsonl"))


def _frame_index(document: Record) -> list[str]:
    """The rows' numbers, if this is pandas' default: for each column, an object of its cells."""
    keys = {tuple(column) if type(column) is dict else () for column in document.values()}
    index = list(keys.pop()) if len(keys) == 1 else []
    return index if all(map(str.isdecimal, index)) else []


def _by_column(raw: RawFile, columns: Record, index: list[str], reading: Reading) -> Records:
    def wrap(rows: list[Record]) -> Record:
        names = dict.fromkeys(name for row in rows for name in row)
        return {x: {at: row.get(x) for at, row in zip(index, rows, strict=True)} for x in names}

    records = _listed(raw, [{name: x[at] for name, x in columns.items()} for at in index], wrap)
    named = records.id_field or records.named((*TEXT_NAMES, *TOKEN_NAMES))
    if reading.textless and not named and index != sorted(index, key=int):
        raise InputError(
            f"{raw.path}: the rows have no texts or ids, and are not in the order of their "
            'numbers, so either order could be meant; write it with to_json(orient="records")'
        )
    return replace(records, dump=None)  # a part of it has no index to keep


def _record_lists(document: Record, depth: int = 3) -> list[str]:
    """The paths of its lists of records."""
    found = [key for key, value in document.items() if _is_record_list(value)]
    inner = [(key, value) for key, value in document.items() if type(value) is dict and depth]
    inner *= all(isinstance(value, dict | list) for value in document.values())  # else a record
    return found or [f"{key}.{path}" for key, x in inner for path in _record_lists(x, depth - 1)]


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(x, dict) or _is_pair(x) for x in value[:1])


def _is_pair(value: Any) -> bool:
    """As spaCy's training data: [text, {"entities": ...}]."""
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def _patched(item: Any, patch: Record) -> Any:
    return [item[0], item[1] | patch] if _is_pair(item) else item | patch


def _listed(raw: RawFile, items: list[Any], wrap: Callable[[list[Record]], Any]) -> Records:
    path, numbers = raw.path, range(1, len(items) + 1)
    rows = [_object(item, f"{path}, record {n}") for n, item in zip(numbers, items, strict=True)]

    def edit(patches: Patches, suffix: str) -> bytes:
        new = [_patched(item, patches[i]) if i in patches else item for i, item in enumerate(items)]
        text = edited_json(decode(raw.content, path), wrap(items), wrap(new))
        return text_like(raw.content, text)

    def dump(chosen: list[Record], suffix: str) -> bytes:
        return (json.dumps(wrap(chosen), ensure_ascii=False, indent=1) + "\n").encode()

    return Records(path, "JSON", lambda: iter(rows), numbers, edit, dump, "record")


def _load(text: str, raw: RawFile, line: int) -> Any:
    try:
        value = json.loads(text)
        if SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        line += text.rstrip().count("\n", 0, error.pos)
        raise InputError(f"{raw.where(line)}: not JSON ({error.msg}); mend the line") from None
    except UnicodeEncodeError:
        raise InputError(f"{raw.where(line)}: half of an emoji's \\u pair; remove it") from None
    except (ValueError, RecursionError):
        raise InputError(f"{raw.where(line)}: too deep, or too long a number; mend it") from None
    return value


def _object(value: Any, place: object) -> Record:
    if value is None:
        return {}
    if _is_pair(value):
        return {"text": value[0]} | value[1]
    if not isinstance(value, dict):
        raise InputError(f'{place}: found {str(value)[:40]!r}; expected an object, {{"text": ...}}')
    return value


JSON = Format(30, _is_json, _read_json, _records, _lines)


def _with_requests(results: Records, reading: Reading) -> Records:
    """Each result gets its `request`. Records of any other kind pass through."""
    key, kinds = next(iter(results.named(BATCH_IDS)), None), results.keys.values()
    if not key or REPLY not in kinds or PROMPT in kinds or "request" in results.fields:
        return results
    needless = reading.textless and reading.requests is None
    if needless or results.named((*TEXT_NAMES, str(reading.text_column))):
        return results
    ids, source = set(results.column(key)), reading.requests
    if source is None and len(found := _requests_beside(results.path, ids, reading)) != 1:
        raise InputError(
            f"{results.path} holds a batch's results, which have no texts; name the file of its "
            f"requests with --requests, and they are joined by {key}"
            + f" ({listing([path.name for path in found])} each fit)"
            * bool(found)
        )
    requests = _by_id(found[0] if source is None else source, reading)
    if strays := sorted(ids - set(requests)):
        raise InputError(
            f"{results.path}: {len(strays):,} results have no request, such as {strays[0]!r}; "
            "give --requests the file that this batch was made from"
        )
    spare = len(requests) - len(ids)
    notes = [f"{spare:,} requests have no result"] if spare else []
    if source is None:
        notes.append(f"the texts are those of {found[0].name}; confirm with --requests")
    rows = [x | {"request": requests[cell_text(x.get(key))]} for x in results.iterate()]
    return replace(results, iterate=rows.__iter__, repairs=[f"{results.path}: {x}" for x in notes])


def _by_id(source: Dataset, reading: Reading) -> dict[str, Record]:
    """Any table of ids and texts serves as well as the requests themselves."""
    if not is_path(source):
        records = object_records(source, "requests")
    elif not (found := records_in(RawFile.open(source, reading.encoding), Reading())):
        raise InputError(
            f"{source} holds no requests; give JSON Lines, or a table of ids and texts"
        )
    else:
        records = found
    key = next(iter(records.named(BATCH_IDS)), records.id_field)
    if key is None or len(set(ids := records.column(key))) < len(ids):
        raise InputError(f"{records.path} has no id of its own for each request; add custom_id")
    return dict(zip(ids, records.iterate(), strict=True))


def _requests_beside(path: Path, ids: set[str], reading: Reading) -> list[Path]:
    found = []
    for each in (each for each in data_files(path.parent) if ".jsonl" in each.suffixes):
        with suppress(InputError, OSError), opened(each) as stream:
            if b'"user"' in stream.readline(2**20) and ids <= set(_by_id(each, reading)):
                found.append(each)
    return found
