"""A corpus whose files may hold several annotators' work, opened with one label an item."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.errors import InputError
from noiseperf.formats.annotators.layouts import Hints
from noiseperf.formats.annotators.merged_file import merged_file
from noiseperf.formats.annotators.reading import Answers, read_answers
from noiseperf.formats.annotators.sources import is_one_each
from noiseperf.formats.folders import SPLIT_NAMES, are_parts, data_files
from noiseperf.formats.loading import CorpusSource, by_split, locate, named_folder, open_corpus
from noiseperf.formats.reading import is_by_split, parse, split_keys, united
from noiseperf.formats.source_file import SourceFile, announce
from noiseperf.options import SOURCES, Options, Reading
from noiseperf.quality.merge.consensus import find_consensus
from noiseperf.store.files import is_path

SPLIT_FILE = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_NAMES.values())})(?![a-z])", re.IGNORECASE)


def open_merged(source: CorpusSource, options: Options) -> Corpus | None:
    """None where no item has two annotators."""
    name, sources = _located(source)
    sources = {
        split: each for split, each in sources.items() if split not in options.given(SOURCES)
    }
    held = [(split, item, _answers(item, options)) for split in sources for item in sources[split]]
    if not any(answers for _, _, answers in held):
        return None
    files: list[SourceFile] = []
    chances, paths = [], []
    for split, item, answers in held:
        if answers:
            consensus = find_consensus(answers.votes, options)
            files.append(merged_file(answers, consensus.given))
            chances.append(consensus.values)
            paths += answers.paths
        else:
            files.append(announce(parse(item, options, f"dataset[{split}]")))
            chances.append(np.eye(len(files[-1].split.labels))[files[-1].split.classes])
    splits = by_split([split for split, _, _ in held], united(files))
    notes = tuple(note for file in files for note in file.notes)
    corpus = Corpus(
        name, **splits, notes=notes, folder=named_folder(source), other_inputs=(*paths,)
    )
    corpus = open_corpus(corpus, options, cut=False)
    wide = [
        Probabilities(file.split, values).over(corpus.labels).values
        for values, file in zip(chances, files, strict=True)
    ]
    return replace(corpus, votes=Probabilities(corpus.given, np.vstack(wide)))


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
        if (
            not are_parts(files)
            and len(files) > 1
            and not any(SPLIT_FILE.search(file.name) for file in files)
        ):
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
