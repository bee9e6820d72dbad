"""What happens next: a new estimate, the next round or the repair. It runs beside the page."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from noiseperf.errors import InputError
from noiseperf.quality.audit.folder import ReviewFolder
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.repair.result import Repair
from noiseperf.quality.review.analyst import Analyst, Apart, Ending, Outlook

logger = logging.getLogger(__name__)

Step = Literal["estimating", "learning", "adding", "repairing"]
Wish = Literal["more", "finish"]

FEWEST = 5  # reviewed items, for an estimate worth showing
AHEAD = 10  # items before a round's end, or a fifth of it, the next is drawn: so nobody waits


class Guide:
    """`turn` guards the folder and these fields. It is never held while the analyst works."""

    def __init__(self, folder: ReviewFolder, analyst: Apart, size: int, out: Path) -> None:
        self.folder, self.size, self.turn = folder, size, threading.Condition()
        self.noise: NoiseEstimate | None = None
        self.latest: Outlook | Repair | None = None  # whichever last said what noise is left
        self.last_ending: Ending | None = None
        self._analyst, self._out = analyst, out
        self._outlook: Outlook | None = None  # for the round after the last
        self._wish: Wish | None = None
        self._done: dict[str, int] = {}  # the folder's revision when each step was last taken
        self._error, self._closed = "", False
        self._thread = threading.Thread(target=self._run, name="noiseperf-guide", daemon=True)
        self._thread.start()

    @property
    def ending(self) -> Ending | None:
        """The repair, while it holds every decision."""
        return self.last_ending if self._is_current("repairing") else None

    @property
    def step(self) -> Step | None:
        if self._is_current("failing"):
            return None
        counts, outlook = self.counts(), self._outlook
        if self._wish == "finish" and not self.ending:
            return "repairing"
        if not counts["open"] and (self._wish == "more" or not self.ending):
            if outlook and outlook.drawn and (outlook.left.worth_a_round or self._wish == "more"):
                return "adding"
            if not self._is_current("learning"):
                return "learning"
            if not self.ending:
                return "repairing"
        near_end = 0 < counts["open"] <= min(AHEAD, len(self.folder.plans[-1]) // 5)
        if counts["reviewed"] < FEWEST:
            return None
        if near_end and not outlook:
            return "learning"
        return None if self._is_current("estimating") else "estimating"

    @property
    def advice(self) -> str | None:
        if self.latest is None:
            return None
        begun = isinstance(self.latest, Outlook) and self._outlook is None
        subject = "This round" if begun else "Another round"
        return self.latest.left.advice(self.folder.corpus.given.items.nouns, subject)

    @property
    def problem(self) -> str | None:
        return self._error if self._is_current("failing") else None

    def states(self) -> list[str]:
        return [self.folder.decision(row)[0] for row in self.folder.rows]

    def counts(self) -> Counter[str]:
        folder = self.folder
        corrected = sum(folder.decision(row)[1] != folder.given(row) for row in folder.rows)
        return Counter(self.states()) + Counter(corrected=corrected)

    def wish(self, wish: Wish | None) -> None:
        """What the reviewer asks for; a step that failed is then tried again."""
        self._wish = wish
        self._done.pop("failing", None)

    def close(self) -> None:
        with self.turn:
            self._closed = True
            self.turn.notify_all()
        self._analyst.close()
        self._thread.join()

    def _is_current(self, step: str) -> bool:
        return self._done.get(step) == self.folder.revision

    def _run(self) -> None:
        with self.turn:
            while self.turn.wait_for(lambda: self._closed or self.step) and not self._closed:
                step, revision = self.step, self.folder.revision
                try:
                    self._take(step)
                    self._done[str(step)] = revision
                except Exception as error:  # the page shows it, and the review goes on
                    if not (self._closed or isinstance(error, InputError | OSError)):
                        logger.exception("%s failed", step)
                    self._error, self._done["failing"] = str(error) or repr(error), revision
                self.turn.notify_all()

    def _take(self, step: Step | None) -> None:
        if step == "estimating":
            self.noise = self._ask(Analyst.noise)
        elif step == "learning":
            self.latest = self._outlook = self._ask(Analyst.outlook, self.size)
        elif step == "repairing":
            ending = self._ask(Analyst.ending, self.size, self._out, self.folder.force)
            self.last_ending, self.latest = ending, ending.repair
        elif self._outlook and self._outlook.drawn:
            self.folder.add_round(*self._outlook.drawn)
            self.latest, self._outlook, self._wish = self._outlook, None, None

    def _ask(self, method: Callable[..., Any], *arguments: object) -> Any:
        audits = self.folder.paths
        self.turn.release()
        try:
            return self._analyst.ask(method, audits, *arguments)
        finally:
            self.turn.acquire()
