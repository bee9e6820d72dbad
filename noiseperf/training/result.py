"""What `train` returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from noiseperf.corpus.metrics import Counts
from noiseperf.report.result import Result
from noiseperf.training.model import TrainedModel, counted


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

    @property
    def score(self) -> float | None:
        """From 0 to 100, against the labels that `scored_on` names; None without any."""
        return self.counts.f1 if self.counts else None

    @property
    def scored_on(self) -> str | None:
        """`clean test`; or `given labels`, against which a score is only agreement."""
        return self.counts and ("clean test" if self.clean_test else "given labels")

    def predict(self, items: Iterable[Any]) -> Any:
        """The model's own `predict`."""
        return self.model.predict(items)

    def to_dict(self) -> dict[str, Any]:
        tagged = self.counts if self.task == "tagging" else None
        names = ("task", "recipe", "method", "train_items", "test_items", "clean_test", "out")
        return {
            "score": self.score,
            "scored_on": self.scored_on,
            "metric": self.metric.lower(),
            "precision": tagged and tagged.precision,
            "recall": tagged and tagged.recall,
            **{name: getattr(self, name) for name in names},
        }

    def lines(self) -> Iterator[str]:
        size = counted(self.train_items, self.task)
        yield f"Trained on {size}: {self.recipe}; method {self.method}"
        yield from self._on_test()
        if self.out is not None:
            yield f"Saved in {self.out}; `noiseperf predict` labels files with it."
        elif isinstance(self.model, TrainedModel):
            yield "Not saved; `.model.save(FOLDER)` does so."
        else:
            yield "Not saved; in Python, `nf.train(...).model` is your fitted estimator."

    def _on_test(self) -> Iterator[str]:
        if self.counts is None:
            yield "No score, as there are no test labels; give --test FILE for one."
            return
        text = f"{self.metric} {self.counts.f1:.1f} on {counted(self.test_items, self.task)}"
        if self.task == "tagging":
            text += f" (precision {self.counts.precision:.1f}, recall {self.counts.recall:.1f})"
        if self.clean_test:
            yield f"Test {text}"
            return
        yield f"Agreement with the corpus's own test labels: {text}"
        yield "Noisy labels can put that far from the true score. If yours are clean, give --test."
