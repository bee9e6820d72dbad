"""Which task some records hold."""

from noiseperf.corpus.corpus_file import CorpusFile, Reading
from noiseperf.corpus.records.argilla import from_argilla
from noiseperf.corpus.records.choices import find_choice_fields, read_choices
from noiseperf.corpus.records.fields import find_pair
from noiseperf.corpus.records.label_studio import from_label_studio
from noiseperf.corpus.records.records import Records
from noiseperf.corpus.records.spans import find_span_field, read_spans
from noiseperf.corpus.records.texts import read_texts
from noiseperf.corpus.records.token_lists import find_token_fields, read_token_lists
from noiseperf.corpus.records.token_rows import gathered, has_token_rows
from noiseperf.errors import InputError


def read_records(records: Records, reading: Reading) -> CorpusFile:
    if not records.sample:
        raise InputError(f"{records.path} has no rows; expected texts with labels")
    records, reading = from_argilla(from_label_studio(records, reading), reading)
    if reading.text_column is not None and find_pair(records, reading):
        return read_texts(records, reading)
    if has_token_rows(records):
        return read_token_lists(gathered(records, reading), ("tokens", "tags"), reading)
    if span_field := find_span_field(records, reading):
        return read_spans(records, span_field, reading)
    if fields := find_token_fields(records, reading):
        return read_token_lists(records, fields, reading)
    if choices := find_choice_fields(records, reading):
        return read_choices(records, choices, reading)
    return read_texts(records, reading)
