"""spaCy's DocBin, where spaCy is installed: each document's tokens and entities."""

import zlib
from importlib.util import find_spec
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import MAX_FILE_BYTES, ZLIB, RawFile, check_size
from noiseperf.formats.records.objects import records_bytes
from noiseperf.formats.records.records import Patches, Record, Records
from noiseperf.formats.records.token_lists import read_token_lists
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.tags import NO_TAG
from noiseperf.options import Reading

RANK = 0


def recognises(raw: RawFile) -> bool:
    return raw.suffix == ".spacy" and raw.stored.startswith(ZLIB)


def read(raw: RawFile, reading: Reading) -> SourceFile:
    if find_spec("spacy") is None:
        raise InputError(f"{raw.path} is spaCy's DocBin; to read it, run: pip install spacy")
    from spacy.tokens import DocBin
    from spacy.training import iob_to_biluo, tags_to_entities
    from spacy.vocab import Vocab

    def documents() -> list[Any]:
        return list(DocBin(store_user_data=True).from_bytes(raw.stored).get_docs(Vocab()))

    try:
        size = len(zlib.decompressobj().decompress(raw.stored, MAX_FILE_BYTES + 1))
        docs = documents() if size <= MAX_FILE_BYTES else []
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{raw.path}: not a readable DocBin ({error}); save it again") from None
    check_size(raw.path, size)
    rows = [
        {"tokens": [token.text for token in doc], "ner_tags": list(map(_tag, doc))} for doc in docs
    ]

    def edit(patches: Patches, suffix: str) -> bytes:
        if suffix != ".spacy":
            return records_bytes([row | patches.get(at, {}) for at, row in enumerate(rows)], suffix)
        docs = documents()
        for at, patch in patches.items():
            tags = iob_to_biluo([tag.replace(NO_TAG, "O") for tag in patch["ner_tags"]])
            docs[at].ents = [
                (label, start, end + 1) for label, start, end in tags_to_entities(tags)
            ]
        return DocBin(store_user_data=True, docs=docs).to_bytes() if patches else raw.stored

    def dump(records: list[Record], suffix: str) -> bytes:
        return records_bytes(records, suffix, guarded=True)

    numbers = range(1, len(rows) + 1)
    records = Records(raw.path, "DocBin", lambda: iter(rows), numbers, edit, dump, "document")
    return read_token_lists(records, ("tokens", "ner_tags"), reading)


def _tag(token: Any) -> str:
    return f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else token.ent_iob_ or NO_TAG
