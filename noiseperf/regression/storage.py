"""formulas.json. Opening it needs no search engine and runs no code from the file."""

import json
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any

import numpy as np

from noiseperf.curves import locate
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.files import PathLike, write_text
from noiseperf.regression.forms import SYMBOLIC, form_named, form_of_formula
from noiseperf.regression.points import Origin, checked_points
from noiseperf.regression.result import FORMAT_VERSION, Fit, Fits, Search
from noiseperf.regression.validation import Validation
from noiseperf.tables import read_bytes

FORMULAS_FILE = "formulas.json"
OPENING = f'{{"format_version": {FORMAT_VERSION}, "fits": ['


def save_fits(fits: Iterable[Fit], path: PathLike) -> None:
    write_text(path, to_json(fits))


def to_json(fits: Iterable[Fit]) -> str:
    """Strict JSON, in which an unknown number is null, with one line for each field of a fit."""
    records = json.loads(json.dumps(Fits(fits).to_dict()["fits"]), parse_constant=lambda _: None)
    blocks = [
        ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        for record in records
    ]
    body = ",\n".join(f" {{\n{block}\n }}" for block in blocks)
    return f"{OPENING}\n{body}\n]}}\n"


def load_fits(path: PathLike) -> Fits:
    """The formulas of a file, a study's folder, `conll2003` or `published`.

    Damaged ones are left out with a warning.
    """
    file = locate(path, FORMULAS_FILE)
    if not file.is_file():
        raise InputError(f"{file}: no such file; `noiseperf fit CURVES --out FILE` writes one")
    return from_json(read_bytes(file).decode("utf-8-sig", errors="replace"), str(file))


def from_json(text: str, source: str) -> Fits:
    remedy = "make it again with `noiseperf fit CURVES --out FILE`"
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = f"{source} is damaged, or is not JSON ({error})"
        if not (document := _salvaged(text)):
            raise InputError(f"{fault}; {remedy}") from None
        message = f"{fault}; only its {len(document['fits'])} whole formula(s) are read"
        warnings.warn(message, NoiseperfWarning, stacklevel=3)
    if not isinstance(document, dict) or not isinstance(document.get("fits"), list):
        raise InputError(f"{source} has no list of `fits`; {remedy}")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{source} has format_version {version!r}, and this noiseperf reads "
            f"{FORMAT_VERSION}; upgrade noiseperf, or {remedy}"
        )
    fits, faults = Fits(), []
    for number, record in enumerate(document["fits"], start=1):
        try:
            fits.append(_fit_of(record))
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            faults.append(f"{source}: formula {number} is damaged: {cause}")
    if faults and not fits:
        raise InputError(f"{faults[0]}; {remedy}")
    for fault in faults:
        warnings.warn(f"{fault}; it is left out", NoiseperfWarning, stacklevel=3)
    return fits


def _salvaged(text: str) -> dict[str, Any] | None:
    """The records that are still whole, found by the layout that `to_json` gives them."""
    records = []
    for block in text.split("\n {\n")[1:] if text.startswith(OPENING) else ():
        with suppress(ValueError, RecursionError):
            records.append(json.JSONDecoder().raw_decode("{" + block)[0])
    return {"format_version": FORMAT_VERSION, "fits": records} if records else None


def _fit_of(record: dict[str, Any]) -> Fit:
    if record["form"] == SYMBOLIC:
        shape, constants = form_of_formula(str(record["formula"]))
    else:
        shape = form_named(record["form"])
        constants = np.array([float(record["params"][name]) for name in shape.bounds])
    with np.errstate(all="ignore"):
        if not np.isfinite(shape.value(constants, np.linspace(0, 1, 101))).all():
            raise InputError("it has no finite value at some level")
    stored = record.get("points") or {"levels": [], "scores": [], "weights": []}
    points = checked_points(stored["levels"], stored["scores"], stored["weights"])
    mse, *errors = (
        np.nan if record.get(name) is None else float(record[name])
        for name in ("mse", "train_mse", "test_mse", "r2")
    )
    tested = Validation(str(record.get("validation", "none")), *errors)
    if not 0 <= (tested.test_mse if np.isnan(mse) else mse) <= 1e4:
        raise InputError("its mse is missing or impossible")
    names = [field.name for field in fields(Origin) if record.get(field.name) is not None]
    origin = Origin(**{name: str(record[name]) for name in names})
    search = _search_of(record["search"]) if record.get("search") else None
    return Fit(shape, constants, points, mse, tested, origin, search)


def _search_of(record: dict[str, Any]) -> Search:
    front = [
        {"size": int(row["size"]), "formula": str(row["formula"])}
        | {name: float(row[name]) for name in ("train_mse", "cv_mse", "test_mse")}
        for row in record["front"]
    ]
    return Search(str(record["engine"]), str(record["kind"]), front)
