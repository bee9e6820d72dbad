"""From what the user names to a Corpus that knows where each item came from."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.folds import Cut, cut_rows, disputed_texts, shared_texts
from noiseperf.corpus.labels import Labels, concatenate, unite
from noiseperf.errors import InputError
from noiseperf.formats import known
from noiseperf.formats.folders import SPLIT_NAMES, data_files, find_splits
from noiseperf.formats.label_sense import NoLabels
from noiseperf.formats.reading import is_by_split, parse_merged, split_keys, united
from noiseperf.formats.source_file import (
    SHEET_LINES,
    Notes,
    SourceFile,
    announce,
    describe,
    listing,
)
from noiseperf.options import DEFAULTS, SOURCES, Dataset, Options, Reading
from noiseperf.store.files import PathLike, is_path, shipped
from noiseperf.store.manifest import Cutter

logger = logging.getLogger(__name__)

SAMPLES = {"sample": "sample", "sample-topics": "sample/topics"}
MANY_FILES = 10  # of one split are summed up in one line
MANY_COPIES = 0.1  # of the rows: so many get a warning, and fewer a note


CorpusSource = Corpus | PathLike | Dataset | Mapping[str, Dataset | PathLike] | None


def open_corpus(
    source: CorpusSource = None,
    options: Options = DEFAULTS,
    *,
    seed: int = 0,
    cut: bool = True,
    cutter: Cutter = cut_rows,
) -> Corpus:
    """As `load_corpus`, but the items know their files, to point to lines and be written back.

    Without `cut`, one file is the train split, whole and in its own order. `cutter` picks
    the rows of each split; a study's manifest gives one that keeps them from run to run.
    """
    clean = {split: [x] for split, x in options.given(SOURCES).items() if split != "corpora"}
    if isinstance(source, Corpus) and not source.unsplit:
        return _with_clean(source, clean, options) if clean else source
    name, sources, located = locate(source, options.corpora)
    notes, after = Notes(), Notes()
    for note in located:
        after.log(note)
    owners, files = _read_all(sources | clean, options, set(clean), notes)
    splits = by_split(owners, united(files))
    sheets = _sheet_rows(files[0]) if owners.count("all") == 1 else {}
    own_test = "test" in splits | sheets
    if (whole := splits.pop("all", None)) is not None:
        held_out = [split for split in ("dev", "test") if cut and split not in clean]
        rows = sheets if "train" in sheets else _cut(whole, held_out, seed, cutter, after)
        splits = ({name: whole.select(rows[name]) for name in rows} or {"train": whole}) | splits
    generated = _sample_at(files[0].path.resolve().parent) == name
    corpus = Corpus(
        name,
        **splits,
        clean=frozenset(clean),
        generated=generated,
        folder=named_folder(source),
        other_inputs=(Path(options.requests),) if is_path(options.requests) else (),
    )
    _check_test(corpus, own_test and ("test" in clean or not generated), after)
    return replace(corpus, notes=(*notes, *after))


def _with_clean(corpus: Corpus, clean: dict[str, list[Any]], reading: Reading) -> Corpus:
    notes, named = Notes(corpus.notes), corpus.splits
    for split, (item,) in clean.items():
        notes += (file := announce(_read(item, split, reading))).notes
        file.split.require_task(corpus.task, file.path)
        named[split] = file.labels
    corpus = corpus.with_splits(dict(zip(named, unite(list(named.values())), strict=True)))
    _check_test(corpus, "test" in clean, notes)
    return replace(corpus, clean=corpus.clean | set(clean), notes=tuple(notes))


def _read_all(
    sources: dict[str, list[Any]], reading: Reading, vouched: set[str], notes: Notes
) -> tuple[list[str], list[SourceFile]]:
    """Each file's split, and the files. A dev or test file with no labels is left out."""
    owners: list[str] = []
    files: list[SourceFile] = []
    for split, named in sources.items():
        for item in named:
            try:
                file = _read(item, split, reading)
                if files and file.split.labels == ("-1",) and "-1" not in files[0].split.labels:
                    raise NoLabels(f"{file.path}: every label is -1; give a file with labels")
            except NoLabels as error:
                if not files or split in ("train", *vouched):
                    raise
                which = item if is_path(item) else f"the {split} split"
                notes.warn(f"{which} has no labels, and is left out ({error})")
                continue
            if not files:  # each split has its own tag scheme, but answers count alike in all
                scheme = file.scheme if file.split.choices else None
                reading = replace(file.sister(reading), expected_scheme=scheme)
            owners.append(split)
            files.append(file)
        _announce(files[len(files) - owners.count(split) :], notes)
    return owners, files


def _read(item: Any, split: str, reading: Reading) -> SourceFile:
    """Of something that has this split and others, as in `test=splits`, only this one is read."""
    held = item.splits if isinstance(item, Corpus) else item
    if is_by_split(held) and len(keys := split_keys(held).get(split, [])) == 1:
        item = held[keys[0]]
    elif is_by_split(held) and len(held) > 1:
        raise InputError(f"{split}: found the splits {listing(list(map(str, held)))}; give one")
    _, file = parse_merged(item, reading, "dataset" if split == "all" else f"dataset[{split}]")
    return file.select(rows[split]) if split in (rows := _sheet_rows(file)) else file


def _sheet_rows(file: SourceFile) -> Cut:
    """The splits of a workbook whose sheets are all named for them."""
    named = split_keys(dict.fromkeys(file.sheets))
    if not named or sum(map(len, named.values())) < len(file.sheets):
        return {}
    sheets = np.take(file.sheets, file.lines[file.split.items.starts] // SHEET_LINES)
    rows = {split: np.flatnonzero(np.isin(sheets, names)) for split, names in named.items()}
    return {split: rows[split] for split in rows if len(rows[split])}


def _announce(files: list[SourceFile], notes: Notes) -> None:
    if len(files) <= MANY_FILES:
        notes += [note for file in files for note in announce(file).notes]
        return
    whole, place = describe(concatenate(unite([x.split for x in files]))), _place_of(files)
    notes.append(f"{place}: {whole}; {len(files):,} files, {files[0].format}")
    logger.info("Read %s", notes[-1])
    repairs = [repair for file in files for repair in file.repairs]
    for repair in repairs[:MANY_FILES]:
        notes.warn(repair)
    if len(repairs) > MANY_FILES:
        notes.warn(f"{place}: {len(repairs) - MANY_FILES:,} more such warnings")


def _cut(whole: Labels, held_out: list[str], seed: int, cutter: Cutter, notes: Notes) -> Cut:
    """Empty if nothing is held out."""
    path = _place_of(whole.items.files)
    if not held_out:
        cut_rows(np.arange(len(whole)), held_out, seed, path)  # it checks the arguments
        return {}
    rows = cutter(groups := whole.items.groups, held_out, seed, path)
    if (distinct := groups.max() + 1) < len(groups):
        disputed = disputed_texts(whole.select(np.flatnonzero(np.bincount(groups)[groups] > 1)))
        parted = sum(len(np.unique(groups[each])) for each in rows.values()) > distinct
        many = distinct < (1 - MANY_COPIES) * len(groups)
        lie = "lie in several splits, as this study began" if parted else "share a split"
        message = (
            f"{path}: {len(groups):,} rows hold {distinct:,} distinct texts, {disputed:,} of "
            f"them with differing labels; copies {lie}"
        )
        if disputed and many:
            message += ". If they are several annotators' answers, run `noiseperf merge` first"
        (notes.warn if parted or disputed or many else notes.log)(message)
    sizes = ", ".join(f"{split} {len(chosen):,}" for split, chosen in rows.items())
    notes.log(f"Cut at random with seed {seed}: {sizes}")
    return rows


def _check_test(corpus: Corpus, overlap: bool, notes: Notes) -> None:
    """Warn of a test split whose scores would mislead."""
    if (test := corpus.test) is None:
        return
    if problem := _unscorable(corpus.train, test):
        notes.warn(f"{corpus.name}: {problem}; name a test file labelled like train with --test")
    if overlap and (shared := shared_texts(corpus.train, test)):
        notes.warn(
            f"{corpus.name}: {shared:,} of {len(test):,} test {test.items.nouns} are in the "
            "training text too, which can flatter test scores"
        )


def by_split(owners: Sequence[str], files: Sequence[SourceFile]) -> dict[str, Any]:
    """Each split's files, end to end. `owners` names the split of each file."""
    pairs = list(zip(owners, files, strict=True))
    return {
        split: concatenate([file.labels for owner, file in pairs if owner == split])
        for split in dict.fromkeys(owners)
    }


def named_folder(source: Any) -> Path | None:
    return Path(source) if is_path(source) and Path(source).is_dir() else None


def _place_of(files: Sequence[SourceFile]) -> Path:
    return files[0].path.parent if len(files) > 1 else files[0].path


def _unscorable(train: Labels, test: Labels) -> str | None:
    """No model can score on labels that are blank, or other names."""
    if not len(taught := train.spans()[:, 2]):
        return None
    tested = test.spans()[:, 2]
    untaught = tested[~np.isin(tested, taught)]
    if not len(tested):
        return "the test split has no entity, so every F1 on it is 0"
    if 2 * len(untaught) > len(tested):
        names = listing([test.labels[index] for index in np.unique(untaught)])
        return f"{len(untaught):,} of {len(tested):,} test labels never occur in train ({names})"
    return None


def locate(source: Any, corpora: PathLike | None) -> tuple[str, dict[str, list[Any]], list[str]]:
    """The corpus's name, what to read for each split ("all" is still to be cut), and notes."""
    if isinstance(source, Corpus):
        return source.name, {"all": [source]}, list(source.notes[1:])
    if is_by_split(source):
        return "dataset", *_named_splits(source)
    if source is not None and not is_path(source):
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
        splits = SPLIT_NAMES if len(paths := known.fetch(name)) > 1 else ["all"]
        return name, {split: [path] for split, path in zip(splits, paths, strict=True)}, terms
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
