"""All the work that takes the whole corpus. In a process of its own, it never holds up the page."""

import os
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import loky
import numpy as np

from noiseperf.corpus.marks import Marks, marks_of
from noiseperf.errors import holding_warnings
from noiseperf.formats.loading import CorpusSource
from noiseperf.formats.writing import Copy
from noiseperf.models.trials.workers import exit_with
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.left import Left
from noiseperf.quality.audit.matching import rows_of
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.repair.repair import changes_path, repair_at
from noiseperf.quality.repair.result import Repair
from noiseperf.store.plans import Plan

Result = TypeVar("Result")
Drawn = tuple[Plan, dict[int, Marks]]  # and the suggestions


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


def draw(desk: AuditedCorpus, size: int) -> "Drawn":
    plan = desk.draw(min(size, desk.undrawn))
    chosen = rows_of(plan, desk.corpus)[np.equal(plan.weights, 1)]
    proposed = marks_of(desk.correction.posterior.proposed.select(chosen)) if desk.read else []
    return plan, dict(zip(chosen.tolist(), proposed, strict=False))


class Analyst:
    """Each method reads the rounds as they are now.

    It opens the corpus anew, since not every format's open file can be sent to another process.
    """

    def __init__(self, corpus: CorpusSource, desk: AuditedCorpus) -> None:
        options = replace(desk.options, progress=None, scheduler=None)  # nor can these
        self._corpus = corpus
        self._settings = options, desk.probabilities, desk.seed, desk.confidence

    @cached_property
    def _desk(self) -> AuditedCorpus:
        with holding_warnings():  # said already
            return open_audited(self._corpus, *self._settings)

    def size(self) -> int:
        return self._desk.undrawn

    def noise(self, audits: list[Path]) -> NoiseEstimate:
        return self._after(audits).noise

    def outlook(self, audits: list[Path], size: int) -> Outlook:
        desk = self._after(audits)
        drawn = draw(desk, size) if desk.undrawn else None
        return Outlook(len(desk.reviews.true), desk.left(size), drawn)

    def ending(self, audits: list[Path], size: int, out: Path, force: bool) -> Ending:
        desk = self._after(audits)
        call = Call(self._corpus, desk.corpus, audits, {})
        with holding_warnings() as said:
            repair = repair_at(desk, call, out, force=force)
        files = [*Copy(desk.corpus, out).paths, changes_path(out)]
        repair = replace(repair, left=desk.left(size), command=None)  # the page draws the next
        return Ending(repair, files, said)

    def _after(self, audits: list[Path]) -> AuditedCorpus:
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
