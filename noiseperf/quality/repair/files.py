"""A corpus written again, file for file, with other labels."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus, Labels
from noiseperf.corpus.label_sets import with_labels
from noiseperf.formats.folders import data_files
from noiseperf.formats.loading import OpenCorpus
from noiseperf.formats.source_file import SourceFile
from noiseperf.quality.correction.edits import put_back
from noiseperf.quality.crossfit.labelled import Labelled
from noiseperf.store.files import is_path, replacing


def relabelled(labelled: Labelled, labels: Labels) -> Corpus:
    """The user's corpus in its own splits. `labels` are for `labelled.corpus.train`."""
    ends = np.cumsum([len(split) for split in labelled.noisy.values()])
    rows = np.split(np.arange(len(labels)), ends[:-1])
    splits: dict[str, Any] = dict(zip(labelled.noisy, map(labels.select, rows), strict=True))
    return replace(labelled.source.corpus, **splits)


@dataclass(frozen=True, eq=False)
class Copy:
    """Where each file goes. `source` is the corpus as the user named it."""

    labelled: Labelled
    source: object
    out: Path

    @cached_property
    def files(self) -> dict[SourceFile, Path]:
        parts = self.labelled.source.parts
        files = [file for name in self.labelled.noisy for file, _ in parts.get(name, [])]
        files = list(dict.fromkeys(files))
        if len(files) == 1 and self._folder is None:
            return {files[0]: self.out}
        if all(file.path.is_file() for file in files):
            return {file: self.out / file.path.name for file in files}
        named = {file: name for name in self.labelled.noisy for file, _ in parts[name]}
        return {file: self.out / f"{name}.jsonl" for file, name in named.items()}

    @cached_property
    def unchanged(self) -> dict[Path, Path]:
        """The folder's other data, such as a test file that was given as clean."""
        others = data_files(self._folder) if self._folder else []
        pairs = {path: self.out / path.name for path in others}
        return {path: copy for path, copy in pairs.items() if copy not in self.files.values()}

    @property
    def changes(self) -> Path:
        return Path(f"{self.out if self.out.name else self.out.resolve()}.changes.csv")

    @property
    def paths(self) -> list[Path]:
        """The table comes first, so that the ledger lies beside it and not in the corpus."""
        return [self.changes, *(self.files.values() or [self.out]), *self.unchanged.values()]

    @property
    def _folder(self) -> Path | None:
        named = is_path(self.source) and Path(str(self.source)).is_dir()
        return Path(str(self.source)) if named else None

    def write(self, corpus: Corpus) -> None:
        if not self.files:  # a Corpus made in code has no format of its own
            OpenCorpus(corpus).write(self.out, self.labelled.ids)
            return
        labels = {file: with_labels(file.split, corpus.labels) for file in self.files}
        for name in self.labelled.noisy:
            start = 0
            for file, rows in self.labelled.source.parts[name]:
                part = corpus.splits[name].select(start + np.arange(len(rows)))
                labels[file], start = put_back(labels[file], rows, part), start + len(rows)
        for file, path in self.files.items():
            file.write(path, labels[file])
        for path, copy in self.unchanged.items():
            with replacing(copy) as scratch:
                shutil.copyfile(path, scratch)
