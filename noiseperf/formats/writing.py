"""Labels back into the format that their items came from: a whole corpus, or some of its items."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.formats.changes import changes_between
from noiseperf.formats.folders import all_data_files
from noiseperf.formats.plain import plain_file
from noiseperf.formats.raw_file import format_suffix, save
from noiseperf.formats.source_file import SourceFile
from noiseperf.store.files import PathLike, replacing


def write_items(labels: Labels, path: PathLike) -> None:
    """Just these items, for people to open: in their files' own format, if those share one."""
    origins, files = labels.items.origins, labels.items.files
    if origins is None or len({repr(file.layout.shape) for file in files}) != 1:
        plain = replace(plain_file(labels, ""), encoding=files[0].encoding if files else None)
        plain.write(path, rows=range(len(labels)))
        return
    written: dict[int, object] = {}
    for file, held, rows in origins.by_file():
        changed = changes_between(file.split.select(rows), labels.select(held))
        changes = {int(rows[at]): change for at, change in changed.items()}
        written |= dict(zip(held.tolist(), file.layout.items(changes, rows.tolist()), strict=True))
    in_order = [written[row] for row in range(len(labels))]
    save(path, files[0].layout.join(in_order, format_suffix(path)), files[0].encoding)


@dataclass(frozen=True, eq=False)
class Copy:
    """A corpus again at `out`, file for file: a file for a file, and a folder for several."""

    corpus: Corpus
    out: Path

    @property
    def paths(self) -> list[Path]:
        """All that `write` makes."""
        return [*(self._files.values() or [self.out]), *self._unchanged.values()]

    def write(self, labels: Labels) -> None:
        """`labels` are for the items of `corpus.given`."""
        origins = self.corpus.given.items.origins
        if origins is None:  # a corpus made in code has no format of its own
            plain_file(labels, "").write(self.out)
            return
        for file, held, rows in origins.by_file():
            whole = file.split.over(labels.labels).put(rows, labels.select(held))
            file.write(self._files[file], whole)
        for path, copy in self._unchanged.items():
            with replacing(copy) as scratch:
                shutil.copyfile(path, scratch)

    @cached_property
    def _files(self) -> dict[SourceFile, Path]:
        splits = {file: name for name, x in self.corpus.noisy.items() for file in x.items.files}
        if len(splits) == 1 and self.corpus.folder is None:
            return dict.fromkeys(splits, self.out)
        if all(file.path.is_file() for file in splits):
            return {file: self._copy_of(file.path) for file in splits}
        return {file: self.out / f"{name}.jsonl" for file, name in splits.items()}

    @cached_property
    def _unchanged(self) -> dict[Path, Path]:
        """The folder's other data, such as a test file that was given as clean."""
        others = all_data_files(self.corpus.folder) if self.corpus.folder else []
        pairs, written = {path: self._copy_of(path) for path in others}, set(self._files.values())
        return {path: copy for path, copy in pairs.items() if copy not in written}

    def _copy_of(self, path: Path) -> Path:
        folder = self.corpus.folder
        inside = folder is not None and path.is_relative_to(folder)
        return self.out / (path.relative_to(folder or "") if inside else path.name)
