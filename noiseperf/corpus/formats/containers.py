"""Records from JSON Lines, JSON, Parquet, `datasets` objects and fastText files."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noiseperf.corpus.formats.columns import lines_of
from noiseperf.corpus.formats.records import Record, Records
from noiseperf.errors import InputError
from noiseperf.io.tables import check_size, decode

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def json_records(content: bytes, path: Path) -> Records:
    """One object a line, or one document: a list of objects, bare or under a key."""
    numbered = [(n, line) for n, line in enumerate(lines_of(content), 1) if not line.isspace()]
    first = numbered[0][1].strip()
    if first.startswith("{") and len(numbered) > 1 and _opens_lines(first, numbered[1][1]):
        return Records(
            path,
            "JSON Lines",
            lambda: (_object(_load(line, path, n), f"{path}, line {n}") for n, line in numbered),
            [number for number, _ in numbered],
            dump_json_lines,
        )
    document = _load(decode(content, path), path, 1)
    if isinstance(document, list):
        return _listed(document, path, lambda records: records)
    lists = [key for key, value in _object(document, path).items() if _is_record_list(value)]
    if len(lists) == 1 and not {"text", "tokens"} & set(document):
        return _listed(document[lists[0]], path, lambda records: {**document, lists[0]: records})
    return Records(path, "JSON Lines", lambda: iter([document]), [numbered[0][0]], dump_json_lines)


def _opens_lines(first: str, second: str) -> bool:
    return first.endswith("}") or second.startswith("{")


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _listed(items: list[Any], path: Path, wrap: Any) -> Records:
    numbers = range(1, len(items) + 1)
    rows = [_object(item, f"{path}, record {n}") for n, item in zip(numbers, items, strict=True)]

    def dump(records: list[Record], whole: bool, suffix: str) -> bytes:
        return (json.dumps(wrap(records), ensure_ascii=False, indent=1) + "\n").encode()

    return Records(path, "JSON", lambda: iter(rows), numbers, dump, "record")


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
    if not isinstance(value, dict):
        raise InputError(f'{place}: found {str(value)[:40]!r}; expected an object, {{"text": ...}}')
    return value


def dump_json_lines(records: list[Record], whole: bool = False, suffix: str = "") -> bytes:
    lines = (json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
    return "".join(lines).encode()


def parquet_records(content: bytes, path: Path) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def damaged(error: Exception) -> InputError:
        return InputError(f"{path}: not a readable Parquet file ({error}); copy it again")

    try:
        file = pq.ParquetFile(io.BytesIO(content))
        schema = file.schema_arrow
        metadata = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged(error) from None

    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_size(path, sum(group.total_byte_size for group in groups))

    def iterate() -> Iterator[Record]:
        try:
            for batch in file.iter_batches(1000):
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise damaged(error) from None

    def dump(records: list[Record], whole: bool, suffix: str) -> bytes:
        if suffix in (".jsonl", ".json"):  # a Parquet file cannot be corrected by hand
            return dump_json_lines([_with_names(record, names) for record in records])
        buffer = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(records, schema), buffer)
        return buffer.getvalue()

    names = _class_names(metadata.get("info", {}).get("features", {}))
    return Records(
        path, "Parquet", iterate, range(1, file.metadata.num_rows + 1), dump, "row", names
    )


def object_records(dataset: Any, name: str) -> Records:
    """A `pandas.DataFrame` or a `datasets.Dataset`. Either is written back as JSON Lines."""
    if hasattr(dataset, "iloc") and hasattr(dataset, "columns"):
        for column in dataset.columns[dataset.columns.duplicated()]:
            raise InputError(f"{name}: two columns are named {column!r}; rename one")
        rows = json.loads(dataset.to_json(orient="records", date_format="iso"))
        numbers = range(1, len(rows) + 1)
        return Records(Path(name), "DataFrame", lambda: iter(rows), numbers, dump_json_lines, "row")
    if not hasattr(dataset, "num_rows") or not hasattr(dataset, "features"):
        kind = type(dataset).__name__
        raise InputError(f"cannot read a {kind}; give a path, a DataFrame or a datasets.Dataset")
    plain, names = dataset.with_format(None), _class_names(dataset.features.to_dict())

    def dump(records: list[Record], whole: bool, suffix: str) -> bytes:
        return dump_json_lines([_with_names(record, names) for record in records])

    numbers = range(1, len(plain) + 1)
    return Records(Path(name), "Dataset", lambda: iter(plain), numbers, dump, "row", names)


def _class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    """The names of each ClassLabel column, be it of labels or of lists of them."""
    names = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner.get("names"), list):
            names[column] = inner["names"]
    return names


def _with_names(record: Record, class_names: dict[str, list[str]]) -> Record:
    def named(value: Any, names: list[str]) -> Any:
        if isinstance(value, list):
            return [named(item, names) for item in value]
        return names[value] if value in range(len(names)) else value

    return record | {key: named(record[key], names) for key, names in class_names.items()}


def fasttext_records(content: bytes, path: Path) -> Records:
    numbered = [(n, line) for n, line in enumerate(lines_of(content), 1) if not line.isspace()]

    def parse(number: int, line: str) -> Record:
        labels = FASTTEXT_LABEL.findall(line)
        if len(labels) != 1:
            raise InputError(
                f"{path}, line {number}: {len(labels)} labels; give each line one __label__NAME"
            )
        return {"label": labels[0], "text": FASTTEXT_LABEL.sub("", line), "line": line}

    def render(record: Record) -> str:
        line = FASTTEXT_LABEL.sub(lambda _: f"__label__{record['label']}", record["line"])
        return line if line.endswith(("\n", "\r")) else line + "\n"

    return Records(
        path,
        "fastText",
        lambda: (parse(number, line) for number, line in numbered),
        [number for number, _ in numbered],
        lambda records, whole, suffix: "".join(map(render, records)).encode(),
    )
