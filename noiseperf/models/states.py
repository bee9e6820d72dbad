"""What a frozen encoder makes of items. Each is read once, and torch loads only to read."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import loky
import numpy as np

from noiseperf.corpus.arrays import Vectors
from noiseperf.corpus.items import Items, Sentences
from noiseperf.models.hub import REVISIONS, digest, source_identity
from noiseperf.models.recipes import short_name
from noiseperf.options import DEFAULTS, Options
from noiseperf.store.rows import Halves, RowCache

if TYPE_CHECKING:
    from noiseperf.models.trials.cluster import ClusterWorkers

logger = logging.getLogger(__name__)

PART_CHARACTERS = 8000  # that are read at a time; an interrupted run keeps the finished parts
READING_VERSION = 3  # raise it when an encoder comes to read the same items differently


@dataclass(frozen=True, eq=False)
class States:
    """One encoder's vectors: for tokens in their sentences, or for whole texts."""

    encoder: str
    _caches: dict[bool, RowCache] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return States, (self.encoder,)  # a worker opens the cache of its own machine

    def read(self, items: Items, options: Options = DEFAULTS) -> RowCache:
        """The cache, once it holds the items. They are read on `jobs` cores, or on `scheduler`."""
        of_tokens = isinstance(items, Sentences)
        row_of = {key: row for row, key in enumerate(items.digests)}
        if of_tokens not in self._caches:
            source = source_identity(self.encoder), REVISIONS.get(self.encoder)
            self._caches[of_tokens] = RowCache(
                "states", digest([READING_VERSION, *source, of_tokens])
            )
        cache = self._caches[of_tokens]
        while lacking := cache.lacking(row_of):  # twice, if the cache gave way
            unread = items.select(np.array([row_of[key] for key in lacking]))
            order = np.argsort(unread.lengths, kind="stable")  # like lengths need no padding
            sizes = np.array([len(" ".join(words)) + 1 for words in unread.words()])[order]
            starts = np.flatnonzero(np.diff(np.cumsum(sizes) // PART_CHARACTERS)) + 1
            parts = [unread.select(rows) for rows in np.split(order, starts)]
            what = f"{len(unread):,} {unread.nouns} with {short_name(self.encoder)}"
            logger.info("Reading %s; later runs reuse this", what)
            report = options.progress or (lambda done, total: None)
            report(0, len(parts))
            with self._readers(of_tokens, options, len(parts)) as (read, at_once):
                started = time.monotonic()
                for done, found in enumerate(read(parts), 1):
                    cache.update(found)
                    report(done, len(parts))
                    if done == at_once < len(parts):
                        seconds = (time.monotonic() - started) * len(parts) / at_once
                        logger.info("The reading will take %s", about(seconds))
        return cache

    @contextmanager
    def _readers(self, of_tokens: bool, options: Options, parts: int) -> Iterator[tuple[Any, int]]:
        """What reads parts, and how many at once. Each sums in one order, however many they are."""
        from noiseperf.models.devices import one_thread
        from noiseperf.models.encoders.frozen import FrozenEncoder, load_frozen
        from noiseperf.models.trials.cluster import ClusterWorkers

        loaded = load_frozen(self.encoder, of_tokens)
        make = partial(FrozenEncoder, *loaded, options.device, hasty=True)
        if options.scheduler is not None:
            with closing(ClusterWorkers(make, options.scheduler)) as workers:
                yield partial(_on_cluster, workers), max(len(workers.client.nthreads()), 1)
            return
        encoder = make()
        jobs = min(options.jobs or loky.cpu_count(), parts) if encoder.on_cpu else 1
        pool = ThreadPoolExecutor(jobs)  # threads share the weights
        with one_thread():
            try:
                yield partial(pool.map, encoder.read), jobs
            finally:
                pool.shutdown(cancel_futures=True)


def _on_cluster(workers: "ClusterWorkers", parts: list[Items]) -> Iterator[dict[str, Halves]]:
    return (found for _, found in workers.run([methodcaller("read", x) for x in parts]))


def embed(items: Items, encoder: str, options: Options = DEFAULTS) -> Vectors:
    """(units, dimensions), each of length 1: the mean of a text's or token's pieces, in context."""
    cache = States(encoder).read(items, options)
    return np.concatenate([cache[key] for key in items.digests], dtype=np.float32)


def about(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    minutes = round(seconds / 60)
    return f"about {minutes} minutes" if minutes > 1 else "about a minute"
