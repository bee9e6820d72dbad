"""What to read for each split, given what the user names: a folder, a file, a name, Python data."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from noiseperf.corpus.corpus import Corpus
from noiseperf.errors import InputError
from noiseperf.formats import known
from noiseperf.formats.folders import data_files, find_splits
from noiseperf.formats.reading import is_by_split, split_keys
from noiseperf.formats.source_file import listing
from noiseperf.store.files import PathLike, shipped

SAMPLES = {"sample": "sample", "sample-topics": "sample/topics"}


def locate(source: Any, corpora: PathLike | None) -> tuple[str, dict[str, list[Any]], list[str]]:
    """The corpus's name, what to read for each split ("all" is still to be cut), and notes."""
    if isinstance(source, Corpus):
        return source.name, {"all": [source]}, list(source.notes[1:])
    if is_by_split(source):
        return "dataset", *_named_splits(source)
    if source is not None and not isinstance(source, str | os.PathLike):
        return "dataset", {"all": [source]}, []
    if source is not None and Path(source).exists():
        path = Path(source).resolve()
        name = sample_at(path) or (path.name if path.is_dir() else path.name.split(".")[0])
        return name, *_in_path(Path(source))
    name = "sample" if source is None else str(source)
    if name in SAMPLES:
        return name, _in_path(shipped(SAMPLES[name]))[0], ["The sample is generated, not real text"]
    if name not in known.KNOWN:
        names = listing([*SAMPLES, *known.KNOWN])
        raise InputError(f"{name} is no file, folder or known corpus ({names}); check the path")
    terms = [f"Credit and terms of {name}: {known.KNOWN[name].terms}"]
    corpora = corpora or os.environ.get("NOISEPERF_CORPORA")
    if not corpora:
        return name, {split: [path] for split, path in known.fetch(name).items()}, terms
    if not Path(corpora, name).is_dir():
        raise InputError(f"{corpora} has no folder {name}; put the files there, or omit --corpora")
    return name, _in_path(Path(corpora, name))[0], terms


def sample_at(folder: Path) -> str | None:
    return next((name for name, at in SAMPLES.items() if shipped(at).resolve() == folder), None)


def _in_path(path: Path) -> tuple[dict[str, list[Any]], list[str]]:
    found = find_splits(path) if path.is_dir() else path
    if isinstance(found, Path):
        return {"all": [found]}, []
    used = [file for files in found.values() for file in files]
    unused = [file.name for file in data_files(path) if file not in used]
    return found, [f"Not read in {path}: {listing(unused)}"] if unused else []


def _named_splits(named: Mapping[str, Any]) -> tuple[dict[str, list[Any]], list[str]]:
    found = split_keys(named)
    if "train" not in found:
        raise InputError(f"no train split among: {listing(list(map(str, named)))}; rename one")
    unused = [str(key) for key in named if not any(key in keys for keys in found.values())]
    sources = {split: [named[key] for key in keys] for split, keys in found.items()}
    return sources, [f"Not read in the dataset: {listing(unused)}"] if unused else []
