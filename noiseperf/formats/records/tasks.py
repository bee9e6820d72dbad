"""Which task some records hold."""

from noiseperf.errors import InputError
from noiseperf.formats.records.argilla import from_argilla
from noiseperf.formats.records.choices import find_choice_fields, read_choices
from noiseperf.formats.records.fields import find_pair
from noiseperf.formats.records.label_studio import from_label_studio
from noiseperf.formats.records.records import Records
from noiseperf.formats.records.spans import find_span_field, read_spans
from noiseperf.formats.records.texts import read_texts
from noiseperf.formats.records.token_lists import find_token_fields, read_token_lists
from noiseperf.formats.records.token_rows import gathered, has_token_rows
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading


def read_records(records: Records, reading: Reading) -> SourceFile:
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
