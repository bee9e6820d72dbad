"""From what the user names (a folder, a file, a known name, Python data) to a Corpus."""

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from noiseperf.corpus import known
from noiseperf.corpus.corpus_file import CorpusFile, Reading, format_suffix, listing, save
from noiseperf.corpus.folders import data_files, find_splits
from noiseperf.corpus.labels import unite
from noiseperf.corpus.options import Dataset, ReadingOptions
from noiseperf.corpus.plain import plain_file
from noiseperf.corpus.reading import announce, is_by_split, parse, split_keys, united
from noiseperf.corpus.scoring import items
from noiseperf.corpus.splits import Corpus, Indices, Split, concatenate
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.io.arguments import explaining_kinds
from noiseperf.io.files import PathLike, shipped

logger = logging.getLogger(__name__)

SAMPLES = {"sample": "sample", "sample-topics": "sample/topics"}
HELD_OUT_SHARE = 0.1  # of one file, for dev and again for test


CorpusSource = Corpus | PathLike | Dataset | Mapping[str, Dataset | PathLike] | None
Part = tuple[CorpusFile, Indices]  # some rows of a file


@dataclass(frozen=True, eq=False)
class OpenCorpus:
    """A corpus that knows which file and line each sentence came from."""

    corpus: Corpus
    parts: dict[str, list[Part]] = field(default_factory=dict)  # none for a Corpus made in code

    def origin(self, split: str, row: int) -> Part | None:
        for file, rows in self.parts.get(split, []):
            if row < len(rows):
                return file, rows[row : row + 1]
            row -= len(rows)
        return None

    def where(self, split: str, row: int) -> str:
        origin = self.origin(split, row)
        return origin[0].where(origin[1][0]) if origin else f"{split}, item {row + 1}"

    def write(self, path: PathLike, picks: Sequence[tuple[str, int]]) -> None:
        """Write (split, row) picks in order: in the files' own format, if they share one."""
        origins = [origin for pick in picks if (origin := self.origin(*pick))]
        files = list(dict.fromkeys(file for file, _ in origins))
        if len(origins) < len(picks) or len({repr(file.layout.shape) for file in files}) != 1:
            splits = self.corpus.splits
            items = [splits[name].select(np.array([row])) for name, row in picks]
            plain = plain_file(concatenate(items), "")
            return replace(plain, encoding=files[0].encoding if files else None).write(path)
        queues = {}
        for file in files:
            rows = [rows[0] for source, rows in origins if source is file]
            queues[file] = iter(file.layout.items({}, rows))
        in_order = [next(queues[file]) for file, _ in origins]
        return save(path, files[0].layout.join(in_order, format_suffix(path)), files[0].encoding)


@explaining_kinds
def load_corpus(
    source: CorpusSource = None,
    *,
    dev: PathLike | Dataset | None = None,
    test: PathLike | Dataset | None = None,
    seed: int = 0,
    corpora: PathLike | None = None,
    label_column: str | int | None = None,
    text_column: str | int | None = None,
    label_names: str | Sequence[str] | None = None,
    strict: bool = False,
    encoding: str | None = None,
) -> Corpus:
    """Read a corpus, and log what was read.

    `source` is a folder of train, dev and test files; one file, `Dataset`, `DataFrame` or list,
    which `seed` cuts 80/10/10; a dict of those by split; a known name, looked for in the folder
    `corpora` if that is given; or None, for the sample.
    `dev` and `test` have clean labels, and replace the source's own.
    A column is a name or a number from 1. `label_names` are what labels 0, 1, ... stand for.
    `strict` drops entities whose tags are ill-formed, where conlleval would keep them.
    `encoding` is that of text files, if it is not UTF-8.
    """
    reading = ReadingOptions(
        label_column=label_column,
        text_column=text_column,
        label_names=label_names,
        strict=strict,
        encoding=encoding,
    )
    return open_corpus(source, dev=dev, test=test, seed=seed, corpora=corpora, **reading).corpus


def open_corpus(
    source: CorpusSource = None,
    *,
    dev: PathLike | Dataset | None = None,
    test: PathLike | Dataset | None = None,
    seed: int = 0,
    corpora: PathLike | None = None,
    cut: bool = True,
    **options: Unpack[ReadingOptions],
) -> OpenCorpus:
    """As `load_corpus`, for callers that point to lines or write sentences back.

    Without `cut`, one file is the train split, whole and in its own order.
    """
    reading = Reading(**options)
    clean = {split: item for split, item in (("dev", dev), ("test", test)) if item is not None}
    if isinstance(source, Corpus) and not source.unsplit:
        return OpenCorpus(_checked(_with_clean(source, clean, reading)) if clean else source)
    name, sources, notes = _locate(source, corpora)
    sources |= {split: [item] for split, item in clean.items()}
    owners = [split for split, named in sources.items() for _ in named]
    read = _read_all(sources, reading)
    parts: dict[str, list[Part]] = {}
    for split, file in zip(owners, united(read), strict=True):
        parts.setdefault(split, []).append((file, np.arange(len(file.split))))
    if "all" in parts:
        held_out = [split for split in ("dev", "test") if cut and split not in clean]
        shares = _cut(parts.pop("all")[0][0], held_out, seed)
        sizes = ", ".join(f"{split} {len(part[0][1]):,}" for split, part in shares.items())
        notes += [f"Cut at random with seed {seed}: {sizes}"] * bool(held_out)
        parts |= shares
    for note in notes:
        logger.info("%s", note)
    splits = {split: _joined(pieces) for split, pieces in parts.items()}
    notes = [*(note for file in read for note in file.notes), *notes]
    generated = _sample_at(read[0].path.resolve().parent) == name
    corpus = Corpus(name, **splits, clean=frozenset(clean), notes=tuple(notes), generated=generated)
    return OpenCorpus(_checked(corpus), parts)


def _read_all(sources: dict[str, list[Any]], reading: Reading) -> list[CorpusFile]:
    files: list[CorpusFile] = []
    for split, named in sources.items():
        for item in named:
            files.append(_read(item, split, reading))
            if files[0].split.task == "choice":
                reading = replace(reading, expected_scheme=files[0].scheme)
    return files


def _checked(corpus: Corpus) -> Corpus:
    """Warn of a test split on which no model can score: its labels are blank, or other names."""
    if corpus.test is None or not len(taught := items(corpus.train)[:, 2]):
        return corpus
    tested = items(corpus.test)[:, 2]
    untaught = tested[~np.isin(tested, taught)]
    if not len(tested):
        problem = "the test split has no entity, so every F1 on it is 0"
    elif 2 * len(untaught) > len(tested):
        names = listing([corpus.labels[index] for index in np.unique(untaught)])
        problem = f"{len(untaught):,} of {len(tested):,} test labels never occur in train ({names})"
    else:
        return corpus
    message = f"{corpus.name}: {problem}; name a test file labelled like train with --test"
    warnings.warn(message, NoiseperfWarning, stacklevel=4)
    return replace(corpus, notes=(*corpus.notes, message))


def _read(item: Any, split: str, reading: Reading) -> CorpusFile:
    """Of something that has this split and others, as in `test=splits`, only this one is read."""
    held = item.splits if isinstance(item, Corpus) else item
    if is_by_split(held) and len(keys := split_keys(held).get(split, [])) == 1:
        item = held[keys[0]]
    elif is_by_split(held) and len(held) > 1:
        raise InputError(f"{split}: found the splits {listing(list(map(str, held)))}; give one")
    return announce(parse(item, reading, "dataset" if split == "all" else f"dataset[{split}]"))


def _with_clean(corpus: Corpus, clean: dict[str, Any], reading: Reading) -> Corpus:
    files = {split: _read(item, split, reading) for split, item in clean.items()}
    for file in files.values():
        if file.split.task != corpus.task:
            raise InputError(f"{file.path} is for {file.split.task}; give a {corpus.task} file")
    named = corpus.splits | {split: file.split for split, file in files.items()}
    splits: dict[str, Any] = dict(zip(named, unite(list(named.values())), strict=True))
    notes = (*corpus.notes, *(note for file in files.values() for note in file.notes))
    return replace(corpus, **splits, clean=corpus.clean | set(clean), notes=notes)


def _locate(source: Any, corpora: PathLike | None) -> tuple[str, dict[str, list[Any]], list[str]]:
    """The corpus's name, what to read for each split ("all" is still to be cut), and notes."""
    if isinstance(source, Corpus):
        return source.name, {"all": [source]}, list(source.notes[1:])
    if is_by_split(source):
        return "dataset", *_named_splits(source)
    if source is not None and not isinstance(source, str | os.PathLike):
        return "dataset", {"all": [source]}, []
    if source is not None and Path(source).exists():
        path = Path(source).resolve()
        name = _sample_at(path) or (path.name if path.is_dir() else path.name.split(".")[0])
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


def _sample_at(folder: Path) -> str | None:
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


def _cut(file: CorpusFile, held_out: list[str], seed: int) -> dict[str, list[Part]]:
    """Random rows for each held-out split and the rest for train, all in the file's order."""
    if seed < 0:
        raise InputError(f"seed is {seed}; give 0 or more")
    order = np.random.default_rng(seed).permutation(len(file.split))
    size = max(1, round(HELD_OUT_SHARE * len(order)))
    if len(order) <= size * len(held_out):
        raise InputError(f"{file.path}: {len(order)} is too few to cut into splits; add more text")
    rows = {split: order[i * size : (i + 1) * size] for i, split in enumerate(held_out)}
    rows = {"train": order[len(held_out) * size :], **rows}
    return {split: [(file, np.sort(chosen))] for split, chosen in rows.items()}


def _joined(parts: list[Part]) -> Split:
    splits = [
        file.split if len(rows) == len(file.split) else file.split.select(rows)
        for file, rows in parts
    ]
    return splits[0] if len(splits) == 1 else concatenate(splits)
