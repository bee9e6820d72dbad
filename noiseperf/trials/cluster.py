"""Running tasks on Dask distributed. Workers need the package, and no shared disk."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from noiseperf.errors import InputError, require_extra
from noiseperf.trials.workers import Task, run_task

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

CONNECT_SECONDS = 15
logger = logging.getLogger(__name__)


class ClusterWorkers:
    """`scheduler` is an address, a cluster, or a Client that stays the caller's to close."""

    def __init__(self, learner: "Learner", scheduler: Any) -> None:
        require_extra("distributed", "dask")
        from distributed import Client

        self._owns_client = not isinstance(scheduler, Client)
        try:
            self.client = (
                Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                if self._owns_client
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {scheduler}; start one with `dask scheduler` "
                "and give the address that it prints"
            ) from error
        if not self.client.nthreads():
            logger.info("The scheduler has no workers yet; waiting for them")
        # A task, not scattered data: each worker fetches it once, late ones too, and the
        # scheduler can make it again if every worker that held it dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._learner = self.client.submit(_Parcel(learner), pure=False)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        from distributed import as_completed

        futures = {
            self.client.submit(run_task, task, self._learner, pure=False): position
            for position, task in enumerate(tasks)
        }
        try:
            for future in as_completed(futures, loop=self.client.loop):
                yield futures[future], future.result()
        finally:
            self.client.cancel(list(futures))

    def close(self) -> None:
        self.client.cancel(self._learner)
        if self._owns_client:
            self.client.close()


class _Parcel:
    def __init__(self, learner: "Learner") -> None:
        self.learner = learner

    def __call__(self) -> "Learner":
        return self.learner
