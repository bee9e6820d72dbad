"""What `train` returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from noiseperf.corpus.metrics import Counts
from noiseperf.models.recipes import CONTEXT
from noiseperf.quality.correction.held_out import ScoresAfterRepair
from noiseperf.report.result import Result
from noiseperf.sampling.intervals import IntervalEstimate
from noiseperf.training.choosing import Tried
from noiseperf.training.model import TrainedModel, counted
from noiseperf.training.scores import Repaired

CHOOSERS = {
    "held-out": "Held-out items",
    "reviewed": "Reviewed items",
    "cross-validated": "Cross-validation",
}


@dataclass(frozen=True, repr=False)
class Training(Result):
    """`model` is a `TrainedModel` or, if you gave your own, the fitted estimator."""

    model: Any
    task: str
    metric: str  # F1 or accuracy
    recipe: str
    method: str
    train_items: int
    test_items: int
    counts: Counts | None  # on the test split
    clean_test: bool  # the user vouched for its labels
    out: str | None
    confidence: float
    on_test: IntervalEstimate | None  # the true score, if `clean_test`
    repaired: Repaired | None  # with an audit
    tried: tuple[Tried, ...]  # in each choice, the best comes first
    speed: float | None  # items a second, where the model was chosen

    @property
    def true_score(self) -> IntervalEstimate | None:
        scores = self.repaired and self.repaired.scores
        return scores.after if scores else self.on_test

    @property
    def score(self) -> float | None:
        """From 0 to 100, against the labels that `scored_on` names; None without any."""
        if self.true_score:
            return _figures(self.true_score)[0]
        return self.counts.f1 if self.counts else None

    @property
    def low(self) -> float | None:
        return _figures(self.true_score)[1]

    @property
    def high(self) -> float | None:
        return _figures(self.true_score)[2]

    @property
    def scored_on(self) -> str | None:
        """`clean test` or `reviews`; or `given labels`, against which a score is only agreement."""
        if self.true_score:
            return "clean test" if self.on_test else "reviews"
        return "given labels" if self.counts else None

    def predict(self, items: Iterable[Any]) -> Any:
        """The model's own `predict`."""
        return self.model.predict(items)

    def to_dict(self) -> dict[str, Any]:
        tagged = self.counts if self.task == "tagging" and self.scored_on != "reviews" else None
        names = ("task", "recipe", "method", "train_items", "test_items", "clean_test", "out")
        fields = {
            **{name: getattr(self, name) for name in ("score", "low", "high", "scored_on")},
            "metric": self.metric.lower(),
            "precision": tagged and tagged.precision,
            "recall": tagged and tagged.recall,
            **{name: getattr(self, name) for name in names},
            "tried": [each._asdict() for each in self.tried],
            "items_a_second": self.speed,
        }
        if self.repaired:
            reviews, scores = self.repaired.reviews, self.repaired.scores
            for name in ("before", "gain"):
                keys = name, f"{name}_low", f"{name}_high"
                fields |= zip(keys, _figures(getattr(scores, name, None)), strict=True)
            fields |= {"reviewed": len(reviews.sample.rows), "changed": self.repaired.changed}
            fields |= reviews.to_dict()
        return fields

    def lines(self) -> Iterator[str]:
        size = counted(self.train_items, self.task)
        if self.repaired:
            reviewed = counted(len(self.repaired.reviews.sample.rows), self.task)
            yield f"A review of {reviewed} led to other labels for {self.repaired.changed:,}."
            yield from self.repaired.reviews.lines()
        for on, group in groupby(self.tried, lambda each: each.on):
            best, *others = group
            if others:
                rest = " and ".join(f"{each.score:.1f} for {each.name}" for each in others)
                scores = f"{self.metric} {best.score:.1f}, against {rest}"
                scores += ", a gap that may be chance" * (best.score < others[0].score)
                yield f"{CHOOSERS[on]} chose {best.name} ({scores})."
        yield f"Trained on {size}: {self.recipe}; method {self.method}"
        if self.speed:
            quicker = "; --optimize speed gives a quicker model" * (self.tried[0].name == CONTEXT)
            rounded = round(float(f"{self.speed:.2g}")) or 1
            yield f"It labels about {counted(rounded, self.task)} a second here{quicker}."
        if self.repaired and self.repaired.scores:
            yield from self._before_and_after(self.repaired.scores)
        else:
            yield from self._on_test()
        if self.out is not None:
            yield f"Saved in {self.out}; `noiseperf predict` labels files with it."
        elif isinstance(self.model, TrainedModel):
            yield "Not saved; `.model.save(FOLDER)` does so."
        else:
            yield "Not saved; in Python, `nf.train(...).model` is your fitted estimator."

    def _before_and_after(self, scores: ScoresAfterRepair) -> Iterator[str]:
        where = f"on the {counted(self.test_items, self.task)} of the test file"
        where = where if self.on_test else "by the review"
        yield f"True {self.metric} {where}, with {100 * self.confidence:g}% intervals:"
        yield f"  before the repair  {_shown(scores.before)}"
        alone = self.repaired and self.repaired.alone
        yield f"  {'from reviews alone' if alone else 'after the repair  '} {_shown(scores.after)}"
        yield f"  gain               {_shown(scores.gain, '+')}"
        if self.repaired and not self.on_test:
            reviews = self.repaired.reviews
            yield "These are for text like the corpus's, and for models that each learned from"
            if self.train_items > 0.8 * len(reviews.true if alone else reviews.corpus.given):
                yield "four fifths of it. This one learned from more, and so may do better."
            else:
                yield "four fifths of it. This one learned only from train, and so may do worse."

    def _on_test(self) -> Iterator[str]:
        if self.counts is None:
            remedy = "--test FILE" if self.repaired else "--test FILE or --audit FILE"
            yield f"No score, as there are no test labels; give {remedy} for one."
            return
        text = f"{self.metric} {self.counts.f1:.1f} on {counted(self.test_items, self.task)}"
        if self.task == "tagging":
            text += f" (precision {self.counts.precision:.1f}, recall {self.counts.recall:.1f})"
        if self.clean_test:
            yield f"Test {text}"
            return
        yield f"Agreement with the corpus's own test labels: {text}"
        yield "If they are noisy, that is not the true score; give --audit, or a clean --test."


def _figures(found: IntervalEstimate | None) -> tuple[float | None, float | None, float | None]:
    if found is None:
        return None, None, None
    return None if found.status == "cannot_tell" else found.value, found.low, found.high


def _shown(found: IntervalEstimate, sign: str = "") -> str:
    if found.status == "cannot_tell":
        return "cannot tell"
    return f"{found.value:{sign}.1f} ({found.low:{sign}.1f} to {found.high:{sign}.1f})"
