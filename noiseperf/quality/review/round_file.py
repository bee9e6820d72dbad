"""One round's audit file and plan. They are the only record of what was decided."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.errors import InputError, holding_warnings
from noiseperf.formats.changes import changes_between
from noiseperf.formats.reading import parse_file
from noiseperf.formats.source_file import SourceFile
from noiseperf.options import Reading
from noiseperf.quality.audit.plan_file import Plan, label_digest, plan_path, read_plan, write_plan
from noiseperf.quality.audit.returned import read_returned
from noiseperf.quality.review.marks import Marks, marks_of, with_marks


def draft_of(path: Path) -> Path:
    """Where a file is written before `commit` puts it in place."""
    return path.parent / ".noiseperf" / "drafts" / path.name


def commit(path: Path) -> None:
    """Replace a file by its draft, whole and so that a power cut keeps it."""
    with draft_of(path).open("r+b") as stream:
        os.fsync(stream.fileno())
    draft_of(path).replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def save_plan(audit: Path, plan: Plan) -> None:
    write_plan(draft_of(audit), plan)
    commit(plan_path(audit))


class RoundFile:
    """As in any audit, an item is reviewed if its labels were changed or the plan says so."""

    def __init__(self, path: Path, labelled: Corpus, options: Reading) -> None:
        self.path, self._labelled, self._options = path, labelled, options
        self.plan = read_plan(path)
        self.rows = self._rows()
        self.items = labelled.given.select(self.rows)
        if self.plan.labels != label_digest(self.items):
            raise self._misfit()
        self.given = marks_of(self.items)
        self._seen: object = None
        self.refresh()

    def __len__(self) -> int:
        return len(self.rows)

    def is_reviewed(self, position: int) -> bool:
        return position not in self._unreviewed or self.marks[position] != self.given[position]

    def refresh(self) -> bool:
        """Take in what another program has written; say whether there was anything."""
        if (stamps := self._stamps()) == self._seen:
            return False
        plan = read_plan(self.path)
        if plan.ids != self.plan.ids:
            raise InputError(f"{plan_path(self.path)} is now that of other items; restore it")
        self.marks = self._read(self.path)
        self.plan, self._unreviewed, self._seen = plan, set(plan.unreviewed), stamps
        return True

    def review(self, position: int, marks: Marks) -> None:
        self._relabel(position, marks)
        self._set_unreviewed(self._unreviewed - {position})

    def take_back(self, position: int) -> None:
        """The plan goes first, so a kill in between never leaves the given labels as checked."""
        self._set_unreviewed(self._unreviewed | {position})
        self._relabel(position, self.given[position])

    def _relabel(self, position: int, marks: Marks) -> None:
        """Edits the file as it stands, and only if every command will read it as meant."""
        if marks == self.marks[position]:
            return
        wanted = [*self.marks[:position], marks, *self.marks[position + 1 :]]
        file = self._parsed()
        split = with_marks(file.split, self._place(position, file), marks)
        changes = changes_between(file.split, split).values()
        if file.scheme == "IO" and any(change.touching for change in changes):
            raise InputError(
                "this corpus's tags cannot part neighbouring entities of one type; "
                "mark the two as one"
            )
        file.write(draft_of(self.path), split)
        if not self._reads_as(draft_of(self.path), wanted):
            raise InputError(
                f"{self.path} would not read back with these labels, so they were not saved; "
                "choose others, or correct this item in the file"
            )
        commit(self.path)
        self.marks, self._seen = wanted, self._stamps()

    def _place(self, position: int, file: SourceFile) -> int:
        """Where an item lies in a file that its owner may have sorted."""
        keys, key = file.split.items.words(), self.items.items.words()[position]
        return keys.index(key) if keys[position] != key and key in keys else position

    def _read(self, path: Path) -> list[Marks]:
        returned = read_returned(path, self._labelled, self.rows, len(self), self._options)
        return marks_of(returned.true)

    def _reads_as(self, path: Path, wanted: list[Marks]) -> bool:
        with suppress(InputError), _quietly():
            return self._read(path) == wanted
        return False

    def _set_unreviewed(self, positions: set[int]) -> None:
        if positions != self._unreviewed:
            plan = replace(self.plan, unreviewed=sorted(positions))
            save_plan(self.path, plan)
            self.plan, self._unreviewed, self._seen = plan, positions, self._stamps()

    def _parsed(self) -> SourceFile:
        schemes = (file.scheme for file in self._labelled.given.items.files)
        scheme = next(schemes, None)
        return parse_file(self.path, replace(self._options, expected_scheme=scheme, reviewed=True))

    def _stamps(self) -> object:
        stats = self.path.stat(), plan_path(self.path).stat()
        return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in stats]

    def _rows(self) -> np.ndarray:
        sizes = {name: len(split) for name, split in self._labelled.noisy.items()}
        if not all(0 <= row < sizes.get(name, 0) for name, row in self.plan.ids):
            raise self._misfit()
        firsts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
        return np.array([firsts[name] + row for name, row in self.plan.ids], np.int64)

    def _misfit(self) -> InputError:
        return another_corpus(self.path.parent)


@contextmanager
def _quietly() -> Iterator[None]:
    """What there is to say of a file was said when it was first read."""
    logger = logging.getLogger("noiseperf")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with holding_warnings():
            yield
    finally:
        logger.setLevel(level)


def another_corpus(folder: Path) -> InputError:
    return InputError(
        f"{folder} holds the review of another corpus, or of other labels; to resume it, give the "
        "original corpus with the same options, or else name another folder for --out"
    )
