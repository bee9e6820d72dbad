"""What `diagnose` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from noiseperf.corpus.arrays import Floats
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.noise.spans import KINDS, TYPE
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.quality.diagnosis.breakdown import AuditedBreakdown
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.steps import NO_TEST_FILE, Gate, Step
from noiseperf.quality.diagnosis.suspects import suspect_sentences, suspect_spans
from noiseperf.quality.diagnosis.verdict import Verdict, score_name, word_verdict
from noiseperf.report.result import Line, Result, TextTable
from noiseperf.sampling.intervals import Status
from noiseperf.store.outputs import with_plot_format

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = {
    "suspects": "suspects.csv",
    "sentences": "sentences.csv",
    "matrix": "matrix.csv",
    "plot": "verdict.png",
    "report": "report.html",
}
SHOWN_CLASSES = 20


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedMatrix(TransitionMatrix):
    """Shown with NaN in the rows that are unknown. `probabilities` holds a guess there, so that
    the matrix can still draw noise or correct a loss.
    """

    unknown: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame().copy()
        frame.loc[list(self.unknown)] = np.nan
        return frame


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """Noise and scores are on 0-100. Read `status` first."""

    recipe: str | None  # None where nothing was trained
    own_probabilities: bool
    command: str  # compares the methods that suit this noise
    out: Path | None
    _evidence: Evidence
    _reviews: Reviews | None  # as they were read, confirmed or not
    _step: Step
    _issues: LabelIssues  # for the suspects: it has learned from any audits
    _gate: Gate | None = None
    _plot_format: str | None = None

    @property
    def status(self) -> Status:
        """`ok`; `lower_bound`: the noise is at least `low`; or `cannot_tell`."""
        return self._evidence.noise.status

    @property
    def gate(self) -> str | None:
        """With `fail_above`: `pass`, `fail` or `cannot_tell`."""
        return self._gate.outcome if self._gate else None

    @property
    def noise(self) -> float:
        """Entity noise (100 − span F1 against the true labels), or the percent of wrong labels.

        With `lower_bound`, a guess at the part that shows. NaN where the status is `cannot_tell`;
        `low` and `high` hold even then.
        """
        return np.nan if self._evidence.cannot_tell else self._evidence.noise.value

    entity_noise = label_noise = noise

    @property
    def low(self) -> float:
        return self._evidence.noise.low

    @property
    def high(self) -> float:
        return self._evidence.noise.high

    @property
    def evidence(self) -> list[str]:
        """Of corpus, votes, probabilities, predictions, test and audit."""
        found = self._evidence
        used: dict[str, object] = {"corpus": True, "votes": found.corpus.votes}
        used |= {"probabilities": self.own_probabilities, "predictions": found.corpus.labellings}
        used |= {"test": found.test, "audit": found.reviews}
        return [name for name, value in used.items() if value]

    @property
    def f1_lost(self) -> float | None:
        return self._evidence.lost.value if self._evidence.lost else None

    @property
    def remedies(self) -> pd.DataFrame:
        """What each would win, and which are `best`. Empty without an audit."""
        rows = []
        if self._evidence.lost and (outlook := self._evidence.outlook):
            rows = [
                (x.name, x.description, x.gain.value, x.gain.low, x.gain.high, x in outlook.best)
                for x in outlook.remedies
            ]
        return pd.DataFrame(rows, columns=["remedy", "description", "gain", "low", "high", "best"])

    @property
    def matrix(self) -> TransitionMatrix:
        """P(given | true), by token or text. `to_frame()` has NaN for classes not estimable."""
        shares = row_shares(self._evidence.breakdown.joint)
        return EstimatedMatrix(self._labels, shares, tuple(self.not_estimable))

    @cached_property
    def not_estimable(self) -> list[str]:
        """Classes that the audit never met. Without an audit, all."""
        reviews = self._evidence.reviews
        met = set(reviews.true.classes.tolist()) if reviews else set()
        return [label for index, label in enumerate(self._labels) if index not in met]

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """Spans (or texts) with suggested labels, the most doubtful first."""
        return suspect_spans(self._issues, self._evidence.corpus)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """Every sentence (or text), in the order in which to check them."""
        return suspect_sentences(self._issues, self._evidence.corpus)

    @cached_property
    def verdict_parts(self) -> Verdict:
        """The finding, how sure it is, the details, and what to do next."""
        counts = len(self.suspects), self.not_estimable
        return word_verdict(self._evidence, self._reviews, *counts, self._gate, self._step)

    @property
    def verdict(self) -> list[str]:
        """The findings in plain words, a paragraph each."""
        parts = self.verdict_parts
        return [parts.finding, parts.sureness, *parts.details]

    @property
    def files(self) -> dict[str, str]:
        names = with_plot_format(FILES, self._plot_format)
        return {kind: str(self.out / name) for kind, name in names.items()} if self.out else {}

    def to_frame(self) -> pd.DataFrame:
        """The number of errors by an audit, by true class (given class, if spurious) and kind."""
        return self._by_class(self._evidence.breakdown.errors)

    def to_dict(self) -> dict[str, Any]:
        """Whatever is unknown is None."""
        evidence, gate, lost = self._evidence, self._gate, self._evidence.lost
        gains = evidence.gains and [{"fixed": top, "f1": x} for top, x in evidence.gains.items()]
        return {
            "status": self.status,
            **self._noise_fields(),
            "low": self.low,
            "high": self.high,
            "confidence": evidence.confidence,
            "gate": self.gate,
            "fail_above": gate and gate.limit,
            "more_to_review": gate and gate.more,
            "evidence": self.evidence,
            "unlearnable": evidence.seen.unlearnable,
            "commonest_error": evidence.breakdown.commonest if evidence.knows_kinds else None,
            **self._breakdown_fields(),
            "not_estimable": self.not_estimable,
            "test_f1": evidence.test and evidence.test.f1,
            "clean_f1": evidence.clean_f1,
            "f1_lost": self.f1_lost,
            "f1_lost_low": lost and lost.low,
            "f1_lost_high": lost and lost.high,
            "f1_gains": gains,
            "remedies": self.remedies.to_dict("records"),
            "suspects": len(self.suspects),
            **(self._reviews.to_dict() if self._reviews else {}),
            "command": self.command,
            "verdict": self.verdict,
            "verdict_parts": asdict(self.verdict_parts),
            "recipe": self.recipe,
            "files": self.files,
        }

    def plot(self) -> "Figure":
        from noiseperf.quality.diagnosis.plot import charts, side_by_side

        return side_by_side(charts(self._evidence, self._worst_classes()))

    def lines(self) -> Iterator[Line]:
        said = self.verdict_parts
        yield from (_wrapped(said.finding), _wrapped(said.sureness), "")
        yield from (_wrapped(said.next_step), f"  {said.command}", "")
        yield from (_wrapped(f"- {text}", "  ") for text in said.details)
        for title, table in self._tables().items():
            yield from ("", f"{title}:", table)
        if invitation := self._invitation():
            yield from ("", _wrapped(f"{invitation}:"), f"  {self.command}")
        yield ""
        yield from (f"{kind + ':':<11}{path}" for kind, path in self.files.items())
        yield None if self.out else "For the ranked suspects and a report, add --out DIR."

    @property
    def _labels(self) -> tuple[str, ...]:
        return self._evidence.given.labels

    @property
    def _audited(self) -> AuditedBreakdown | None:
        found = self._evidence.breakdown
        return found if isinstance(found, AuditedBreakdown) else None

    def _by_class(self, errors: Floats) -> pd.DataFrame:
        frame = pd.DataFrame(errors, list(self._labels), list(KINDS))
        frame = frame.iloc[1:] if self._evidence.tagging else frame[[KINDS[TYPE]]]
        frame = frame.round().astype("Int64")
        frame[frame.index.isin(self.not_estimable)] = pd.NA
        return frame

    def _worst_classes(self) -> list[pd.DataFrame]:
        """The counts and their two limits, for the classes with most errors. None without any."""
        if not ((found := self._audited) and found.errors.any()):
            return []
        frames = [self._by_class(each).dropna() for each in (found.errors, *found.error_limits)]
        worst = frames[0].sum(axis=1).nlargest(SHOWN_CLASSES).index
        return [each.loc[worst].astype(int) for each in frames] if len(worst) else []

    def _matrices(self) -> dict[str, pd.DataFrame]:
        """By the ends of the fields' names."""
        shares = self.matrix.to_frame()
        low, high = self._audited.matrix_limits if self._audited else (np.nan, np.nan)
        return {"": shares, "_low": 0 * shares + low, "_high": 0 * shares + high}

    def _noise_fields(self) -> dict[str, float | None]:
        evidence = self._evidence
        noise, found = None if evidence.cannot_tell else self.noise, evidence.breakdown
        if not evidence.tagging:
            return {"label_noise": noise}
        units = {"token_noise": found.unit_noise, "sentence_noise": found.row_noise}
        return {"entity_noise": noise, **(units if evidence.knows_kinds else dict.fromkeys(units))}

    def _breakdown_fields(self) -> dict[str, Any]:
        """Each count and share comes with its limits, and only an audit gives those."""
        found, errors, fields = self._audited, self._evidence.breakdown.errors, {}
        by_class = [errors, *(found.error_limits if found else (errors, errors))]
        by_kind = [errors.sum(axis=0), *found.kind_limits] if found else [None] * 3
        for (end, matrix), each, kinds in zip(
            self._matrices().items(), by_class, by_kind, strict=True
        ):
            totals = [None] * len(KINDS) if kinds is None else map(round, kinds)
            fields[f"errors{end}"] = dict(zip(KINDS, totals, strict=True))
            fields[f"classes{end}"] = self._by_class(each).to_dict("index")
            shares = matrix.astype(object).where(matrix.notna(), None)
            fields[f"matrix{end}"] = shares.to_dict("index")
        return fields

    def _tables(self) -> dict[str, TextTable]:
        """By title: the remedies and the errors, where an audit gave them."""
        tables, evidence = {}, self._evidence
        if rows := list(self.remedies.itertuples()):
            title = f"What each remedy would win, in points of {score_name(evidence)}"
            tables[title] = TextTable(
                {
                    "remedy": [each.description for each in rows],
                    "gain": [f"{each.gain:z.1f}" for each in rows],
                    "range": [f"{each.low:z.0f} to {each.high:z.0f}" for each in rows],
                }
            )
        if frames := self._worst_classes():
            title = f"Estimated errors by true class, with {evidence.confidence:.0%} intervals"
            if len(frames[0]) < len(self.to_frame().dropna()):
                title += f" (the {SHOWN_CLASSES} classes with most)"
            columns = {
                str(kind if evidence.tagging else "wrong labels"): list(
                    map("{:,} ({:,}–{:,})".format, *(each[kind] for each in frames))
                )
                for kind in frames[0]
            }
            tables[title] = TextTable({"class": list(frames[0].index), **columns})
        return tables

    def _invitation(self) -> str | None:
        """To run `command`, where errors show."""
        if not (self._evidence.knows_kinds and self._evidence.breakdown.errors.round().any()):
            return None
        test = f", put a file with checked labels in place of {NO_TEST_FILE}"
        return "To see which method copes best with these errors" + test * (
            NO_TEST_FILE in self.command
        )


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)
