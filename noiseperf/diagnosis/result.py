"""What `diagnose` returns."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from noiseperf.diagnosis import verdict
from noiseperf.diagnosis.evidence import Evidence
from noiseperf.diagnosis.suspects import suspect_sentences, suspect_spans
from noiseperf.noise.error_kinds import row_shares
from noiseperf.noise.matrix import TransitionMatrix, matrix_fields
from noiseperf.noise.spans import KINDS, TYPE
from noiseperf.opinion.labelled import Labelled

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


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Noise and scores are on 0-100. With `lower_bound`, read them as "at least"."""

    _labelled: Labelled
    _evidence: Evidence
    recipe: str | None  # None where nothing was trained
    own_probabilities: bool
    command: str  # compares the trainers that suit this noise
    out: Path | None

    @property
    def noise(self) -> float:
        """Entity noise (100 − span F1 against the true labels), or the percent of wrong labels."""
        return self._evidence.estimate.noise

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
        """Of corpus, probabilities, test and audit."""
        test, audit = self._evidence.test, self._evidence.audit
        used = {"probabilities": self.own_probabilities, "test": test, "audit": audit}
        return ["corpus", *(name for name, value in used.items() if value)]

    @property
    def f1_lost(self) -> float | None:
        return self._evidence.cost.lost if self._evidence.cost else None

    @property
    def matrix(self) -> TransitionMatrix:
        """P(given | true), by token or text."""
        return TransitionMatrix(self._labels, row_shares(self._evidence.estimate.joint))

    @property
    def not_estimable(self) -> list[str]:
        """Classes that the audit never met or, without one, that the model hardly ever suggests."""
        evidence = self._evidence
        if self.noise and not evidence.estimate.errors.any():  # only the test score shows it
            return list(self._labels)
        judged = evidence.audit[1] if evidence.audit else evidence.folds.opinion.suggested
        counts = np.bincount(judged.classes, minlength=len(self._labels))
        fewest = 1 if evidence.audit else FEWEST_SUGGESTED
        return [label for label, n in zip(self._labels, counts, strict=True) if n < fewest]

    @cached_property
    def suspects(self) -> pd.DataFrame:
        """Spans (or texts) with suggested labels, the most doubtful first."""
        return suspect_spans(self._evidence.folds.opinion, self._labelled)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """Every sentence (or text), in the order in which to check them."""
        return suspect_sentences(self._evidence.folds.opinion, self._labelled)

    @property
    def verdict(self) -> list[str]:
        """The findings in plain words, a paragraph each."""
        return verdict.paragraphs(self._evidence, len(self.suspects), self.not_estimable)

    @property
    def files(self) -> dict[str, str]:
        return {kind: str(self.out / name) for kind, name in FILES.items()} if self.out else {}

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
        evidence, estimate = self._evidence, self._evidence.estimate
        limits = {"low": self.low, "high": self.high, "lower_bound": self.lower_bound}
        noise = {"entity_noise" if evidence.tagging else "label_noise": self.noise, **limits}
        if evidence.tagging:
            noise |= {"token_noise": estimate.unit_noise, "sentence_noise": estimate.row_noise}
        return {
            **noise,
            "confidence": evidence.confidence,
            "evidence": self.evidence,
            "errors": dict(zip(KINDS, map(round, estimate.errors.sum(axis=0)), strict=True)),
            "commonest_error": estimate.commonest,
            "classes": self.to_frame().to_dict("index"),
            **matrix_fields(self.matrix, self.not_estimable),
            **self._cost_fields(),
            "suspects": len(self.suspects),
            "command": self.command,
            "verdict": self.verdict,
            "recipe": self.recipe,
            "files": self.files,
        }

    def _cost_fields(self) -> dict[str, Any]:
        cost, test = self._evidence.cost, self._evidence.test
        return {
            "test_f1": test and test.f1,
            "clean_f1": cost and cost.clean_f1,
            "f1_lost": cost and cost.lost,
            "f1_lost_low": cost and cost.low,
            "f1_lost_high": cost and cost.high,
            "f1_gains": cost and [{"fixed": top, "f1": won} for top, won in cost.gains.items()],
        }

    def plot(self) -> "Figure":
        from noiseperf.diagnosis.plot import plot_verdict

        return plot_verdict(self._evidence.estimate, self._evidence.cost, self.to_frame())

    def __str__(self) -> str:
        files = "\n".join(f"{kind + ':':<11}{path}" for kind, path in self.files.items())
        parts = [
            *(fill(paragraph, 100) for paragraph in self.verdict),
            f"Estimated errors:\n{self.to_frame().to_string()}",
            f"To see which trainer copes best with them:\n  {self.command}",
            files or "For the ranked suspects, the matrix and a report, add --out DIR.",
        ]
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.verdict)
        return f"{text}{self.to_frame().to_html()}<pre>{escape(self.command)}</pre>"
