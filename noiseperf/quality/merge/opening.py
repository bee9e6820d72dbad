"""A corpus whose files may hold several annotators' work, opened with one label an item."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from noiseperf.corpus.corpus import Corpus, concatenate
from noiseperf.corpus.label_sets import with_labels
from noiseperf.errors import InputError
from noiseperf.formats.annotators.layouts import Hints
from noiseperf.formats.annotators.reading import Answers, read_answers
from noiseperf.formats.annotators.sources import is_one_each
from noiseperf.formats.annotators.votes import Floats
from noiseperf.formats.folders import SPLIT_NAMES, data_files
from noiseperf.formats.loading import CorpusSource, OpenCorpus, open_corpus
from noiseperf.formats.options import CorpusOptions, ReadingOptions, only
from noiseperf.formats.raw_file import other_encoding
from noiseperf.formats.reading import is_by_split, parse, split_keys, united
from noiseperf.formats.source_file import Reading, SourceFile, announce
from noiseperf.formats.sources import locate
from noiseperf.quality.merge.merge import consensus_of
from noiseperf.quality.merge.merged_file import merged_file
from noiseperf.quality.merge.sentences import holds_documents, sentence_file
from noiseperf.store.files import is_path

logger = logging.getLogger(__name__)

SPLIT_FILE = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_NAMES.values())})(?![a-z])", re.IGNORECASE)


class Merged(NamedTuple):
    source: OpenCorpus
    chances: Floats  # (units, classes), of the noisy splits end to end
    paths: list[Path]


def open_merged(
    source: CorpusSource, options: CorpusOptions, encoder: str | None = None
) -> Merged | None:
    """None where no item has two annotators."""
    reading = Reading(**only(ReadingOptions, options))
    name, sources = _located(source)
    sources = {split: each for split, each in sources.items() if options.get(split) is None}
    held = [(split, item, _answers(item, reading)) for split in sources for item in sources[split]]
    if not any(answers for _, _, answers in held):
        return None
    files: list[SourceFile] = []
    chances, paths = [], []
    for split, item, answers in held:
        if answers:
            consensus = consensus_of(answers, encoder)
            merged = merged_file(answers, consensus.labels)
            # An audit of it is read back with the same --encoding.
            encoding = other_encoding(reading.encoding)
            files.append(replace(merged, repairs=answers.notes, encoding=encoding))
            chances.append(consensus.chances)
            paths += answers.paths
        else:
            files.append(announce(parse(item, reading, f"dataset[{split}]")))
            chances.append(np.eye(len(files[-1].split.labels))[files[-1].split.classes])
    parts: dict[str, list[Any]] = {}
    for (split, _, _), file in zip(held, united(files), strict=True):
        parts.setdefault(split, []).append((file, np.arange(len(file.split))))
    notes = tuple(note for file in files for note in file.notes)
    corpus = Corpus(name, **_splits(parts), notes=notes)
    corpus = open_corpus(corpus, cut=False, **options).corpus
    wide = [
        widened(x, file.split.labels, corpus.labels) for x, file in zip(chances, files, strict=True)
    ]
    paths += [
        Path(str(each)) for each in (options.get("dev"), options.get("test")) if is_path(each)
    ]
    return Merged(OpenCorpus(corpus, parts), np.vstack(wide), paths)


def widened(chances: Floats, labels: tuple[str, ...], more: tuple[str, ...]) -> Floats:
    wide = np.zeros((len(chances), len(more)))
    wide[:, [more.index(label) for label in labels]] = chances
    return wide


def _splits(parts: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: concatenate([file.split for file, _ in each]) for name, each in parts.items()}


def _located(source: Any) -> tuple[str, dict[str, list[Any]]]:
    """The corpus's name, and what each split is read from. Known corpora have one annotator."""
    if is_one_each(source) and not (is_by_split(source) and split_keys(source)):
        return "dataset", {"train": [source]}
    if source is None or isinstance(source, Corpus | Iterator):
        return "", {}
    if is_path(source) and not Path(source).exists():
        return "", {}
    if is_path(source) and Path(source).is_dir():
        files = data_files(Path(source))
        if len(files) > 1 and not any(SPLIT_FILE.search(file.name) for file in files):
            return Path(source).resolve().name, {"train": [source]}
    name, sources, _ = locate(source, None)
    return name, {"train": sources.pop("all")} if "all" in sources else sources


def _answers(item: Any, reading: Reading) -> Answers | None:
    several = is_one_each(item) or (is_path(item) and Path(item).is_dir())
    answers = None if isinstance(item, Iterator) else read_answers(item, reading, Hints())
    if answers and several and answers.votes.overlap.max() < 2:
        raise InputError(
            f"{item if is_path(item) else 'the input'} has no train file, nor do its files label "
            "the same items; name one file, or a folder with train.* and perhaps dev.* and test.*"
        )
    return answers


def in_sentences(source: OpenCorpus, reading: Reading) -> OpenCorpus:
    """With its noisy documents cut into sentences, if that is what it holds."""
    corpus = source.corpus
    if not source.parts or not holds_documents(corpus.train):
        return source
    cut: dict[str, list[tuple[SourceFile, Any]]] = {}
    for name in [name for name in source.parts if name not in corpus.clean]:
        files = (file for file, _ in source.parts[name])
        files = (replace(file, split=with_labels(file.split, corpus.labels)) for file in files)
        cut[name] = [
            (x, np.arange(len(x.split))) for x in (sentence_file(f, reading) for f in files)
        ]
    splits = _splits(cut)
    before, after = (sum(len(each[name]) for name in cut) for each in (corpus.splits, splits))
    if before == after:
        return source
    note = f"{before:,} documents are cut into {after:,} sentences, and written back whole"
    logger.info("%s", note)
    return OpenCorpus(replace(corpus, **splits, notes=(*corpus.notes, note)), source.parts | cut)
