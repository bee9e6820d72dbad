"""Running tasks on a Learner: in this process, or in one process a core."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import TYPE_CHECKING, Any, Protocol

import loky

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

Task = Callable[["Learner"], Any]

_learner: "Learner"  # in a worker process


class Workers(Protocol):
    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        """Each task's position and result, as they finish."""

    def close(self) -> None: ...


def run_task(task: Task, learner: "Learner") -> Any:
    from noiseperf.models.seeding import one_thread

    with one_thread():
        return task(learner)


class LocalWorkers:
    def __init__(self, learner: "Learner", jobs: int) -> None:
        self.learner, self.jobs = learner, jobs
        self._pool: Any = None
        self._size = 0

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        wanted = min(self.jobs, len(tasks))
        if self._pool is None and wanted == 1:
            for position, task in enumerate(tasks):
                yield position, run_task(task, self.learner)
            return
        if wanted > self._size:
            self.close()
            # Unlike multiprocessing, loky does not run the user's script again in each worker.
            self._size, self._pool = (
                wanted,
                loky.ProcessPoolExecutor(
                    wanted,
                    initializer=_start_worker,
                    initargs=(self.learner, os.getpid()),
                    env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                ),
            )
        futures = {self._pool.submit(_work, task): position for position, task in enumerate(tasks)}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        except loky.BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker died, perhaps for lack of memory; finished trials are kept, "
                "so run the same command again with fewer --jobs"
            ) from error

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


def _start_worker(learner: "Learner", parent: int) -> None:
    global _learner
    _learner = learner
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _work(task: Task) -> Any:
    return run_task(task, _learner)
