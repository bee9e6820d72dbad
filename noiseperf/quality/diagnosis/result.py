"""What `diagnose` returns."""

from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from noiseperf.corpus.corpus import Corpus
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.noise.spans import KINDS, TYPE
from noiseperf.quality.crossfit.estimate import Status
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.gate import Gate
from noiseperf.quality.diagnosis.remedy_table import readable_remedies, remedy_frame, remedy_title
from noiseperf.quality.diagnosis.steps import NO_TEST_FILE, Step
from noiseperf.quality.diagnosis.suspects import suspect_sentences, suspect_spans
from noiseperf.quality.diagnosis.verdict import Verdict, word_verdict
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
FEWEST_SUGGESTED = 10  # a class that the model suggests less often cannot be judged by it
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


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Noise and scores are on 0-100. Read `status` first."""

    _labelled: Corpus
    _evidence: Evidence
    recipe: str | None  # None where nothing was trained
    own_probabilities: bool
    command: str  # compares the trainers that suit this noise
    out: Path | None
    _step: Step
    _issues: LabelIssues  # for the suspects: it has learned from any audits
    _gate: Gate | None = None
    _plot_format: str | None = None

    @property
    def status(self) -> Status:
        """`ok`; `lower_bound`: read the figures as "at least about"; or `cannot_tell`."""
        return self._evidence.estimate.status

    @property
    def gate(self) -> str | None:
        """With `fail_above`: `pass`, `fail` or `cannot_tell`."""
        return self._gate.outcome if self._gate else None

    @property
    def noise(self) -> float:
        """Entity noise (100 − span F1 against the true labels), or the percent of wrong labels.

        NaN where the status is `cannot_tell`; `low` and `high` hold even then.
        """
        return np.nan if self.status == "cannot_tell" else self._evidence.estimate.noise

    entity_noise = label_noise = noise

    @property
    def low(self) -> float:
        return self._evidence.estimate.low

    @property
    def high(self) -> float:
        return self._evidence.estimate.high

    @property
    def lower_bound(self) -> bool:
        return self._evidence.estimate.lower_bound

    @property
    def evidence(self) -> list[str]:
        """Of corpus, votes, probabilities, test and audit."""
        test, audit = self._evidence.test, self._evidence.audit
        used: dict[str, object] = {"votes": self._evidence.votes is not None}
        used |= {"probabilities": self.own_probabilities, "test": test, "audit": audit}
        return ["corpus", *(name for name, value in used.items() if value)]

    @property
    def f1_lost(self) -> float | None:
        return self._evidence.cost.lost if self._evidence.cost else None

    @property
    def remedies(self) -> pd.DataFrame:
        """What each would win, and which are `best`. Empty without an audit."""
        return remedy_frame(self._evidence)

    @property
    def matrix(self) -> TransitionMatrix:
        """P(given | true), by token or text. `to_frame()` has NaN for classes not estimable."""
        shares = row_shares(self._evidence.estimate.joint)
        return EstimatedMatrix(self._labels, shares, tuple(self.not_estimable))

    @property
    def not_estimable(self) -> list[str]:
        """Classes that the audit never met or, without one, that the model hardly ever suggests."""
        evidence = self._evidence
        if self._kinds_unknown:
            return list(self._labels)
        judged = evidence.audit[1] if evidence.audit else evidence.folds.issues.suggested
        counts = np.bincount(judged.classes, minlength=len(self._labels))
        fewest = 1 if evidence.audit else FEWEST_SUGGESTED
        return [label for label, n in zip(self._labels, counts, strict=True) if n < fewest]

    @property
    def _kinds_unknown(self) -> bool:
        """Also where only the clean test file shows the noise."""
        found = self._evidence.estimate
        blind = self._evidence.folds.disagreement.unlearnable and not self._evidence.audit
        return found.cannot_tell or blind or bool(found.noise and not found.errors.any())

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """Spans (or texts) with suggested labels, the most doubtful first."""
        return suspect_spans(self._issues, self._labelled)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """Every sentence (or text), in the order in which to check them."""
        return suspect_sentences(self._issues, self._labelled)

    @cached_property
    def verdict_parts(self) -> Verdict:
        """The finding, how sure it is, the details, and what to do next."""
        unknown = None if self._kinds_unknown else self.not_estimable
        return word_verdict(self._evidence, len(self.suspects), unknown, self._gate, self._step)

    @property
    def verdict(self) -> list[str]:
        """The findings in plain words, a paragraph each."""
        parts = self.verdict_parts
        return [parts.finding, parts.sureness, *parts.details]

    @property
    def files(self) -> dict[str, str]:
        names = with_plot_format(FILES, self._plot_format)
        return {kind: str(self.out / name) for kind, name in names.items()} if self.out else {}

    @property
    def _labels(self) -> tuple[str, ...]:
        return self._evidence.folds.given.labels

    def to_frame(self) -> pd.DataFrame:
        """The estimated number of errors, by true class (given class, if spurious) and kind."""
        frame = pd.DataFrame(self._evidence.estimate.errors, list(self._labels), list(KINDS))
        frame = frame.iloc[1:] if self._evidence.tagging else frame[[KINDS[TYPE]]]
        frame = frame.round().astype("Int64")
        frame[frame.index.isin(self.not_estimable)] = pd.NA
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Whatever is unknown is None."""
        estimate, gate = self._evidence.estimate, self._gate
        errors = dict(zip(KINDS, map(round, estimate.errors.sum(axis=0)), strict=True))
        matrix = self.matrix.to_frame()
        return {
            "status": self.status,
            **self._noise_fields(),
            "low": self.low,
            "high": self.high,
            "lower_bound": self.lower_bound,
            "confidence": self._evidence.confidence,
            "gate": self.gate,
            "fail_above": gate and gate.limit,
            "more_to_review": gate and gate.more,
            "evidence": self.evidence,
            "unlearnable": self._evidence.folds.disagreement.unlearnable,
            "errors": dict.fromkeys(errors) if self._kinds_unknown else errors,
            "commonest_error": None if self._kinds_unknown else estimate.commonest,
            "classes": self.to_frame().to_dict("index"),
            "matrix": matrix.astype(object).where(matrix.notna(), None).to_dict("index"),
            "not_estimable": self.not_estimable,
            **self._cost_fields(),
            "suspects": len(self.suspects),
            "command": self.command,
            "verdict": self.verdict,
            "verdict_parts": asdict(self.verdict_parts),
            "recipe": self.recipe,
            "files": self.files,
        }

    def _noise_fields(self) -> dict[str, float | None]:
        found = self._evidence.estimate
        if not self._evidence.tagging:
            return {"label_noise": None if found.cannot_tell else found.noise}
        units = {"token_noise": found.unit_noise, "sentence_noise": found.row_noise}
        noise = {"entity_noise": None if found.cannot_tell else found.noise}
        return noise | (dict.fromkeys(units) if self._kinds_unknown else units)

    def _cost_fields(self) -> dict[str, Any]:
        cost, test = self._evidence.cost, self._evidence.test
        return {
            "test_f1": test and test.f1,
            "clean_f1": cost and cost.clean_f1,
            "f1_lost": cost and cost.lost,
            "f1_lost_low": cost and cost.low,
            "f1_lost_high": cost and cost.high,
            "f1_gains": cost and [{"fixed": top, "f1": won} for top, won in cost.gains.items()],
            "remedies": self.remedies.to_dict("records"),
        }

    def plot(self) -> "Figure":
        from noiseperf.quality.diagnosis.plot import plot_verdict

        return plot_verdict(self._evidence.estimate, self._evidence.cost, self.to_frame())

    def __str__(self) -> str:
        said = self.verdict_parts
        files = "\n".join(f"{kind + ':':<11}{path}" for kind, path in self.files.items())
        parts = [
            "\n".join(_wrapped(text) for text in (said.finding, said.sureness)),
            f"{_wrapped(said.next_step)}\n  {said.command}",
            "\n".join(_wrapped(f"- {text}", "  ") for text in said.details),
            *self._remedies(),
            *self._errors_and_trainers(),
            files or "For the ranked suspects and a report, add --out DIR.",
        ]
        return "\n\n".join(parts)

    __repr__ = __str__

    def _remedies(self) -> list[str]:
        table = readable_remedies(self._evidence).set_index("remedy").rename_axis(None)
        return [f"{remedy_title(self._evidence)}:\n{table.to_string()}"] if len(table) else []

    def _errors_and_trainers(self) -> list[str]:
        errors = self.to_frame().dropna()
        if not errors.any(axis=None):
            return []
        title = "Estimated errors, by true class"
        if len(errors) > SHOWN_CLASSES:
            title += f" (the {SHOWN_CLASSES} with most)"
            errors = errors.loc[errors.sum(axis=1).nlargest(SHOWN_CLASSES).index]
        invitation = "To see which trainer copes best with them"
        if NO_TEST_FILE in self.command:
            invitation += f", put a file with checked labels in place of {NO_TEST_FILE}"
        return [f"{title}:\n{errors.to_string()}", f"{_wrapped(invitation)}:\n  {self.command}"]

    def _repr_html_(self) -> str:
        said = self.verdict_parts
        details = "".join(f"<li>{escape(text)}</li>" for text in said.details)
        remedies = readable_remedies(self._evidence)
        return (
            f"<p><b>{escape(said.finding)}</b></p><p>{escape(said.sureness)}</p>"
            f"<p>{escape(said.next_step)}</p><pre>{escape(said.command)}</pre><ul>{details}</ul>"
            + (remedies.to_html(index=False) if len(remedies) else "")
            + ("" if self._kinds_unknown else self.to_frame().to_html(max_rows=SHOWN_CLASSES))
        )


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)
