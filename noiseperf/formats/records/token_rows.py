"""Records with one token each, gathered into sentences."""

import re
from dataclasses import replace

from noiseperf.formats.columns.finding import (
    DOCUMENT_START,
    SENTENCE_NAME,
    choose_columns,
    holds_texts,
    tag_columns,
)
from noiseperf.formats.records.records import Patches, Record, Records, cell_text
from noiseperf.formats.source_file import TEXT_NAMES, TOKEN_NAMES
from noiseperf.formats.tables import column_key
from noiseperf.options import Reading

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
    sentences = _sentences(rows, token, tag, keys, at_gaps=not own)

    def places(sentence: Record) -> range:
        return range(sentence["start"], sentence["start"] + len(sentence["tags"]))

    def retagged(sentence: Record) -> Patches:
        return {at: {tag: new} for at, new in zip(places(sentence), sentence["tags"], strict=True)}

    def edit(patches: Patches, suffix: str) -> bytes:
        each = (retagged(sentences[index] | patch) for index, patch in patches.items())
        return rows.edit({at: new for changed in each for at, new in changed.items()}, suffix)

    def dump(chosen: list[Record], suffix: str) -> bytes:
        wanted = {at for sentence in chosen for at in places(sentence)}
        found = {at: row for at, row in enumerate(rows.iterate()) if at in wanted}
        parted: list[Record] = []
        for sentence in chosen:
            parted += [found[at] | new for at, new in retagged(sentence).items()]
            parted += [{}] * rows.tabular
        return rows.dump(parted, suffix)

    return replace(
        rows,
        iterate=lambda: iter(sentences),
        lines=[rows.lines[sentence["start"]] for sentence in sentences],
        edit=edit,
        dump=dump,
        token_lines=[rows.lines[at] for sentence in sentences for at in places(sentence)],
        token_rows=rows,
        remarks=[*rows.remarks, f"tags in {tag}"],
    )


def _sentences(rows: Records, token: str, tag: str, keys: list[str], at_gaps: bool) -> list[Record]:
    """Sentences end where their id or their document's changes (a blank id goes on).

    Lacking ids of their own, they also end at empty rows.
    """
    current = dict.fromkeys(keys, "")
    sentences: list[Record] = []
    ends, lines = True, rows.lines
    for index, row in enumerate(rows.iterate()):
        ends |= at_gaps and lines[index] > lines[index - 1] + 1
        for key, last in current.items():
            if row.get(key) != last and (found := cell_text(row.get(key))) not in ("", last):
                ends, current[key] = True, found
        word = row.get(token)
        if word == DOCUMENT_START or (word is None and not any(row.values())):
            ends = True
            continue
        if ends:
            name, ends = "/".join(current.values()), False
            sentences.append({"id": name, "start": index, "tokens": [], "tags": []})
        sentences[-1]["tokens"].append(word)
        sentences[-1]["tags"].append(row.get(tag))
    return sentences
