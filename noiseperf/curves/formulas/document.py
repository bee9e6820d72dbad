"""The JSON text of formulas, laid out so that damage to one spares the others.

Opening it needs no search engine and runs no code from the file.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from noiseperf.curves.formulas.table import locate
from noiseperf.errors import InputError, warn
from noiseperf.formats.raw_file import read_bytes
from noiseperf.store.files import PathLike

FORMAT_VERSION = 1
OPENING = f'{{"format_version": {FORMAT_VERSION}, "fits": ['

Built = TypeVar("Built")


def to_json(fits: list[dict[str, Any]]) -> str:
    """Strict JSON, in which an unknown number is null, with one line for each field of a fit."""
    records = json.loads(json.dumps(fits), parse_constant=lambda _: None)
    blocks = [
        ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        for record in records
    ]
    body = ",\n".join(f" {{\n{block}\n }}" for block in blocks)
    return f"{OPENING}\n{body}\n]}}\n"


def from_json(
    text: str, source: str, build: Callable[[dict[str, Any]], Built], remedy: str
) -> list[Built]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = f"{source} is damaged, or is not JSON ({error})"
        if not (document := _salvaged(text)):
            raise InputError(f"{fault}; {remedy}") from None
        warn(f"{fault}; only its {len(document['fits'])} whole formula(s) are read")
    if not isinstance(document, dict) or not isinstance(document.get("fits"), list):
        raise InputError(f"{source} has no list of `fits`; {remedy}")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{source} has format_version {version!r}, and this noiseperf reads "
            f"{FORMAT_VERSION}; upgrade noiseperf, or {remedy}"
        )
    fits, faults = [], []
    for number, record in enumerate(document["fits"], start=1):
        try:
            fits.append(build(record))
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            faults.append(f"{source}: formula {number} is damaged: {cause}")
    if faults and not fits:
        raise InputError(f"{faults[0]}; {remedy}")
    for fault in faults:
        warn(f"{fault}; it is left out")
    return fits


def read_document(
    path: PathLike, name: str, build: Callable[[dict[str, Any]], Built], remedy: str
) -> list[Built]:
    """The formulas of a file, or of the file of this name in a study's folder."""
    if not (file := locate(path, name)).is_file():
        raise InputError(f"{file}: no such file; {remedy}")
    return from_json(read_bytes(file).decode("utf-8-sig", "replace"), str(file), build, remedy)


def _salvaged(text: str) -> dict[str, Any] | None:
    """The records that are still whole, found by the layout that `to_json` gives them."""
    records = []
    for block in text.split("\n {\n")[1:] if text.startswith(OPENING) else ():
        with suppress(ValueError, RecursionError):
            records.append(json.JSONDecoder().raw_decode("{" + block)[0])
    return {"format_version": FORMAT_VERSION, "fits": records} if records else None
