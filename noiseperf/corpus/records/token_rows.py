"""Records with one token each, gathered into sentences."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from noiseperf.corpus.columns.finding import (
    DOCUMENT_START,
    SENTENCE_NAME,
    choose_columns,
    holds_texts,
    tag_columns,
)
from noiseperf.corpus.corpus_file import TEXT_NAMES, TOKEN_NAMES, Reading
from noiseperf.corpus.records.records import Patches, Record, Records, cell_text
from noiseperf.io.tables import column_key

DOCUMENT_NAME = re.compile(r"(doc|document|article|tweet|post|review|text)_?(id|idx|no|num)")


def _sample(records: Records) -> list[list[str]]:
    return [[cell_text(row.get(name)) for name in records.fields] for row in records.sample]


def has_token_rows(records: Records) -> bool:
    if not records.sample or any(isinstance(x, list | dict) for x in records.sample[0].values()):
        return False
    sample = _sample(records)
    if any(cell.startswith("[") and len(cell) > 2 for cell in sample[0]):
        return False
    texts = records.named(TEXT_NAMES) or any(map(holds_texts, zip(*sample, strict=True)))
    if texts and not records.named(TOKEN_NAMES):
        return False
    found = tag_columns(sample)
    if not found:
        return bool(records.named(("token", "word"))) and bool(records.named(("tag", "ner_tag")))
    return any(
        2 * sum(bool(row[index]) and " " not in row[index] for row in sample) > len(sample)
        for index in range(len(records.fields))
        if index not in found
    )


def gathered(rows: Records, reading: Reading) -> Records:
    """Records of `tokens` and `tags`."""
    names = rows.fields
    token, tag = (names[i] for i in choose_columns(_sample(rows), names, reading, rows.path))
    own = [name for name in names if SENTENCE_NAME.fullmatch(column_key(name))][:1]
    keys = [name for name in names if DOCUMENT_NAME.fullmatch(column_key(name))] + own
    groups = [group for group in _groups(rows, token, keys, at_gaps=not own) if group[1]]

    def iterate() -> Iterator[Record]:
        source, done = rows.iterate(), 0
        for start, length, name in groups:
            members = list(islice(source, start - done, start - done + length))
            tokens, tags = ([row.get(field) for row in members] for field in (token, tag))
            done = start + length
            yield {"id": name, "tokens": tokens, "tags": tags, "rows": members}

    def edit(patches: Patches, suffix: str) -> bytes:
        changed = {
            groups[index][0] + at: {tag: new}
            for index, patch in patches.items()
            for at, new in enumerate(patch["tags"])
        }
        return rows.edit(changed, suffix)

    def dump(records: list[Record], suffix: str) -> bytes:
        parted: list[Record] = []
        for record in records:
            pairs = zip(record["rows"], record["tags"], strict=True)
            parted += [row | {tag: new} for row, new in pairs] + [{}] * rows.tabular
        return rows.dump(parted, suffix)

    lines = [rows.lines[start] for start, _, _ in groups]
    units = [rows.lines[at] for start, length, _ in groups for at in range(start, start + length)]
    return replace(
        rows,
        iterate=iterate,
        lines=lines,
        edit=edit,
        dump=dump,
        token_lines=units,
        remarks=[*rows.remarks, f"tags in {tag}"],
    )


def _groups(
    rows: Records, token: str, keys: list[str], at_gaps: bool
) -> Iterator[tuple[int, int, str]]:
    """Each sentence's first row, length and id.

    Sentences end where their id or their document's changes (a blank id goes on). Lacking ids of
    their own, they also end at empty rows.
    """
    current, start, name = dict.fromkeys(keys, ""), 0, ""
    for index, row in enumerate(rows.iterate()):
        ends = at_gaps and rows.lines[index] > rows.lines[index - 1] + 1
        for key, last in current.items():
            if (found := cell_text(row.get(key))) not in ("", last):
                ends, current[key] = True, found
        between = row.get(token) in (DOCUMENT_START, None) and (
            row.get(token) or not any(row.values())
        )
        if ends or between:
            yield start, index - start, name
            start, name = index + bool(between), "/".join(current.values())
    yield start, len(rows.lines) - start, name
