"""A saved model's folder. noiseperf.json describes it, and holds the checksum of every file."""

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.store.files import file_checksum, replacing, scratch_path
from noiseperf.store.migrations.models import model_description
from noiseperf.store.outputs import Outputs, results_folder

MANIFEST = "noiseperf.json"
FORMAT_VERSION = 2
REMEDY = "copy the whole folder again, or train the model again"


def claim(
    folder: Path, names: Iterable[str], *, inputs: Iterable[object] = (), force: bool
) -> Outputs:
    """The files to write, and those of the model that they replace."""
    old: list[str] = []
    with suppress(InputError):
        old = [*_read_manifest(folder)["files"]]
    every = dict.fromkeys([*names, *old, MANIFEST])
    return results_folder("train", folder, every, inputs=inputs, force=force)


def write_folder(
    folder: Path,
    description: dict[str, Any],
    save: Callable[[Path], None],
    *,
    inputs: Iterable[object],
    force: bool,
) -> None:
    """Files are made aside first, so a full disk leaves an earlier model whole."""
    inputs = list(inputs)
    claim(folder, (), inputs=inputs, force=force).make_folder()
    with scratch_path(folder / "model") as scratch:
        scratch.mkdir(0o700)
        save(scratch)
        files = {path.name: file_checksum(path) for path in sorted(scratch.iterdir())}
        manifest = {"format_version": FORMAT_VERSION, **description, "files": files}
        manifest["checksum"] = _digest(manifest)
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="ascii")
        move_in(scratch, claim(folder, files, inputs=inputs, force=force))


def move_in(scratch: Path, outputs: Outputs) -> None:
    """Each output becomes the file of its name in `scratch`, or goes if there is none."""
    with outputs.writing():
        for path in outputs.paths:
            if (made := scratch / path.name).exists():
                with replacing(path) as target:
                    made.replace(target)
            else:
                path.unlink(missing_ok=True)


def open_folder(folder: Path) -> dict[str, Any]:
    """The description, once every file is seen to be as it was saved."""
    manifest = _read_manifest(folder)
    for name, checksum in manifest["files"].items():
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing; {REMEDY}")
        if file_checksum(folder / name) != checksum:
            raise InputError(f"{folder / name} is damaged, or was changed after saving; {REMEDY}")
    return model_description(manifest)


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        fault = f"holds no {MANIFEST}" if folder.is_dir() else "is not a folder"
        fault = fault if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}; name a folder that `noiseperf train --out` wrote")
    try:
        manifest = json.loads(path.read_bytes())
        version, checksum = manifest["format_version"], manifest.pop("checksum", None)
        newer = version > FORMAT_VERSION
        # Names lead to files that are read and replaced, so they must stay inside the folder.
        whole = newer or (
            checksum == _digest(manifest)
            and all(Path(name).name == name for name in manifest["files"])
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        newer = whole = False
    if newer:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "noiseperf reads; upgrade noiseperf"
        )
    if not whole:
        raise InputError(f"{path} is damaged, or was changed after saving; {REMEDY}")
    return manifest


def _digest(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
