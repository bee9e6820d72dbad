"""An analysis in a process of its own. In a thread, it would hold up the page."""

import os
import signal
import threading
from typing import Any

import loky

from noiseperf.models.trials.workers import exit_with
from noiseperf.quality.review.analysis import Analysis

_analysis: Analysis  # in the other process


class Worker:
    def __init__(self, analysis: Analysis) -> None:
        self.is_slow = analysis.is_slow
        # Else loky takes what the analysis keeps for a leak, and starts it afresh.
        no_limit = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(analysis, os.getpid()), env=no_limit
        )
        self._pool.submit(_call, "open")  # reads the corpus now, while it is the same

    def call(self, method: str, *arguments: object) -> Any:
        """Call a method of the analysis, and wait for its result."""
        try:
            return self._pool.submit(_call, method, *arguments).result()
        except loky.BrokenProcessPool as error:
            raise ChildProcessError(
                "the model's process died, perhaps for lack of memory; your decisions are kept, "
                "so stop the command and run it again"
            ) from error

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _start(analysis: Analysis, parent: int) -> None:
    global _analysis
    _analysis = analysis
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    threading.Thread(target=exit_with, args=(parent,), daemon=True).start()


def _call(method: str, *arguments: object) -> Any:
    return getattr(_analysis, method)(*arguments)
