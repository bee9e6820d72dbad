"""A file, or each part of it, goes through its format's reader, the model and the writer."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from noiseperf.errors import InputError, warn
from noiseperf.formats.changes import changes_between
from noiseperf.formats.files import format_of
from noiseperf.formats.raw_file import RawFile
from noiseperf.formats.source_file import SourceFile
from noiseperf.training.files.parts import Lines, Part, parts
from noiseperf.training.files.stand_ins import StandIns

Fill = Callable[[bytes, StandIns], bytes]
HOLDS = {"tagging": "tagged sentences", "classification": "classified texts", "choice": "questions"}


@dataclass
class Relabelling:
    stand_ins: StandIns
    suffix: str  # of the copy
    items: int = 0
    how: str = ""  # the format, and the reader's choices
    _passed_over: dict[str, str] = field(default_factory=dict)  # the first warning of each kind

    def read(self, content: bytes) -> SourceFile:
        """`content` is a binary file, or text in UTF-8."""
        raw, reading = RawFile(self.stand_ins.path, content), self.stand_ins.reading
        chosen = replace(reading, label_column=self.stand_ins.label or reading.label_column)
        return format_of(raw).read(raw, chosen)

    def whole(self, content: bytes, fill: Fill | None) -> bytes:
        labelled, self.items = self._labelled(content, fill, Part([], [], 1))
        self._warn()
        return labelled

    def in_parts(self, groups: Iterator[Lines], fill: Fill | None) -> Iterator[str]:
        repeated = None  # the items of the opening
        for part in parts(groups):
            if part.opening and repeated is None:
                repeated = 0
                with suppress(InputError):
                    repeated = self._labelled("".join(part.opening).encode(), fill, part)[1]
            labelled, items = self._labelled(part.content, fill, part)
            self.items += items - (repeated or 0)
            yield part.without_opening(labelled.decode())
        self._warn(counts=repeated is None)

    def _labelled(self, content: bytes, fill: Fill | None, part: Part) -> tuple[bytes, int]:
        stand_ins = self.stand_ins
        try:
            content = fill(content, stand_ins) if fill else content
            if stand_ins.settled:
                self.how, items = stand_ins.settled
                return content, items
            file = self.read(content)
            self.check_task(file)
            changes = changes_between(file.split, stand_ins.model.label(file.split))
            labelled = file.layout.whole(changes, self.suffix)
        except InputError as error:
            raise InputError(part.with_lines_of_file(str(error))) from None
        self.how = self.how or ", ".join([file.format, *file.remarks])
        # Repairs to labels that were just replaced are of no interest.
        for repair in (tally.said("skipped") for tally in file.skipped):
            kind = re.sub(r"[\d,]+| \(.* in all\)", "", repair.rpartition(": ")[2])
            self._passed_over.setdefault(kind, part.with_lines_of_file(repair))
        return labelled, len(file.split)

    def check_task(self, file: SourceFile) -> None:
        model, split = self.stand_ins.model, file.split
        if split.task != model.task:
            tags_texts = (model.task, split.task) == ("tagging", "classification")
            raise InputError(
                f"{file.path} holds {HOLDS[split.task]}, but the model was trained on "
                f"{HOLDS[model.task]}; use another model"
                + ", or add a column of entities with --label-column spans"
                * tags_texts
            )
        if split.task == "choice" and split.labels != model.labels:
            raise InputError(
                f"{file.path} has {len(split.labels)} choices a question, but the model was "
                f"trained on {len(model.labels)}; give it as many"
            )

    def _warn(self, *, counts: bool = True) -> None:
        for message in self._passed_over.values():
            shown = message if counts else re.sub(r"\(\S+ in all\)", "(and others)", message)
            warn(f"{shown}; the copy keeps it as it is")
