"""Finding the train, dev and test files in a folder."""

import re
from pathlib import Path

from noiseperf.errors import InputError
from noiseperf.formats.raw_file import format_suffix
from noiseperf.formats.source_file import listing

SPLIT_NAMES = {
    "train": "train|training",
    "dev": "dev|devel|development|val|valid|validation|testa",
    "test": "test|testing|testb",
}
NOT_DATA = re.compile(
    r"[.~_]|readme|licen[cs]e|dataset_(infos?|dict)\.json|.*(\.plan\.json|~)$", re.IGNORECASE
)
OTHER_SUFFIXES = (".md", ".py", ".sh", ".pdf", ".html", ".png", ".bak", ".log", ".npy", ".ipynb")
SHARD = re.compile(r".*-\d+-of-\d+.*")


def data_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.is_file() and not NOT_DATA.match(path.name)
        if format_suffix(path) not in OTHER_SUFFIXES
    )


def find_splits(folder: Path) -> dict[str, list[Path]] | Path:
    """The files of each split that is there, or else the folder's only file."""
    files = data_files(folder)
    found = {split: _files_of(split, files) for split in SPLIT_NAMES}
    if len(files) == 1 and not found["train"]:
        return files[0]
    if not found["train"]:
        inside = sorted(path.name for path in folder.iterdir() if not NOT_DATA.match(path.name))
        raise InputError(
            f"{folder} has no train file among: {listing(inside) or 'nothing'}; "
            "name one file, or a folder with train.* and, if you have them, dev.* and test.*"
        )
    used = [path for paths in found.values() for path in paths]
    if twice := [path for path in used if used.count(path) > 1]:
        raise InputError(f"{twice[0]} is named for two splits; rename it, or name just this file")
    return {split: paths for split, paths in found.items() if paths}


def _files_of(split: str, files: list[Path]) -> list[Path]:
    """A file named just `train.*` wins over `train-old.*`; the shards of a split all count."""
    names = SPLIT_NAMES[split]
    found = [
        path for path in files if re.search(rf"(?<![a-z])({names})(?![a-z])", path.name.lower())
    ]
    exact = [
        path for path in found if re.fullmatch(rf"({names})(\.\w+)?(\.gz)?", path.name.lower())
    ]
    found = exact or found
    if len(found) > 1 and not all(SHARD.fullmatch(path.name) for path in found):
        raise InputError(
            f"{found[0].parent}: {listing([path.name for path in found])} could each be the "
            f"{split} file; keep one in the folder, or name a file"
        )
    return found
