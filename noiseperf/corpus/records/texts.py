"""Records of classification (a text and a label) and of multiple choice."""

import re
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np

from noiseperf.corpus.corpus_file import (
    LABEL_NAMES,
    TEXT_NAMES,
    CorpusFile,
    Reading,
    listing,
    named_label,
    numbered_label,
)
from noiseperf.corpus.labelling import TextSplit
from noiseperf.corpus.labels import ordered, text_split
from noiseperf.corpus.records.records import (
    Ledger,
    Record,
    Records,
    cell_text,
    is_rejected,
    label_like,
)
from noiseperf.corpus.records.token_lists import as_list
from noiseperf.errors import InputError
from noiseperf.io.tables import column_key

PROMPT_NAMES = ("question", "prompt", "startphrase", "ctx", "context", "goal", *TEXT_NAMES)
ANSWER_NAMES = ("label", "answer", "answerkey", "answer_key", "correct", "answer_index", "gold")
CHOICE_LIST_NAMES = ("choices", "options", "endings", "answers")
CHOICE_NAME = re.compile(r"(ending|choice|option|answer|sol)_?(\d+|[a-z])(?<!answers)|[a-h]")
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
COUNTED_FROM = "answers counted from {}"
PROSE_WORDS = 4


def read_texts(records: Records, reading: Reading) -> CorpusFile:
    if not records.sample:
        raise InputError(f"{records.path} has no rows; expected texts with labels")
    if choices := _choice_fields(records, reading):
        return _read_choices(records, choices, reading)
    text_field = _text_field(records, reading, TEXT_NAMES, [])
    label_field, remarks = _label_field(records, reading, LABEL_NAMES, [text_field])
    names, ledger = reading.names or records.class_names.get(label_field), Ledger(records)
    texts, found = [], []
    for index, text, label, _ in _labelled(ledger, text_field, label_field, "-1" if names else ""):
        texts.append(text)
        found.append(named_label(label, names, records.where(index)) if names else label)
    split = text_split(texts, ledger.respelled(found, ledger.kept), records.path)

    def relabel(record: Record, new: str) -> Record:
        old = record[label_field]
        if names and _one_label(old, "").isdecimal():
            new = str(numbered_label(new, names))
        return {label_field: label_like(old, new)}

    if records.format == "fastText":
        return ledger.corpus_file(split, relabel, [])
    unread = _unread_texts(records, reading, [text_field, label_field])
    return ledger.corpus_file(split, relabel, [f"texts in {text_field}", *remarks], repairs=unread)


def _unread_texts(records: Records, reading: Reading, taken: list[str]) -> list[str]:
    """Without its hypothesis or its passage, an example is another task."""
    unread = [
        name
        for name in records.fields
        if name not in taken and _mean_words(records, name) > PROSE_WORDS
        if not _is_categorical(records.values(name))
    ]
    if not unread or reading.text_column is not None:
        return []
    return [
        f"{records.path}: the text in {listing(unread)} is not read, only that in {taken[0]}; "
        "join the columns if the label needs both, or confirm with --text-column"
    ]


def _labelled(
    ledger: Ledger, text_field: str, label_field: str, unlabelled: str
) -> Iterator[tuple[int, str, str, Record]]:
    """The records that have a text and a label: index, text, label and the record itself."""
    for index, record in enumerate(ledger.records.iterate()):
        value = record.get(text_field)
        text = " ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
        label = _one_label(record.get(label_field), ledger.records.where(index))
        if is_rejected(record) and (label_field, label) != ("answer", "reject"):
            ledger.note("not accepted in the annotation tool; skipped", index)
        elif not text or label in ("", unlabelled):
            ledger.note(f"no {'label' if text else 'text'}; skipped", index)
        elif (text, label) == (text_field, label_field):
            ledger.note("the header again; skipped", index)
        else:
            ledger.kept.append(index)
            yield index, text, label, record
    ledger.check_not_empty()


def _one_label(value: Any, place: str) -> str:
    if isinstance(value, list) and len(value) < 2:  # annotation tools export a list of one
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise InputError(f"{place}: the label is {str(value)[:60]}; give each text one plain label")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell_text(value))


def _mean_words(records: Records, name: str) -> float:
    """How long a field's texts are. Characters count too: some scripts have no spaces."""
    values = [value for value in records.values(name) if isinstance(value, str)]
    if not any(character.isalpha() for value in values for character in value):
        return 0
    return fmean(len(value.split()) + len(value) / 20 for value in values)


def _text_field(
    records: Records, reading: Reading, known: tuple[str, ...], taken: list[str]
) -> str:
    if found := records.chosen(reading.text_column) or records.named(known):
        return found[0]
    taken = [*taken, *records.chosen(reading.label_column), *records.named(LABEL_NAMES)]
    free = [name for name in records.fields if name not in taken]
    varied = [name for name in free if not _is_categorical(records.values(name))]
    lengths = {name: _mean_words(records, name) for name in free}
    if any(lengths[name] for name in varied):
        lengths = {name: lengths[name] for name in varied}
    longest = max(lengths.values(), default=0)
    found = [name for name, length in lengths.items() if length > longest / 2]
    if len(found) != 1:
        raise InputError(
            f"{records.path}: cannot tell which of the columns {listing(found or records.fields)} "
            "holds the text; name it with --text-column"
        )
    return found[0]


def _label_field(
    records: Records, reading: Reading, known: tuple[str, ...], taken: list[str]
) -> tuple[str, list[str]]:
    """The label's field, and a remark that names its rivals."""
    if chosen := records.chosen(reading.label_column):
        if chosen[0] in taken:
            raise InputError(f"{records.path}: column {chosen[0]} cannot be both text and label")
        return chosen[0], [f"labels in {chosen[0]}"]
    free = [name for name in records.fields if name not in taken and records.values(name)]
    free = [name for name in free if not _never_repeats(records.values(name))]
    possible = [name for name in free if _is_categorical(records.values(name))] or free
    named = [name for name in records.named((*known, "accept")) if name not in taken]
    plainly = [name for name in named if column_key(name) in ("label", "accept")]
    found = plainly or named or possible
    if not found:
        raise InputError(
            f"{records.path}: none of the columns {listing(records.fields)} looks like labels; "
            "name theirs with --label-column or, if it has none, leave this file out"
        )
    if len(found) != 1:
        raise InputError(
            f"{records.path}: cannot tell which of the columns {listing(found)} "
            "holds the label; name it with --label-column"
        )
    rivals = [name for name in possible if name != found[0] and possible is not free]
    aside = f" (not {listing(rivals)}: see --label-column)" if rivals else ""
    return found[0], [f"labels in {found[0]}{aside}"]


def _never_repeats(values: list[Any]) -> bool:
    """As the ids of a test file that has no labels."""
    return len(set(map(str, values))) == len(values) > 10


def _is_categorical(values: list[Any]) -> bool:
    plain = all(isinstance(value, str | int | float) for value in values)
    return plain and 1 < len(set(values)) < 0.5 * len(values) + 1


def _choice_fields(records: Records, reading: Reading) -> list[str]:
    """One field that lists the choices, or one field for each."""
    if listed := records.named(CHOICE_LIST_NAMES):
        first = next(iter(records.values(listed[0])), None)
        if _choice_list(first):
            return listed[:1]
    named = [name for name in records.fields if CHOICE_NAME.fullmatch(column_key(name))]
    if len(named) > 1 and not any(_is_categorical(records.values(name)) for name in named):
        return named
    if records.headed or reading.text_column is not None:
        return []
    # With no header: a prompt, three or more answers and, last, the index of the right one.
    *others, last = records.fields
    wordy = [name for name in others if _mean_words(records, name) > 1.15]
    wordy = [name for name in wordy if not _is_categorical(records.values(name))]
    choices = others[others.index(wordy[0]) + 1 :] if len(wordy) > 3 else []
    found = [_one_label(value, "") for value in records.values(last)]
    return choices if _answer_names(found, len(choices)) else []


def _choice_list(value: Any) -> list[Any] | None:
    return as_list(value.get("text") if isinstance(value, dict) else value)


def _read_choices(records: Records, fields: list[str], reading: Reading) -> CorpusFile:
    prompt_field = _text_field(records, reading, PROMPT_NAMES, fields)
    if not records.headed and reading.label_column is None:
        label_field, remarks = records.fields[-1], [f"labels in {records.fields[-1]}"]
    else:
        label_field, remarks = _label_field(records, reading, ANSWER_NAMES, [prompt_field, *fields])
    ledger = Ledger(records)
    rows = list(_labelled(ledger, prompt_field, label_field, unlabelled="-1"))
    choices = [_choices_of(record, fields) for _, _, _, record in rows]
    count = len(choices[0])
    answers = _answer_names([label for _, _, label, _ in rows], count, reading.expected_scheme)
    classes = []
    for (index, _, label, _), options in zip(rows, choices, strict=True):
        if len(options) != count or count < 2:
            raise InputError(
                f"{records.where(index)}: {len(options)} choices where the first question has "
                f"{count}; give every question the same number, two or more"
            )
        if label not in (answers or options):
            raise InputError(
                f"{records.where(index)}: the answer {label[:40]!r} is none of "
                f"{listing(answers or options)}; correct it"
            )
        classes.append((answers or options).index(label))
    labels = ordered(map(str, range(count)), tagging=False, source=records.path)
    split = TextSplit(labels, [text for _, text, _, _ in rows], np.array(classes), choices)

    def relabel(record: Record, position: str) -> Record:
        new = (answers or _choices_of(record, fields))[int(position)]
        return {label_field: label_like(record[label_field], new)}

    scheme = COUNTED_FROM.format(answers[0]) if answers else None
    remarks = [f"prompts in {prompt_field}", f"choices in {listing(fields)}", *remarks]
    unread = _unread_texts(records, reading, [prompt_field, label_field, *fields])
    return ledger.corpus_file(split, relabel, remarks, scheme, unread)


def _choices_of(record: Record, fields: list[str]) -> tuple[str, ...]:
    values = [record.get(name) for name in fields]
    return tuple(map(cell_text, values if len(fields) > 1 else _choice_list(values[0]) or []))


def _answer_names(found: list[str], count: int, expected: str | None = None) -> list[str]:
    """How the file names the positions: from 0, 1, A or a; or not at all, but by their text.

    Answers that never use the last choice fit both 0 and 1; then `expected` decides.
    """
    namings = [
        [str(index) for index in range(count)],
        [str(index + 1) for index in range(count)],
        list(LETTERS[:count]),
        list(LETTERS[:count].lower()),
    ]
    namings.sort(key=lambda names: not names or COUNTED_FROM.format(names[0]) != expected)
    covered = [sum(map(set(names).__contains__, found)) for names in namings]
    return namings[covered.index(max(covered))] if 2 * max(covered) > len(found) else []
