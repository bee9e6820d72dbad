"""What a repair did, and how it is told."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.formats.tags import item_labels
from noiseperf.quality.audit import wording
from noiseperf.quality.audit.left import Left


@dataclass(frozen=True)
class Rehearsal:
    """The model's edits to reviewed items that it had not learned from."""

    helped: int
    harmed: int
    trusted: bool  # they showed a gain, so such edits were made


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """Noise is entity noise or the percent of wrong labels, on 0-100."""

    corpus: Corpus  # with the better labels
    changes: pd.DataFrame
    reviewed: int
    left: Left
    rehearsal: Rehearsal | None  # None with `reviewed_only`
    out: Path | None
    changes_file: Path | None
    command: str | None  # that draws the next round, if it is worth it
    _repaired: Labels
    f1_before: float | None = None  # on a clean test file; accuracy for texts
    f1_after: float | None = None

    @property
    def labels(self) -> list[str] | list[list[str]]:
        """Each repaired text's label, or each sentence's IOB2 tags, in the order of the input."""
        return item_labels(self._repaired)

    @property
    def changed(self) -> int:
        return len(self.changes)

    @property
    def noise_before(self) -> float:
        return self.left.before

    @property
    def noise_after(self) -> float:
        return self.left.noise

    @property
    def low(self) -> float:
        return self.left.low

    @property
    def high(self) -> float:
        return self.left.high

    @property
    def changed_by_model(self) -> int:
        return int((self.changes["by"] == "model").sum())

    def to_dict(self) -> dict[str, Any]:
        names = ("changed", "changed_by_model", "reviewed", "noise_before", "noise_after")
        names += ("low", "high", "f1_before", "f1_after", "command")  # type: ignore[assignment]
        rounds = self.left.to_dict()
        return {name: getattr(self, name) for name in names} | {
            "confidence": self.left.confidence,
            **{name: rounds[name] for name in ("next_size", "next_gain", "worth_a_round")},
            "out": self.out and str(self.out),
            "changes": self.changes_file and str(self.changes_file),
        }

    def __str__(self) -> str:
        tagging = self.corpus.task == "tagging"
        unit = "sentences" if tagging else "texts"
        lines = [
            self._what_changed(unit),
            self._why(unit),
            wording.before_and_after(self.left, unit, "now"),
        ]
        if self.f1_after is not None:
            metric = "F1" if tagging else "accuracy"
            lines.append(
                f"On the clean test file, the model's {metric} is {self.f1_before:.1f} when "
                f"trained on the given labels and {self.f1_after:.1f} on the repaired ones."
            )
        if self.out:
            lines.append(f"Wrote {self.out}, and the changes to {self.changes_file}.")
        if self.rehearsal:
            lines.append(wording.another_round(self.left, unit))
        return "\n".join([*filter(None, lines), *([f"  {self.command}"] if self.command else [])])

    __repr__ = __str__

    def _what_changed(self, unit: str) -> str:
        by_person = self.changed - self.changed_by_model
        others = f", and {self.changed_by_model:,} by the model in the others" * bool(
            self.rehearsal
        )
        return (
            f"Made {self.changed:,} change{'s' * (self.changed != 1)}: {by_person:,} by the "
            f"reviewer in {self.reviewed:,} reviewed {unit}{others}."
        )

    def _why(self, unit: str) -> str:
        if not (tried := self.rehearsal) or self.left.high == 0:
            return ""
        held_out = f"On reviewed {unit} that it had not learned from"
        counts = f"{tried.helped:,} of the model's changes helped and {tried.harmed:,} did harm"
        if tried.trusted:
            return f"{held_out}, {counts}."
        if not tried.helped + tried.harmed:
            return f"{held_out}, the model found nothing to change, so it left the others alone."
        return f"{held_out}, {counts}. That shows no sure gain, so it left the others alone."
