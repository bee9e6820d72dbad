"""The few real trainings behind a forecast: on clean labels, and under fixed random matrices."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.curves.studies.simulator import Simulator
from noiseperf.models.recipes import Recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.store.cache import Arrays, cached_arrays

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

PROBES_VERSION = 2
# How far each true label leads its likeliest wrong one, how evenly the wrong ones are spread (a
# Dirichlet concentration), and whether the first label (O) is left alone.
PROBES = (
    (0.2, 20, False),
    (0.45, 0.2, False),
    (0.2, 0.2, True),
    (0.3, 0.2, False),
    (0.45, 20, False),
)
CHEAP_MODEL, PROBES_OF_OTHERS = "bilstm", 3
DOUBT = 0.025  # stands in for the probabilities of a model that gives only labels


@dataclass(frozen=True)
class Probe:
    """What a model trained under `matrix` made of the test split."""

    matrix: TransitionMatrix
    predicted: Labels


def probe_matrices(labels: tuple[str, ...]) -> list[TransitionMatrix]:
    rng = np.random.default_rng(0)
    matrices = []
    for lead, evenness, keep_first in PROBES:
        mixed = np.arange(int(keep_first and len(labels) > 2), len(labels))
        values = np.eye(len(labels))
        for true in mixed:
            wrong = rng.dirichlet(np.full(len(mixed) - 1, evenness))
            rate = (1 - lead) / (1 + wrong.max())
            values[true, true], values[true, mixed[mixed != true]] = 1 - rate, rate * wrong
        matrices.append(TransitionMatrix(labels, values))
    return matrices


def probe_count(recipe: Recipe) -> int:
    return len(PROBES) if recipe.model == CHEAP_MODEL else PROBES_OF_OTHERS


def train_probes(runner: Runner, seed: int) -> tuple[Simulator, list[Probe]]:
    """A simulator from the clean training, and the other trainings. All are cached."""
    test = runner.require_test()
    matrices = probe_matrices(test.labels)[: probe_count(runner.recipe)]

    def train() -> Arrays:
        found = runner.map([_Training(m, seed, at) for at, m in enumerate([None, *matrices])])
        return {name: array for arrays in found for name, array in arrays.items()}

    def predicted(number: int) -> Labels:
        if isinstance(test, SpanLabels):
            return test.relabel(stored[f"classes {number}"], stored[f"begins {number}"])
        return test.relabel(stored[f"classes {number}"])

    stored = cached_arrays("forecasts", f"{runner.identity}-{seed}-{PROBES_VERSION}", train)
    simulator = Simulator.of(runner.corpus.train, test, predicted(0), stored["probabilities"])
    return simulator, [Probe(matrix, predicted(at)) for at, matrix in enumerate(matrices, 1)]


@dataclass(frozen=True)
class _Training:
    matrix: TransitionMatrix | None  # None for clean labels
    seed: int
    number: int

    def __call__(self, learner: "Learner") -> Arrays:
        rng, train = np.random.default_rng((self.seed, self.number)), learner.corpus.train
        if self.matrix is not None:
            train = train.relabel(self.matrix.sample(train.classes, rng))
        model = learner.train(train, seed=int(rng.integers(2**31)))
        test = learner.corpus.splits["test"]
        split = model.label(test)
        arrays: Arrays = {f"classes {self.number}": split.classes}
        if isinstance(split, SpanLabels):
            arrays[f"begins {self.number}"] = split.begins
        if self.matrix is None:
            given = model.gives_probabilities
            arrays["probabilities"] = model.predict(test).values if given else _nearly_sure(split)
        return arrays


def _nearly_sure(predicted: Labels) -> np.ndarray:
    size = len(predicted.labels)
    return ((1 - DOUBT) * np.eye(size) + DOUBT / size).astype(np.float32)[predicted.classes]
