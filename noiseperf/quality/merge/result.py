"""What a merge found."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.formats.annotators.reading import Answers
from noiseperf.formats.tags import item_labels
from noiseperf.quality.merge.consensus import Consensus
from noiseperf.quality.merge.profiles import COVERAGE, Annotator, TypicalError
from noiseperf.store.files import PathLike

UNSURE = 0.8
SHOWN_ANNOTATORS = 12
SPAN_ERRORS = {
    "missed": "misses {}",
    "spurious": "adds {}",
    "type": "mistypes {}",
    "boundary": "misplaces the ends of {}",
}
RULES = (
    "Rules of one class can be judged only where they meet, so a sound one may look bad: "
    "read some of its items before you drop it."
)
BLIND_SPOT = (
    "Errors that most annotators share cannot show here, so the true noise is likely higher "
    "and the confidence lower."
)


def file_paths(out: PathLike | None) -> dict[str, Path]:
    endings = {
        "labels": "",
        "items": ".items.csv",
        "annotators": ".annotators.csv",
        "report": ".html",
    }
    return {} if out is None else {kind: Path(f"{out}{end}") for kind, end in endings.items()}


@dataclass(frozen=True, eq=False)
class Merge:
    """Items and annotators are in order of first appearance. None is "cannot tell"."""

    items: int
    agreement: float | None  # Krippendorff's alpha, over texts or tokens
    span_f1: float | None  # between two annotators of a sentence, on 0-100
    annotators: list[Annotator]
    files: dict[str, Path]
    _consensus: Consensus = field(repr=False)
    _answers: Answers = field(repr=False)

    @property
    def task(self) -> str:
        return self._consensus.labels.task

    @property
    def corpus(self) -> Corpus:
        """The merged labels, for any function that takes a corpus."""
        return Corpus(
            "merged", self._consensus.labels, notes=tuple(self._answers.notes), unsplit=True
        )

    @cached_property
    def labels(self) -> list[Any]:
        """Each text's label, or each sentence's IOB2 tags."""
        return item_labels(self._consensus.labels)

    @property
    def confidence(self) -> list[float]:
        """For each item, the chance that its merged labels are right, as far as the votes show."""
        return self._consensus.confidence.tolist()

    @property
    def shared_items(self) -> int:
        return int(np.sum(self._consensus.votes.overlap > 1))

    @property
    def unsure_items(self) -> int:
        return int(np.sum(self._consensus.confidence < UNSURE))

    def to_frame(self) -> pd.DataFrame:
        """A row for each item. `agreeing` of its `answers` are the merged one, label for label."""
        votes, merged = self._consensus.votes, self._consensus.labels
        given = votes.answers
        differs = given.classes != merged.classes[votes.unit]
        if isinstance(given, SpanLabels) and isinstance(merged, SpanLabels):
            differs |= given.begins != merged.begins[votes.unit]
        agreeing = np.bincount(votes.item, np.bincount(votes.answer, differs) == 0).astype(int)
        texts, labels = worded(merged)
        return pd.DataFrame(
            {
                "id": [sheet.ids[row] or "" for sheet, row in self._answers.origins],
                "text": texts,
                "label": labels,
                "confidence": self.confidence,
                "answers": votes.overlap,
                "agreeing": agreeing,
                "where": [sheet.file.where(row) for sheet, row in self._answers.origins],
            }
        )

    def annotator_table(self) -> pd.DataFrame:
        rows = [asdict(each) | {"errors": self.typical(each)} for each in self.annotators]
        return pd.DataFrame(rows).astype(
            dict.fromkeys(("noise", "low", "high", "agreement"), float)
        )

    def typical(self, annotator: Annotator, most: int = 3) -> str:
        def said(error: TypicalError) -> str:
            if self.task == "tagging":
                return SPAN_ERRORS[error.kind].format(error.label)
            return f"{error.kind} for {error.label}"

        return "; ".join(f"{said(error)} ({error.count:,})" for error in annotator.errors[:most])

    def to_dict(self) -> dict[str, Any]:
        counts = ("items", "shared_items", "unsure_items", "agreement", "span_f1")
        return {
            "task": self.task,
            **{name: getattr(self, name) for name in counts},
            "annotators": [asdict(each) for each in self.annotators],
            "files": {kind: str(path) for kind, path in self.files.items()},
        }

    @property
    def finding(self) -> str:
        said = (
            f"Merged {len(self.annotators):,} annotators' labels for {self.items:,} items; "
            f"{self.shared_items:,} have several answers. "
        )
        if self.agreement is None:
            return f"{said}Their agreement cannot be told."
        said += f"Agreement: Krippendorff's alpha {self.agreement:z.2f}"
        return said + ("." if self.span_f1 is None else f" by token, span F1 {self.span_f1:.1f}.")

    @property
    def sureness(self) -> str:
        if not self.shared_items:
            return "Have some items labelled twice, to measure the annotators."
        return f"{self.unsure_items:,} items have a confidence below {UNSURE:g}. {BLIND_SPOT}"

    @property
    def remarks(self) -> list[str]:
        twins = {
            frozenset((each.annotator, each.twin)): each for each in self.annotators if each.twin
        }
        pairs = [f"{each.twin} and {each.annotator}" for each in twins.values()]
        more = f", and {len(pairs) - 5} more pairs" * (len(pairs) > 5)
        usage = self._consensus.votes.usage
        rules = self.task != "tagging" and 2 * np.sum((usage > 0).sum(axis=1) == 1) > len(usage)
        return [RULES] * bool(rules) + [
            f"Nearly always alike, even where others differ, so sharing a vote: "
            f"{', '.join(pairs[:5])}{more}."
        ] * bool(pairs)

    def ranked(self) -> list[Annotator]:
        """The noisiest first."""
        return sorted(self.annotators, key=lambda each: 1 if each.noise is None else -each.noise)

    def readable(self, most_errors: int) -> pd.DataFrame:
        rows = [
            (
                each.annotator,
                f"{each.items:,}",
                "–" if each.noise is None else f"{each.noise:.1f}",
                "–" if each.noise is None else f"{each.low:.1f}–{each.high:.1f}",
                self.typical(each, most_errors),
            )
            for each in self.ranked()
        ]
        noise = "entity noise" if self.task == "tagging" else "wrong, %"
        columns = ["annotator", "items", noise, f"{COVERAGE:.0%} interval", "typical errors"]
        return pd.DataFrame(rows, columns=columns)

    def __str__(self) -> str:
        table = self.readable(1)
        lines = [self.finding, "", table.head(SHOWN_ANNOTATORS).to_string(index=False)]
        if len(table) > SHOWN_ANNOTATORS:
            lines.append(f"... and {len(table) - SHOWN_ANNOTATORS:,} more; the noisiest come first")
        lines += ["", *self.remarks, self.sureness]
        if self.files:
            lines.append(f"Wrote {', '.join(map(str, self.files.values()))}")
        return "\n".join(lines)

    __repr__ = __str__


def worded(split: Labels) -> tuple[list[str], list[str]]:
    """Each item's text, and its label or entities."""
    if not isinstance(split, SpanLabels):
        return split.texts, [split.labels[index] for index in split.classes]
    entities: list[list[str]] = [[] for _ in range(len(split))]
    spans = split.spans()
    for row, (start, end, kind) in zip(split.items.unit_rows[spans[:, 0]], spans, strict=True):
        entities[row].append(f"{' '.join(split.tokens[start:end])} ({split.labels[kind]})")
    return [" ".join(words) for words in split.sentences()], ["; ".join(x) for x in entities]
