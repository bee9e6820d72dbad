"""PubTator: a title, an abstract and a line for each mention, as in BC5CDR and NCBI Disease."""

import re
from dataclasses import dataclass, field

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import RawFile, ended, lines_of, text_like
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.spans import read_spans
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading

RANK = 45
PASSAGE = re.compile(r"([^|\s]+)\|[ta]\|([^\r\n]*)")
MENTION = re.compile(r"[^\t]+\t(\d{1,9})\t(\d{1,9})\t([^\t]*)\t([^\t\r\n]*)([^\r\n]*)")
NO_CONCEPT = "\t-1"  # for a new mention: readers take a line of five columns for a relation


@dataclass
class Document:
    id: str
    start: int  # its first line, from 0
    lines: list[str] = field(default_factory=list)

    @property
    def record(self) -> Record:
        passages = [match[2] for match in map(PASSAGE.match, self.lines) if match]
        spans: list[Record] = [
            {"start": int(m[1]), "end": int(m[2]), "text": m[3], "type": m[4], "concept": m[5]}
            for m in map(_mention, self.lines)
            if m
        ]
        # Spaces after a title count in some files, and were added later to others.
        texts = " ".join(passages), " ".join(passage.rstrip() for passage in passages)
        text = max(texts, key=lambda t: sum(t[s["start"] : s["end"]] == s["text"] for s in spans))
        return {"id": self.id, "text": text, "entities": spans, "_document": self}

    def with_spans(self, spans: list[Record]) -> str:
        """Relations, which name concepts, stay."""
        ending = ended(self.lines[0])[len(self.lines[0].rstrip("\r\n")) :]
        mentions = [
            f"{self.id}\t{s['start']}\t{s['end']}\t{s['text']}\t{s.get('label', s.get('type'))}"
            + s.get("concept", NO_CONCEPT)
            for s in spans
        ]
        others = [line for line in self.lines if not _mention(line)]
        top = sum(bool(PASSAGE.match(line)) for line in others)
        whole = "".join([*map(ended, others[:top]), *(m + ending for m in mentions), *others[top:]])
        return whole if self.lines[-1] == ended(self.lines[-1]) else whole.rstrip("\r\n")


def _mention(line: str) -> re.Match[str] | None:
    return None if PASSAGE.match(line) else MENTION.match(line)


def recognises(raw: RawFile) -> bool:
    first = "".join(raw.filled_lines[:1])
    return bool(re.match(r"[^|\s]+\|t\|", first)) and any(
        MENTION.match(line) or re.match(r"[^|\s]+\|a\|", line) for line in raw.filled_lines
    )


def read(raw: RawFile, reading: Reading) -> SourceFile:
    documents: list[Document] = []
    above = ""
    for index, line in enumerate(lines_of(raw.content)):
        name = re.split(r"[|\t]", line, maxsplit=1)[0]
        if line.startswith(f"{name}|t|"):
            documents.append(Document(name, index))
        elif not line.isspace() and (not documents or name != documents[-1].id):
            raise InputError(
                f"{raw.path}, line {index + 1}: {line.strip()[:40]!r} is no line of the PubTator "
                "document above it; each line starts with its document's id"
            )
        if documents:
            documents[-1].lines.append(line)
        else:
            above += line

    def edit(patches: Patches, suffix: str) -> bytes:
        blocks = (
            each.with_spans(patches[index]["entities"]) if index in patches else "".join(each.lines)
            for index, each in enumerate(documents)
        )
        return text_like(raw.content, above + "".join(blocks))

    def dump(records: list[Record], suffix: str) -> bytes:
        blocks = (record["_document"].with_spans(record["entities"]) for record in records)
        return "".join(block.rstrip("\r\n") + "\n\n" for block in blocks).encode()

    numbers = [each.start + 1 for each in documents]
    records = Records(
        raw.path, "PubTator", lambda: (each.record for each in documents), numbers, edit, dump
    )
    return read_spans(records, "entities", reading)
