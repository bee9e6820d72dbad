"""Training text with corrected labels, for the methods that need some."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels, concatenate
from noiseperf.errors import InputError, warn
from noiseperf.formats.reading import read_file
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading
from noiseperf.quality.audit.returned import respelt
from noiseperf.store.files import PathLike


@dataclass(frozen=True, eq=False)
class CleanSample:
    file: SourceFile

    def kept_for_training(self, corpus: Corpus, spare: list[str]) -> Corpus:
        """The corpus with the sample's text moved to train from the `spare` splits."""
        reviewed, parts = set(self.file.split.items.words()), [corpus.train]
        smaller: dict[str, Any] = {}
        for name in spare:
            split = corpus.splits[name]
            moves = np.array([key in reviewed for key in split.items.words()])
            if moves.any() and moves.mean() <= 0.5:  # else too little would be left to score on
                parts.append(split.select(np.flatnonzero(moves)))
                smaller[name] = split.select(np.flatnonzero(~moves))
        return replace(corpus, train=concatenate(parts), **smaller)

    def units(self, train: Labels) -> list[list[int]]:
        """The training units that it corrects, found by their text, and their true classes."""
        path, sample = self.file.path, self.file.split
        if sample.task != train.task:
            raise InputError(f"{path} is for {sample.task} but the corpus for {train.task}")
        sample = respelt(sample, train.labels)
        if unknown := [label for label in sample.labels if label not in train.labels]:
            raise InputError(
                f"{path} has the label {unknown[0]}, which the corpus lacks; "
                f"use the corpus's labels: {', '.join(train.labels)}"
            )
        places = defaultdict(list)
        for row, text in enumerate(train.items.words()):
            places[text].append(row)
        pairs = [
            (row, places[text].pop(0))
            for row, text in enumerate(sample.items.words())
            if places[text]
        ]
        if not pairs:
            raise InputError(
                f"no text of {path} is in the training split; a clean sample is some of its "
                "text with corrected labels, so that both labels of each item are known"
            )
        if left_out := len(sample) - len(pairs):
            message = f"{path}: {left_out} of {len(sample)} are not training text, so unused"
            warn(message)
        in_sample, in_train = np.array(pairs).T
        classes = sample.over(train.labels).classes[sample.units_of(in_sample)]
        return [train.units_of(in_train).tolist(), classes.tolist()]


def read_clean_sample(path: PathLike, reading: Reading) -> CleanSample:
    return CleanSample(read_file(path, reading, reviewed=True))
