"""All the work that takes the whole corpus. In a process of its own, it never holds up the page."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import loky

from noiseperf.errors import holding_warnings
from noiseperf.formats.loading import CorpusSource
from noiseperf.formats.writing import Copy
from noiseperf.models.trials.workers import exit_with
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.desk import Desk, open_desk
from noiseperf.quality.audit.left import Left
from noiseperf.quality.audit.plan_file import read_plan
from noiseperf.quality.audit.reviews import write_round
from noiseperf.quality.correction.linear import FeatureSet
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.crossfit.folds import OutOfFold
from noiseperf.quality.repair.repair import changes_path, repair_at
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.folder import Drawn
from noiseperf.quality.review.marks import Marks, marks_of

Result = TypeVar("Result")


@dataclass(frozen=True)
class Outlook:
    reviewed: int
    left: Left
    drawn: Drawn | None  # the next round, unless all the items have been drawn


@dataclass(frozen=True)
class Ending:
    repair: Repair
    files: list[Path]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class WarmDesk(Desk):
    """Hands on to the desks of later reviews what depends on the set of labels alone."""

    known_folds: dict[tuple[str, ...], OutOfFold] = field(default_factory=dict)
    known_features: dict[tuple[str, ...], FeatureSet] = field(default_factory=dict)

    @cached_property
    def folds(self) -> OutOfFold:
        labels = self.labelled.labels
        if labels not in self.known_folds:
            self.known_folds[labels] = super().folds
        return self.known_folds[labels]

    @cached_property
    def correction(self) -> CorrectionModel:
        labels = self.labelled.labels
        if labels not in self.known_features:
            self.known_features[labels] = super().correction.features
        return self.rounds.correction(self.known_features[labels])


def draw(desk: Desk, size: int, suffix: str) -> Drawn:
    sample = desk.draw(min(size, desk.undrawn))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"round{suffix}")
        write_round(path, desk.labelled, sample, desk.reviews.earlier if desk.reviews else {})
        content, plan = path.read_bytes(), read_plan(path)
    suggestions: list[Marks | None] = [None] * len(sample.rows)
    if desk.reviews:
        proposed = marks_of(desk.correction.posterior.proposed.select(sample.rows))
        pairs = zip(proposed, sample.weights, strict=True)
        suggestions = [marks if weight == 1 else None for marks, weight in pairs]
    return Drawn(content, replace(plan, unreviewed=list(range(len(sample.rows)))), suggestions)


class Analyst:
    """Each method reads the rounds as they are now.

    It opens the corpus anew, since not every format's open file can be sent to another process.
    """

    def __init__(self, corpus: CorpusSource, desk: Desk) -> None:
        options = replace(desk.options, progress=None, scheduler=None)  # nor can these
        self._corpus = corpus
        self._settings = options, desk.probabilities, desk.seed, desk.confidence

    @cached_property
    def _desk(self) -> Desk:
        with holding_warnings():  # said already
            desk = open_desk(self._corpus, *self._settings)
        return WarmDesk(**{each.name: getattr(desk, each.name) for each in fields(desk)})

    def size(self) -> int:
        return self._desk.undrawn

    def noise(self, audits: list[Path]) -> NoiseEstimate:
        return self._after(audits).noise

    def outlook(self, audits: list[Path], size: int, suffix: str) -> Outlook:
        desk = self._after(audits)
        drawn = draw(desk, size, suffix) if desk.undrawn else None
        return Outlook(len(desk.rounds.true), desk.left(size), drawn)

    def ending(self, audits: list[Path], size: int, out: Path, force: bool) -> Ending:
        desk = self._after(audits)
        call = Call(self._corpus, desk.labelled, audits, {})
        with holding_warnings() as said:
            repair = repair_at(desk, call, out, force=force)
        files = [*Copy(desk.labelled, out).paths, changes_path(out)]
        repair = replace(repair, left=desk.left(size), command=None)  # the page draws the next
        return Ending(repair, files, said)

    def _after(self, audits: list[Path]) -> Desk:
        """With no warning of how far the reviewer may have got, for the page knows."""
        with holding_warnings():
            return self._desk.with_reviews(audits)


class Apart:
    """An analyst in another process. In a thread, it would hold the interpreter's lock."""

    def __init__(self, analyst: Analyst) -> None:
        # Else loky takes what the analyst remembers for a leak, and starts it afresh.
        no_limit = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_settle, initargs=(analyst, os.getpid()), env=no_limit
        )
        self._pool.submit(_answer, Analyst.size)  # reads the corpus now, while it is the same

    def ask(self, method: Callable[..., Result], *arguments: object) -> Result:
        try:
            return self._pool.submit(_answer, method, *arguments).result()
        except loky.BrokenProcessPool as error:
            raise ChildProcessError(
                "the model's process died, perhaps for lack of memory; your decisions are kept, "
                "so stop the command and run it again"
            ) from error

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


_analyst: Analyst  # in the other process


def _settle(analyst: Analyst, parent: int) -> None:
    global _analyst
    _analyst = analyst
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    threading.Thread(target=exit_with, args=(parent,), daemon=True).start()


def _answer(method: Callable[..., Any], *arguments: object) -> Any:
    return method(_analyst, *arguments)
