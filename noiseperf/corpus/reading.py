"""Reading one file, whatever its format; and two files that label the same text."""

import logging
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Unpack

from noiseperf.corpus.corpus_file import CorpusFile, Reading, format_suffix
from noiseperf.corpus.formats import containers
from noiseperf.corpus.formats.column_format import is_column_file
from noiseperf.corpus.formats.columns import first_lines, read_columns
from noiseperf.corpus.formats.exports import find_span_field, read_spans
from noiseperf.corpus.formats.label_studio import from_label_studio
from noiseperf.corpus.formats.records import Records
from noiseperf.corpus.formats.table_records import table_records
from noiseperf.corpus.formats.texts import read_texts
from noiseperf.corpus.formats.token_lists import find_token_fields, read_token_lists
from noiseperf.corpus.labels import label_key, unite
from noiseperf.corpus.options import ReadingOptions
from noiseperf.corpus.splits import Split, item_keys
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.io.files import PathLike
from noiseperf.io.tables import decode, is_workbook, read_bytes

logger = logging.getLogger(__name__)

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
COLUMN_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio")


def read_file(
    path: PathLike, *, expected_scheme: str | None = None, **reading: Unpack[ReadingOptions]
) -> CorpusFile:
    """Read one file unsplit, and say what was read."""
    return announce(parse_file(Path(path), Reading(**reading, expected_scheme=expected_scheme)))


def announce(file: CorpusFile) -> CorpusFile:
    logger.info("Read %s", file.summary)
    for repair in file.repairs:
        warnings.warn(repair, NoiseperfWarning, stacklevel=3)
    return file


def parse_file(path: Path, reading: Reading) -> CorpusFile:
    """The content decides the format, for names mislead: a .tsv holds tokens or texts."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        return parse_records(containers.parquet_records(content, path), reading)
    if is_workbook(content):
        return parse_records(table_records(content, path, reading), reading)
    if not decode(content, path).strip():
        raise InputError(f"{path} is empty; expected labelled sentences or texts")
    lines, suffix = first_lines(content), format_suffix(path)
    if JSON_START.match("".join(lines)) or suffix in (".json", ".jsonl"):
        records = from_label_studio(containers.json_records(content, path))
    elif 2 * sum("__label__" in line for line in lines) >= sum(not s.isspace() for s in lines):
        records = containers.fasttext_records(content, path)
    elif suffix in COLUMN_SUFFIXES or is_column_file(lines):
        return read_columns(content, path, reading)
    else:
        records = table_records(content, path, reading)
    return parse_records(records, reading)


def parse_records(records: Records, reading: Reading) -> CorpusFile:
    if records.gathered:
        return read_token_lists(records, ("tokens", "tags"), reading)
    if span_field := find_span_field(records, reading):
        return read_spans(records, span_field, reading)
    if fields := find_token_fields(records, reading):
        return read_token_lists(records, fields, reading)
    return read_texts(records, reading)


def united(files: Sequence[CorpusFile]) -> list[CorpusFile]:
    """Files of one task, over one label set."""
    first = files[0]
    for file in files:
        if _kind(file.split) != _kind(first.split):
            raise InputError(
                f"{first.path} holds {_kind(first.split)} but {file.path} holds "
                f"{_kind(file.split)}; give files of one kind"
            )
    splits = unite([file.split for file in files])
    spellings: dict[str, str] = {}
    for label in splits[0].labels:
        if (other := spellings.setdefault(label_key(label), label)) != label:
            message = f"{other!r} in one file and {label!r} in another count as two labels"
            warnings.warn(message, NoiseperfWarning, stacklevel=3)
    return [replace(file, split=split) for file, split in zip(files, splits, strict=True)]


def _kind(split: Split) -> str:
    if split.task == "choice":
        return f"questions with {len(split.labels)} choices"
    return "tagged sentences" if split.task == "tagging" else "classified texts"


def read_pair(
    gold: PathLike, predicted: PathLike, **reading: Unpack[ReadingOptions]
) -> tuple[CorpusFile, CorpusFile]:
    """Two labellings of the same text, over one label set."""
    first = read_file(gold, **reading)
    first, second = united([first, read_file(predicted, **reading, expected_scheme=first.scheme)])
    check_same_text(first, second)
    return first, second


def check_same_text(first: CorpusFile, second: CorpusFile) -> None:
    remedy = "both files must hold the same text in the same order"
    for row, (left, right) in enumerate(
        zip_longest(item_keys(first.split), item_keys(second.split))
    ):
        if left == right:
            continue
        if left is None or right is None:
            short, long = (first, second) if left is None else (second, first)
            raise InputError(f"{long.where(row)}: {short.path} has ended by here; {remedy}")
        at = next(i for i, (a, b) in enumerate(zip_longest(left, right)) if a != b)
        places = [
            f"{file.where(row, min(at, len(pieces) - 1))} has "
            + (repr(pieces[at][:40]) if at < len(pieces) else "the sentence's end")
            for file, pieces in ((second, right), (first, left))
        ]
        raise InputError(f"{places[0]} where {places[1]}; {remedy}")
