"""The options of whatever trains, typed so that editors show them."""

from collections.abc import Callable
from typing import Any, TypedDict

from noiseperf.formats.options import CorpusOptions
from noiseperf.models.recipes import ModelSource

Progress = Callable[[int, int], None]  # tasks done, and expected in all


class RecipeOptions(TypedDict, total=False):
    """What is trained. None keeps the model's own setting."""

    model: ModelSource | None
    vectors: str | None
    epochs: int | None
    learning_rate: float | None
    batch_size: int | None


class TrainingOptions(RecipeOptions, total=False):
    """And where it runs."""

    jobs: int | None
    device: str | None
    scheduler: Any  # a Dask address, cluster or Client
    progress: Progress | None


class Options(TrainingOptions, CorpusOptions, total=False):
    """Of a function that reads a corpus and trains on it."""
