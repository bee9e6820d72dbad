"""Which way a file takes: whole or in parts, with which stand-ins, or as plain text."""

import csv
import logging
from contextlib import suppress
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.formats.files import columns, delimited, fasttext, format_of, json_files
from noiseperf.formats.raw_file import RawFile, other_encoding
from noiseperf.formats.source_file import BINARY, TEXT_NAMES, SourceFile, format_suffix, save
from noiseperf.formats.tables import MAX_FILE_BYTES, column_key, is_workbook, read_bytes
from noiseperf.options import Reading
from noiseperf.training.files import filling, parts
from noiseperf.training.files.parts import Cut
from noiseperf.training.files.plain import label_texts
from noiseperf.training.files.relabelling import Fill, Relabelling
from noiseperf.training.files.stand_ins import TAG, StandIns
from noiseperf.training.files.text_file import HEAD_LINES, TextFile
from noiseperf.training.files.token_lines import token_lines
from noiseperf.training.model import TrainedModel

logger = logging.getLogger(__name__)

# The readers' names of formats that say nothing of where the labels are. Any other is a tool's own.
CONTAINERS = ("columns", "CSV", "TSV", "fastText", "JSON Lines", "JSON")
TABLE_SUFFIXES = (".csv", ".tsv")

Way = tuple[Cut, Fill | None]


def label_file(model: TrainedModel, path: Path, out: Path, reading: Reading) -> int:
    """Write the labelled copy, and count its items."""
    source = TextFile(path, other_encoding(reading.encoding))
    job = Relabelling(StandIns(model, path, replace(reading, encoding=None)), format_suffix(out))
    csv.field_size_limit(MAX_FILE_BYTES)
    if source.magic in BINARY:
        binary = filling.fill_table if is_workbook(source.magic) else filling.fill_parquet
        save(out, job.whole(read_bytes(path), binary))
    elif not any(map(str.strip, source.head)):
        raise InputError(f"{path} is empty; expected text to label")
    elif name := _only_column(source, job.stand_ins):
        return _label_column(source, model, out, name)
    elif way := _way(source, job):
        _check_suffix(source, out)
        cut, fill = way
        if cut is parts.whole:
            source.check_size()
        source.write_copy(out, job.in_parts(cut(source.lines()), fill))
    elif model.task == "choice":
        raise InputError(f"{path} is plain text; give a table or JSON of questions and choices")
    else:
        logger.info("Reading %s as plain text, one item a line", path)
        return label_texts(model, source.lines(), out)
    logger.info("Read %s: %s", path, job.how)
    return job.items


def _check_suffix(source: TextFile, out: Path) -> None:
    others = TABLE_SUFFIXES if json_files.recognises(_start(source)) else (".json", ".jsonl")
    if (suffix := format_suffix(out)) in (".xlsx", ".parquet", *others):
        raise InputError(
            f"{out}: the copy keeps its source's format, which is not {suffix}; "
            "give it the source's suffix"
        )


def _start(source: TextFile) -> RawFile:
    return RawFile(source.path, "".join(source.head).encode())


def _way(source: TextFile, job: Relabelling) -> Way | None:
    """None for plain text."""
    lines = [line for line in source.head if not line.isspace()]
    stand_ins, suffix = job.stand_ins, format_suffix(source.path)
    found = format_of(_start(source))
    if found is json_files:
        return _json_way(source, job, lines[0].strip())
    if found is fasttext or lines[0].startswith(filling.FASTTEXT):
        return parts.by_line, filling.fill_fasttext
    if found not in (columns, delimited):
        return parts.whole, None
    sentences = list(parts.by_sentence(source.head))
    if len(source.head) == HEAD_LINES:
        sentences = sentences[:-1] or sentences  # the last may be cut short
    seen = _surely_labelled(job, "".join(chain(*sentences)))
    if seen and seen.format == "columns":
        return parts.by_sentence, None
    tokens, tagger = token_lines(source.head, suffix), stand_ins.model.task == "tagging"
    if tokens and tokens.has_tags and not tagger and not seen:
        raise InputError(f"{source.path} holds tagged sentences, but the model is no tagger")
    if tokens and tagger:
        told = stand_ins.reading.label_column is not None or stand_ins.reading.names
        return parts.by_sentence, None if tokens.has_tags or told else tokens.fill
    tabbed = 10 * sum("\t" in line.strip(" \r\n") for line in lines) > 9 * len(lines)
    if seen or tabbed or (suffix in TABLE_SUFFIXES and _has_columns(lines)):
        return _table_cut(source, stand_ins), filling.fill_table
    return (parts.whole, None) if suffix in columns.SUFFIXES else None


def _json_way(source: TextFile, job: Relabelling, first: str) -> Way:
    by_line = first.startswith("{") and first.endswith("}")
    if not by_line:
        source.check_size()
    seen = _surely_labelled(job, "".join(source.head if by_line else source.lines()))
    if seen and seen.format not in CONTAINERS:
        return parts.whole, None
    return parts.by_line if by_line else parts.whole, filling.fill_json


def _surely_labelled(job: Relabelling, text: str) -> SourceFile | None:
    """The text as the readers see it, if its labels are beyond doubt.

    Asked for labels, they would take a part of speech for one, or a sentence's last word.
    """
    try:
        file = job.read(text.encode())
    except InputError:
        return None
    tagging = file.split.task == "tagging"
    labels = set(file.split.labels[tagging:])
    tagged = tagging and file.scheme != "IO" and labels and not labels & {"NP", "VP"}
    if not (tagged or file.format not in CONTAINERS or labels & set(job.stand_ins.model.labels)):
        return None
    if job.stand_ins.reading.label_column is None:
        job.check_task(file)
    return file


def _has_columns(lines: list[str]) -> bool:
    """Commas alone prove nothing, for sentences have them too."""
    for separator in ",;|":
        widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
        if any(width > 1 and 2 * widths.count(width) > len(widths) for width in set(widths)):
            return True
    return False


def _table_cut(source: TextFile, stand_ins: StandIns) -> Cut:
    """A table with a token in each row is read whole, as its ids say where sentences end."""
    for end in range(len(source.head), 0, -1)[:50]:  # the head may end inside a quoted cell
        with suppress(InputError):
            head = "".join(source.head[:end]).encode()
            separator = filling.open_table(head, stand_ins).separator
            trial = StandIns(stand_ins.model, stand_ins.path, stand_ins.reading)
            filling.fill_table(head, trial)
            return parts.whole if trial.kind == TAG else parts.by_row(str(separator))
    return parts.whole


def _only_column(source: TextFile, stand_ins: StandIns) -> str | None:
    """The name of a table's one column. With no separator, it is plain text under a header."""
    first, *others = (line.strip().strip('"') for line in source.head if line.strip())
    if format_suffix(source.path) not in TABLE_SUFFIXES or not others:
        return None
    if column_key(first) in ("tokens", "words") and others[0].startswith("["):
        raise InputError(f"{source.path} has only its column of token lists; add one, such as id")
    above_texts = first.isidentifier() and all(" " in line for line in others)
    named = column_key(first) in TEXT_NAMES or first == stand_ins.reading.text_column
    return first if named or above_texts else None


def _label_column(source: TextFile, model: TrainedModel, out: Path, name: str) -> int:
    texts = islice(dropwhile(str.isspace, source.lines()), 1, None)
    if format_suffix(source.path) == ".csv":
        return label_texts(model, map(",".join, csv.reader(texts)), out, name)
    return label_texts(model, texts, out, name)
