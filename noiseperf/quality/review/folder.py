"""The folder of a review: its rounds as one numbered list of items.

review.json names the rounds, and keeps what an audit has no place for: which of the unreviewed
items were skipped, and the model's suggestions.
"""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import OUTSIDE
from noiseperf.errors import InputError
from noiseperf.options import Reading
from noiseperf.quality.audit.plan_file import Plan, plan_path, text_digest
from noiseperf.quality.opening import suffix_for_items
from noiseperf.quality.review.marks import Marks
from noiseperf.quality.review.round_file import (
    RoundFile,
    another_corpus,
    commit,
    draft_of,
    save_plan,
)
from noiseperf.store.files import write_text
from noiseperf.store.outputs import Outputs

FORMAT_VERSION = 1

State = Literal["open", "unsure", "reviewed"]


@dataclass(frozen=True)
class Drawn:
    """A round that is not yet in the folder."""

    content: bytes
    plan: Plan
    suggestions: list[Marks | None]  # none for an item that feeds the estimate


@dataclass(frozen=True)
class Notes:
    file: str
    suggestions: list[Marks | None]
    unsure: list[int] = field(default_factory=list)


class Folder:
    """One process at a time has it open, and its threads take turns."""

    def __init__(self, path: Path, labelled: Corpus, options: Reading, force: bool = False) -> None:
        self.path, self.labelled, self.force, self._options = path, labelled, force, options
        self.revision = 0  # rises with every change
        self._index = path / "review.json"
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; name a folder for --out")
        draft_of(self._index).parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path / ".noiseperf" / "review.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"{path} is being reviewed already; use the address that that command printed, "
                "or stop it first"
            ) from None
        try:
            self.notes = self._read_notes()
            self.rounds = [RoundFile(path / each.file, labelled, options) for each in self.notes]
            self._check_text()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    @property
    def paths(self) -> list[Path]:
        return [each.path for each in self.rounds]

    @property
    def unit(self) -> str:
        return "sentences" if self.labelled.task == "tagging" else "texts"

    @property
    def suffix(self) -> str:
        return suffix_for_items(self.labelled)

    @property
    def labels(self) -> list[str]:
        """The corpus's, then any that the reviewer added."""
        corpus = self.labelled.pooled
        used = [mark[2] for each in self.rounds for marks in each.marks for mark in marks]
        names = dict.fromkeys([*corpus.labels, *used])
        return [name for name in names if name != OUTSIDE or corpus.task != "tagging"]

    def locate(self, number: int) -> tuple[int, int]:
        """An item's round and its position there, all from 0."""
        for index, each in enumerate(self.rounds):
            if 0 <= number < len(each):
                return index, number
            number -= len(each)
        raise InputError("there is no such item")

    def states(self) -> list[State]:
        return [
            "reviewed" if each.is_reviewed(at) else "unsure" if at in notes.unsure else "open"
            for each, notes in zip(self.rounds, self.notes, strict=True)
            for at in range(len(each))
        ]

    def counts(self) -> Counter[str]:
        pairs = (pair for each in self.rounds for pair in zip(each.marks, each.given, strict=True))
        return Counter(self.states()) + Counter(corrected=sum(new != old for new, old in pairs))

    def refresh(self) -> None:
        for each in self.rounds:
            self.revision += each.refresh()

    def decide(self, number: int, state: State, marks: Marks) -> None:
        index, position = self.locate(number)
        self.revision += 1
        if state == "reviewed":
            self.rounds[index].review(position, marks)
        else:
            self.rounds[index].take_back(position)
        notes = self.notes[index]
        if (state == "unsure") != (position in notes.unsure):
            changed = replace(notes, unsure=sorted({position} ^ set(notes.unsure)))
            self._save_notes([changed if each is notes else each for each in self.notes])

    def next_outputs(self) -> Outputs:
        audit = self.path / f"round-{len(self.rounds) + 1}{self.suffix}"
        paths = [audit, plan_path(audit)]
        return Outputs("review", paths, inputs=self.labelled.paths, force=self.force)

    def add(self, drawn: Drawn) -> None:
        outputs = self.next_outputs()
        audit = outputs.paths[0]
        with outputs.writing():
            save_plan(audit, drawn.plan)
            draft_of(audit).write_bytes(drawn.content)
            commit(audit)
        added = RoundFile(audit, self.labelled, self._options)
        self._save_notes([*self.notes, Notes(audit.name, drawn.suggestions)])
        self.rounds.append(added)
        self.revision += 1

    def _check_text(self) -> None:
        for first in self.rounds[:1]:
            texts = {name: text_digest(split) for name, split in self.labelled.noisy.items()}
            if first.plan.splits != texts:
                raise another_corpus(self.path)

    def _save_notes(self, notes: list[Notes]) -> None:
        stored = {"format_version": FORMAT_VERSION, "rounds": list(map(asdict, notes))}
        write_text(draft_of(self._index), json.dumps(stored) + "\n")
        commit(self._index)
        self.notes = notes

    def _read_notes(self) -> list[Notes]:
        if not self._index.exists():
            return []
        try:
            stored = json.loads(self._index.read_bytes())
            if (version := stored["format_version"]) == FORMAT_VERSION:
                return [
                    Notes(Path(each["file"]).name, list(each["suggestions"]), list(each["unsure"]))
                    for each in stored["rounds"]
                ]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._index} cannot be read ({error}); restore it, or name another folder for "
                "--out. `noiseperf repair` takes the rounds without it"
            ) from None
        raise InputError(f"{self._index} has format version {version}; upgrade noiseperf")
