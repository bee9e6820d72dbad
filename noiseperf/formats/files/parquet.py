"""Parquet files, with the class names that `datasets` keeps in them."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.records.objects import class_names, named_records, records_bytes
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.tasks import read_records
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tables import check_size
from noiseperf.options import Reading

RANK = 10
CORRECTABLE = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")  # by hand, as a Parquet file is not


def recognises(raw: RawFile) -> bool:
    return raw.stored.startswith(b"PAR1")


def read(raw: RawFile, reading: Reading) -> SourceFile:
    return read_records(parquet_records(raw.stored, raw.path), reading)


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
    names = class_names(metadata.get("info", {}).get("features", {}))

    def iterate() -> Iterator[Record]:
        try:
            for batch in file.iter_batches(1000):
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise damaged(error) from None

    def edit(patches: Patches, suffix: str) -> bytes:
        if suffix in CORRECTABLE:
            return dump([row | patches.get(i, {}) for i, row in enumerate(iterate())], suffix)
        return _file_of(_patched(file.read(), patches, path)) if patches else content

    def dump(records: list[Record], suffix: str) -> bytes:
        if suffix in CORRECTABLE:
            return records_bytes(named_records(records, names), suffix)
        return _file_of(pa.Table.from_pylist(records, schema))

    numbers = range(1, file.metadata.num_rows + 1)
    return Records(path, "Parquet", iterate, numbers, edit, dump, "row", names)


def _patched(table: Any, patches: Patches, path: Path) -> Any:
    """Only the columns that change pass through Python, so the others keep their exact values."""
    import pyarrow as pa

    for name in {name for patch in patches.values() for name in patch}:
        field, values = table.schema.field(name), table[name].to_pylist()
        for index, patch in patches.items():
            values[index] = patch.get(name, values[index])
        try:
            column = pa.array(values, field.type)
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(
                f"{path}: column {name} cannot hold the new labels ({error}); write a .jsonl file"
            ) from None
        table = table.set_column(table.schema.get_field_index(name), field, column)
    return table


def _file_of(table: Any) -> bytes:
    import pyarrow.parquet as pq

    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()
