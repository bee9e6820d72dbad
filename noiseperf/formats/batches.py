"""The results of a batch of LLM requests, joined by id to the requests, which hold the texts."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.formats.files import format_of
from noiseperf.formats.folders import data_files
from noiseperf.formats.raw_file import RawFile, opened
from noiseperf.formats.records.objects import object_records
from noiseperf.formats.records.paths import PROMPT, REPLY
from noiseperf.formats.records.records import Record, Records, cell_text
from noiseperf.formats.source_file import TEXT_NAMES, listing
from noiseperf.options import Dataset, Reading
from noiseperf.store.files import is_path

ID_NAMES = ("custom_id", "key")


def with_requests(results: Records, reading: Reading) -> Records:
    """Each result gets its `request`. Records of any other kind pass through."""
    key, kinds = next(iter(results.named(ID_NAMES)), None), results.keys.values()
    if not key or REPLY not in kinds or PROMPT in kinds or "request" in results.fields:
        return results
    if results.named((*TEXT_NAMES, str(reading.text_column))) or (
        reading.textless and reading.requests is None
    ):
        return results
    ids, source = set(results.column(key)), reading.requests
    if source is None and len(found := _requests_beside(results.path, ids, reading)) != 1:
        raise InputError(
            f"{results.path} holds a batch's results, which have no texts; name the file of its "
            f"requests with --requests, and they are joined by {key}"
            + f" ({listing([path.name for path in found])} each fit)"
            * bool(found)
        )
    requests = _by_id(found[0] if source is None else source, reading)
    if strays := sorted(ids - set(requests)):
        raise InputError(
            f"{results.path}: {len(strays):,} results have no request, such as {strays[0]!r}; "
            "give --requests the file that this batch was made from"
        )
    notes = [f"{results.path}: {len(requests) - len(ids):,} requests have no result"] * (
        len(requests) > len(ids)
    )
    if source is None:
        notes.append(
            f"{results.path}: the texts are those of {found[0].name}; confirm with --requests"
        )
    return replace(
        results,
        iterate=lambda: (
            x | {"request": requests[cell_text(x.get(key))]} for x in results.iterate()
        ),
        repairs=notes,
    )


def _by_id(source: Dataset, reading: Reading) -> dict[str, Record]:
    """Any table of ids and texts serves as well as the requests themselves."""
    if not is_path(source):
        records = object_records(source, "requests")
    elif hasattr(form := format_of(raw := RawFile.open(source, reading.encoding)), "records"):
        records = form.records(raw, Reading())
    else:
        raise InputError(
            f"{source} holds no requests; give JSON Lines, or a table of ids and texts"
        )
    key = next(iter(records.named(ID_NAMES)), records.id_field)
    if key is None or len(set(ids := records.column(key))) < len(ids):
        raise InputError(f"{records.path} has no id of its own for each request; add custom_id")
    return dict(zip(ids, records.iterate(), strict=True))


def _requests_beside(path: Path, ids: set[str], reading: Reading) -> list[Path]:
    found = []
    for each in (each for each in data_files(path.parent) if ".jsonl" in each.suffixes):
        with suppress(InputError, OSError), opened(each) as stream:
            if b'"user"' in stream.readline(2**20) and ids <= set(_by_id(each, reading)):
                found.append(each)
    return found
