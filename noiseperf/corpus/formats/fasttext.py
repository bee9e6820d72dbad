"""fastText's training files: `__label__NAME` and a text on each line."""

import re

from noiseperf.corpus.corpus_file import CorpusFile, Reading
from noiseperf.corpus.raw_file import RawFile, ended, lines_of, text_like
from noiseperf.corpus.records.records import Patches, Record, Records
from noiseperf.corpus.records.texts import read_texts
from noiseperf.errors import InputError

RANK = 40
LABEL = re.compile(r'(?:(?<!\S)|(?<=^"))__label__(\S+)')
COMMENTS = re.compile(r"(?<!\S)__comment__.*")  # Doccano puts them last


def recognises(raw: RawFile) -> bool:
    lines = raw.filled_lines
    return bool(lines) and 2 * sum("__label__" in line for line in lines) >= len(lines)


def read(raw: RawFile, reading: Reading) -> CorpusFile:
    lines = list(lines_of(raw.content))
    filled = [index for index, line in enumerate(lines) if not line.isspace()]

    def edit(patches: Patches, suffix: str) -> bytes:
        edited = list(lines)
        for index, patch in patches.items():
            edited[filled[index]] = _labelled(lines[filled[index]], patch["label"])
        return text_like(raw.content, "".join(edited))

    def dump(records: list[Record], suffix: str) -> bytes:
        return "".join(ended(_labelled(each["line"], each["label"])) for each in records).encode()

    numbers = [index + 1 for index in filled]
    records = Records(
        raw.path, "fastText", lambda: (_record(lines[i]) for i in filled), numbers, edit, dump
    )
    return read_texts(records, reading)


def _record(line: str) -> Record:
    body = line.strip()
    if body.startswith('"__label__') and body.endswith('"'):  # Doccano writes it as a CSV cell
        body = body[1:-1].replace('""', '"')
    body = COMMENTS.sub("", body)
    return {"label": LABEL.findall(body), "text": LABEL.sub("", body), "line": line}


def _labelled(line: str, labels: list[str]) -> str:
    if len(labels[0].split()) != 1:
        raise InputError(f"cannot write {labels[0]!r}: fastText's labels have no spaces; rename it")
    return LABEL.sub(lambda _: f"__label__{labels[0]}", line, count=1)
