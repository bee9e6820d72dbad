"""Records of classification: a text, or a pair of texts, and a label."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from noiseperf.corpus.label_sets import text_split
from noiseperf.errors import InputError
from noiseperf.formats.label_sense import joined_labels, marks_no_label
from noiseperf.formats.records.fields import (
    find_label_field,
    find_pair,
    find_text_field,
    unread_texts,
)
from noiseperf.formats.records.records import (
    Ledger,
    Record,
    Records,
    cell_text,
    label_like,
)
from noiseperf.formats.records.token_lists import as_list, with_items
from noiseperf.formats.records.verdicts import Verdicts
from noiseperf.formats.source_file import (
    LABEL_NAMES,
    TEXT_NAMES,
    SourceFile,
    named_label,
    numbered_label,
)
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading

BETWEEN = " ||| "  # the texts of a pair
DECIMAL = re.compile(r"(-?\d+)[.,]0+")


def read_texts(records: Records, reading: Reading) -> SourceFile:
    fields = find_pair(records, reading) or [find_text_field(records, reading, TEXT_NAMES, [])]
    if reading.label_column is None and _asks_one_question(records):
        label_field, remarks = "answer", [f"labels in answer, to {records.values('label')[0]}"]
    else:
        label_field, remarks = find_label_field(records, reading, LABEL_NAMES, fields)
    if column_key(label_field) in ("entities", "spans", "ner") and reading.label_column is None:
        raise InputError(
            f"{records.path}: the {label_field} have no offsets or no types; give each a text and "
            "a type, or a start, an end and a label"
        )
    names, ledger = reading.names or records.class_names.get(label_field), Ledger(records)

    def is_blank(label: str) -> bool:
        blank = not label if reading.first_release else marks_no_label(label)
        return blank or (bool(names) and label in ("-1", "-100"))

    rows = [row[:3] for row in labelled(ledger, fields, label_field, reading, is_blank)]
    rows = rows if reading.first_release else _with_one_label(rows, ledger)
    found = [named_label(x, names, records.where(i)) if names else x for i, _, x in rows]
    texts = [text for _, text, _ in rows]
    split = text_split(texts, ledger.respelled(found, ledger.kept), records.path)

    def relabel(record: Record, new: str) -> Record:
        old = record[label_field]
        if names and one_label(old).isdecimal():
            new = str(numbered_label(new, names))
        listed = isinstance(old, str) and as_list(old)
        return {label_field: with_items(old, {0: new}) if listed else label_like(old, new)}

    if "_line" in records.fields:  # its fields are ours, and mean nothing to the user
        return ledger.corpus_file(split, relabel, [])
    warned = unread_texts(records, reading, [*fields, label_field])
    if len(fields) > 1 and reading.text_column is None:
        warned.append(
            f"{records.path}: {' and '.join(fields)} are a pair of texts, read as one with "
            f"{BETWEEN.strip()} between; confirm with --text-column {','.join(fields)}, or name one"
        )
    remarks = [f"texts in {' and '.join(fields)}", *remarks]
    return ledger.corpus_file(split, relabel, remarks, repairs=warned)


def _asks_one_question(records: Records) -> bool:
    """In Prodigy's binary classification, `reject` says that the one label does not apply."""
    if not {"label", "answer"} <= set(records.fields):
        return False
    answers = set(map(str, records.values("answer")))
    return len(set(map(str, records.values("label")))) == 1 and "reject" in answers


def labelled(
    ledger: Ledger,
    text_fields: list[str],
    label_field: str,
    reading: Reading,
    is_blank: Callable[[str], bool],
) -> Iterator[tuple[int, str, str, Record]]:
    """The records that have a text and a label: index, text, label and the record itself."""
    verdicts = Verdicts(ledger.records, reading.reviewed)
    for index, record in enumerate(ledger.records.iterate()):
        parts = [_text(record.get(name)) for name in text_fields]
        text, label = BETWEEN.join(parts) if any(parts) else "", one_label(record.get(label_field))
        why = verdicts.against(record, index, bool(label))
        if why and (label_field, label) != ("answer", "reject"):
            ledger.note(f"{why}; skipped", index)
        elif not text or is_blank(label):
            mark = f" ({label})" if text and label else ""
            ledger.note(f"no {'label' if text else 'text'}{mark}; skipped", index)
        elif (parts[0], label) == (text_fields[0], label_field):
            ledger.note("the header again; skipped", index)
        else:
            ledger.kept.append(index)
            yield index, text, label, record
    ledger.check_not_empty()


def _text(value: Any) -> str:
    return " ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)


def one_label(value: Any) -> str:
    """Annotation tools export a list of one. What is no plain label is given as JSON."""
    if type(value) is str and value[:1] == "[" and (listed := as_list(value)) is not None:
        value = listed
    elif type(value) is str and value.startswith('{"choices":'):  # of Label Studio's CSV
        value = as_list(value[len('{"choices":') : -1].strip()) or value
    elif isinstance(value, dict) and list(value) == ["choices"]:  # and of its JSON-MIN
        value = value["choices"]
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = cell_text(value)
    return match[1] if text[-1:] == "0" and (match := DECIMAL.fullmatch(text)) else text


def _with_one_label(rows: list[tuple[int, str, str]], ledger: Ledger) -> list[tuple[int, str, str]]:
    """Leave out the texts that have several labels, unless that is the rule in this file."""
    counts = Counter(label for _, _, label in rows)
    how = {name: f'joined by "{sign}"' for name, sign in joined_labels(counts).items()}
    how |= {name: "in a list" for name in counts if name.startswith("[") and as_list(name)}
    several = [(index, label) for index, _, label in rows if label in how]
    if 2 * len(several) >= len(rows):
        index, label = several[0]
        raise InputError(
            f"{ledger.records.where(index)}: {len(several):,} of {len(rows):,} texts hold several "
            f"labels {how[label]}, such as {label[:60]}; give each text one"
        )
    for index, label in several:
        ledger.note(f"a text holds several labels {how[label]}; skipped", index)
    rows = [row for row in rows if row[2] not in how]
    ledger.kept = [index for index, _, _ in rows]
    return rows
