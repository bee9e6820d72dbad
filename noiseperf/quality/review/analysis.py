"""The work that takes the whole corpus: figures, the next round and the ending.

An analysis is sent to another process (worker.py). Each method reads the rounds as they are then.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from noiseperf.corpus.marks import Marks, marks_of
from noiseperf.errors import holding_warnings
from noiseperf.formats.loading import CorpusSource
from noiseperf.formats.writing import Copy
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.drawing import new_batch
from noiseperf.quality.audit.left import Left
from noiseperf.quality.audit.matching import rows_of
from noiseperf.quality.audit.reviews import Reviews, read_reviews
from noiseperf.quality.evaluation.question import Question
from noiseperf.quality.evaluation.result import Evaluation
from noiseperf.quality.opening import open_items, suffix_for_items
from noiseperf.quality.repair.repair import changes_path, repair_at
from noiseperf.report.result import Result
from noiseperf.store.plans import Plan

FEWEST = 5  # reviewed items, for an estimate worth showing
BATCH = 10  # reviewed items between two scores: a move after each would give the answers away
MOST_SHARES = 8  # gauges


@dataclass(frozen=True)
class Gauge:
    """A figure on 0-100 with its interval, as of so many reviewed items."""

    title: str
    value: float
    low: float
    high: float
    sign: str
    reviewed: int


@dataclass(frozen=True)
class NextRound:
    plan: Plan | None = None  # None if there is nothing to draw
    is_worth_it: bool = False  # so it follows without being asked for
    suggestions: dict[int, Marks] = field(default_factory=dict)  # by row
    advice: str | None = None  # before it begins
    news: str = ""  # as it begins
    gauges: dict[str, Gauge] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    result: Result
    gauges: dict[str, Gauge]
    warnings: list[str]
    files: list[Path] = field(default_factory=list)
    advice: str | None = None


class Analysis(ABC):
    is_slow: bool  # a round may take longer to draw than a reviewer takes over the last few items

    @abstractmethod
    def open(self) -> None:
        """Read the inputs. Not every format's open file can be sent to another process."""

    @abstractmethod
    def prepare(self) -> None:
        """Do what needs no reviews, while the first ones are made."""

    @abstractmethod
    def estimate(self, audits: list[Path]) -> dict[str, Gauge]:
        """The gauges that follow each decision, by name."""

    @abstractmethod
    def next_round(self, audits: list[Path], size: int) -> NextRound: ...

    @abstractmethod
    def end(self, audits: list[Path], size: int) -> Ending: ...


class RepairAnalysis(Analysis):
    """Measures the noise, draws what teaches the correction model most, and ends with a repair."""

    is_slow = True

    def __init__(
        self, source: CorpusSource, audited: AuditedCorpus, folder: Path, force: bool
    ) -> None:
        corpus = audited.corpus
        options = replace(audited.options, progress=None, scheduler=None)  # they cannot be sent
        self._settings = source, options, audited.probabilities, audited.seed, audited.confidence
        in_files = corpus.folder is not None or len(set(corpus.given.items.paths)) > 1
        self._out = folder / f"repaired{'' if in_files else suffix_for_items(corpus)}"
        self._force = force

    @cached_property
    def _audited(self) -> AuditedCorpus:
        with holding_warnings():  # the command has given them already
            return open_audited(*self._settings)

    def open(self) -> None:
        _ = self._audited

    def prepare(self) -> None:
        _ = self._audited.features

    def estimate(self, audits: list[Path]) -> dict[str, Gauge]:
        return _noise_gauges(self._after(audits))

    def next_round(self, audits: list[Path], size: int) -> NextRound:
        audited = self._after(audits)
        if audited.reviews.unconfirmed:
            return NextRound()
        left, nouns = audited.left(size), audited.corpus.given.items.nouns
        drawn = NextRound(advice=left.advice(nouns), gauges=_noise_gauges(audited, left))
        if not audited.undrawn:
            return drawn
        plan = audited.draw(min(size, audited.undrawn))
        if new_batch(audited.reviews, size) is not None:
            return NextRound(plan, True, news=f"This round covers the {nouns} that are new.")
        # An item that feeds the estimate gets no suggestion, which would sway the reviewer.
        chosen = rows_of(plan, audited.corpus)[np.equal(plan.weights, 1)]
        proposed = marks_of(audited.correction.posterior.proposed.select(chosen))
        return replace(
            drawn,
            plan=plan,
            is_worth_it=left.worth_a_round,
            suggestions=dict(zip(chosen.tolist(), proposed, strict=True)),
            news=left.advice(nouns, "This round"),
        )

    def end(self, audits: list[Path], size: int) -> Ending:
        audited = self._after(audits)
        call = Call(self._settings[0], audited.corpus, audits, {})
        with holding_warnings() as said:
            repair = repair_at(audited, call, self._out, force=self._force)
        left = repair.left and audited.left(size)
        gauges = _noise_gauges(audited, left)
        files = [*Copy(audited.corpus, self._out).paths, changes_path(self._out)]
        return Ending(replace(repair, left=left, command=None), gauges, said, files)

    def _after(self, audits: list[Path]) -> AuditedCorpus:
        with holding_warnings():
            return self._audited.with_reviews(audits)


class ScoreAnalysis(Analysis):
    """Draws for the question of `evaluate`, and ends each round with its answer.

    No round follows by itself, since going on until a difference shows would find false ones.
    """

    is_slow = False

    def __init__(
        self, source: CorpusSource, question: Question, seed: int, confidence: float
    ) -> None:
        options = replace(question.options, progress=None, scheduler=None)
        self._sent = replace(question, corpus=question.corpus.detached(), options=options)
        self._source, self._seed, self._confidence = source, seed, confidence
        self._shown = 0  # reviewed items, when the gauges last moved

    @cached_property
    def _question(self) -> Question:
        with holding_warnings():
            return replace(self._sent, corpus=open_items(self._source, self._sent.options))

    def open(self) -> None:
        _ = self._question

    def prepare(self) -> None:
        pass

    def estimate(self, audits: list[Path]) -> dict[str, Gauge]:
        reviews = self._after(audits)
        if len(reviews.true) < self._shown + BATCH:
            return {}
        self._shown = len(reviews.true)
        return _score_gauges(self._question.evaluate(reviews, self._confidence))

    def next_round(self, audits: list[Path], size: int) -> NextRound:
        reviews, question = self._after(audits), self._question
        size = min(size, question.undrawn(reviews))
        return NextRound(question.plan(reviews, size, self._seed) if size else None)

    def end(self, audits: list[Path], size: int) -> Ending:
        with holding_warnings() as said:
            found = self._question.evaluate(self._after(audits), self._confidence)
        nouns, more = self._question.corpus.given.items.nouns, found.more_to_review
        advice = f"About {more:,} more reviewed {nouns} should decide the first of the ties."
        return Ending(found, _score_gauges(found), said, advice=advice if more else None)

    def _after(self, audits: list[Path]) -> Reviews:
        with holding_warnings():
            return read_reviews(audits, self._question.corpus, self._question.options)


def _score_gauges(found: Evaluation) -> dict[str, Gauge]:
    """Each system's score or, with no system, the first shares."""
    scores = [(f"True {found.metric} of {x.name}", x.score, x.low, x.high) for x in found.systems]
    shares = [(f"{x.label} in {x.group}", x.share, x.low, x.high) for x in found.shares if x.group]
    figures, sign = (scores, "") if found.has_predictions else (shares[:MOST_SHARES], "%")
    return {
        title: Gauge(title, value, low, high, sign, found.reviewed)
        for title, value, low, high in figures
        if value is not None and low is not None and high is not None
    }


def _noise_gauges(audited: AuditedCorpus, left: Left | None = None) -> dict[str, Gauge]:
    given, reviewed = audited.corpus.given, len(audited.reviews.true)
    if audited.reviews.unconfirmed or (reviewed < FEWEST and not left):
        return {}
    found, rest = audited.noise, (given.noise_sign, reviewed)
    before = left.before if left else found.value  # as a repair's summary has it
    noise = Gauge(f"{given.noise_name}, as given", before, found.low, found.high, *rest)
    if not left:
        return {"noise": noise}
    return {"noise": noise, "left": Gauge("Once repaired", left.noise, left.low, left.high, *rest)}
