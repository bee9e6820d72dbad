"""Serve the page on which a person reviews a corpus, round by round, up to its repair."""

import html
import os
import secrets
import tempfile
import threading
import webbrowser
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self

from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.options import GROUPS, Options, public
from noiseperf.quality.audit.audit import SMALLEST
from noiseperf.quality.audit.audited import open_audited
from noiseperf.quality.audit.files import options_for, planned_files
from noiseperf.quality.audit.folder import ReviewFolder
from noiseperf.quality.audit.left import NEXT_SIZE
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.quality.opening import suffix_for_items
from noiseperf.quality.repair.repair import FIRST_SIZE
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.analyst import Analyst, Apart, draw
from noiseperf.quality.review.app import review_app
from noiseperf.quality.review.guide import Guide
from noiseperf.quality.review.server import HOST, Server, listening
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import refuse_corpus_folder


class Review:
    """A page that is served at `url` until it is closed, from here or by its own button."""

    def __init__(self, url: str, guide: Guide) -> None:
        self.url, self.out, self._guide = url, guide.folder.path, guide
        self._running, self._closing = ExitStack(), threading.Lock()
        self._ended = threading.Event()
        self._running.callback(self._ended.set)  # last, and whatever else fails

    @property
    def audits(self) -> list[Path]:
        """The rounds so far, for `repair` and `diagnose`."""
        return self._guide.folder.paths

    @property
    def reviewed(self) -> int:
        with self._guide.turn:
            return self._guide.counts()["reviewed"]

    @property
    def repair(self) -> Repair | None:
        """None until the page has ended with a repair, and again after any later decision."""
        ending = self._guide.ending
        return ending.repair if ending else None

    def wait(self) -> Repair | None:
        """Serve until the page's Close button is pressed, or Ctrl-C, and give `repair`."""
        with self, suppress(KeyboardInterrupt):
            while not self._ended.wait(0.5):  # on Windows, Ctrl-C ends no endless wait
                pass
        return self.repair

    def close(self) -> None:
        with self._closing:
            self._running.close()

    def open_browser(self) -> None:
        """Open the page through a private file, since others can read a browser's command line."""
        handle, path = tempfile.mkstemp(".html", "open-", self.out / ".noiseperf")
        self._running.callback(Path(path).unlink, missing_ok=True)
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(self.url)}">\n')
        webbrowser.open(Path(path).as_uri())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def to_dict(self) -> dict[str, Any]:
        audits = list(map(str, self.audits))
        return {"url": self.url, "out": str(self.out), "reviewed": self.reviewed, "audits": audits}

    def __str__(self) -> str:
        done = f"Resuming after {self.reviewed:,} reviewed. " * bool(self.reviewed)
        return (
            f"{done}Review in your browser at\n  {self.url}\nEach decision is saved in {self.out}."
        )

    __repr__ = __str__


@public(*GROUPS)
def review(
    corpus: CorpusSource = None,
    *,
    out: PathLike,
    size: int | None = None,
    port: int = 0,
    probabilities: ProbabilitySource | None = None,
    confidence: float = 0.9,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Review:
    """Serve a page for correcting labels, and return once it listens; then `wait` for the repair.

    The folder `out` gets an audit file for each round, and at the end the repaired corpus. If it
    holds a review already, that one resumes. `size` is of every round; by default the first has
    100 items and the others 50. `port` is on this machine's loopback address, and 0 is any free
    one. `probabilities` are your own model's, out of fold, in place of training. The other
    options are those of training and of `load_corpus`.
    """
    checked_confidence(confidence)
    if size is not None and size < SMALLEST:
        raise InputError(f"size is {size}; give {SMALLEST} or more")
    refuse_corpus_folder(out, corpus)
    with ExitStack() as running:
        listener = running.enter_context(listening(port))
        desk = open_audited(
            corpus,
            options_for(planned_files(Path(out)), Options(**shared)),
            probabilities,
            seed,
            confidence,
        )
        folder = ReviewFolder(Path(out).absolute(), desk.corpus, desk.options, force=force)
        running.callback(folder.close)
        if not folder.plans:
            folder.next_outputs()  # refuses before the training, if at all
            folder.add_round(*draw(desk, size or FIRST_SIZE))
        analyst = Apart(Analyst(corpus, desk))
        guide = Guide(folder, analyst, size or NEXT_SIZE, _repaired_path(folder, corpus))
        running.enter_context(closing(guide))
        token = secrets.token_urlsafe(24)
        served = Review(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}", guide)
        app = review_app(
            guide, token, confidence, lambda: threading.Thread(target=served.close).start()
        )
        running.enter_context(closing(Server(app, listener)))
        served._running.push(running.pop_all())
    return served


def _repaired_path(folder: ReviewFolder, corpus: CorpusSource) -> Path:
    """A file for a corpus of one file, and else a folder."""
    named_folder = isinstance(corpus, str | os.PathLike) and Path(corpus).is_dir()
    is_folder = named_folder or len(set(folder.corpus.paths)) > 1
    return folder.path / ("repaired" if is_folder else f"repaired{suffix_for_items(folder.corpus)}")
