"""formulas.json. Opening it needs no search engine and runs no code from the file."""

from collections.abc import Iterable

from noiseperf.curves.formulas.curves import locate
from noiseperf.curves.formulas.document import from_json, to_json
from noiseperf.curves.formulas.result import Fit, Fits, fit_of
from noiseperf.errors import InputError
from noiseperf.formats.raw_file import read_bytes
from noiseperf.options import public
from noiseperf.store.files import PathLike, write_text

FORMULAS_FILE = "formulas.json"


@public()
def save_fits(fits: Iterable[Fit], path: PathLike) -> None:
    """Write the fits as JSON, for `load_fits`. A file at `path` is replaced."""
    write_text(path, to_json([fit.to_dict() for fit in fits]))


@public()
def load_fits(path: PathLike) -> Fits:
    """The formulas of a file, a study's folder, `conll2003` or `published`.

    Damaged ones are left out with a warning.
    """
    file = locate(path, FORMULAS_FILE)
    if not file.is_file():
        raise InputError(f"{file}: no such file; `noiseperf fit CURVES --out FILE` writes one")
    text = read_bytes(file).decode("utf-8-sig", errors="replace")
    return Fits(from_json(text, str(file), fit_of))
