"""What `train` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from noiseperf.corpus.metrics import Counts
from noiseperf.training.model import TrainedModel, counted


@dataclass(frozen=True, repr=False)
class Training:
    """`model` is a `TrainedModel` or, if you gave your own, the fitted estimator."""

    model: Any
    task: str
    recipe: str
    method: str
    train_items: int
    test_items: int
    counts: Counts | None  # on the test split
    clean_test: bool  # the user vouched for its labels
    out: str | None

    @property
    def score(self) -> float | None:
        """Entity F1 or accuracy on the test split, from 0 to 100; None without test labels."""
        return self.counts.f1 if self.counts else None

    @property
    def metric(self) -> str:
        return "F1" if self.task == "tagging" else "accuracy"

    def predict(self, items: Iterable[Any]) -> Any:
        """The model's own `predict`."""
        return self.model.predict(items)

    def to_dict(self) -> dict[str, Any]:
        tagged = self.counts if self.task == "tagging" else None
        names = ("task", "recipe", "method", "train_items", "test_items", "clean_test", "out")
        return {
            "score": self.score,
            "metric": self.metric.lower(),
            "precision": tagged and tagged.precision,
            "recall": tagged and tagged.recall,
            **{name: getattr(self, name) for name in names},
        }

    def __str__(self) -> str:
        size = counted(self.train_items, self.task)
        return "\n".join(
            [
                f"Trained on {size}: {self.recipe}; method {self.method}",
                self._scored(),
                self._kept(),
            ]
        )

    __repr__ = __str__

    def _scored(self) -> str:
        if self.counts is None:
            return "No score, as there are no test labels; give --test FILE for one."
        text = f"Test {self.metric} {self.score:.1f} on {counted(self.test_items, self.task)}"
        if self.task == "tagging":
            text += f" (precision {self.counts.precision:.1f}, recall {self.counts.recall:.1f})"
        return text + ("" if self.clean_test else ", against the corpus's own test labels")

    def _kept(self) -> str:
        if self.out is not None:
            return f"Saved in {self.out}; `noiseperf predict` labels files with it."
        if isinstance(self.model, TrainedModel):
            return "Not saved; `.model.save(FOLDER)` does so."
        return "Not saved; in Python, `nf.train(...).model` is your fitted estimator."
