"""The curve of any matrix from six trainings in all."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from noiseperf.corpus.loading import CorpusSource, load_corpus
from noiseperf.corpus.options import CorpusOptions, only, spelled_out
from noiseperf.corpus.splits import Split
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.io.cache import Arrays, cached_arrays
from noiseperf.models.recipes import OwnRecipe
from noiseperf.noise.families import Noises, parse_noises
from noiseperf.noise.levels import Levels, parse_levels
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.studies.simulator import Floats, Simulator, probe_matrices
from noiseperf.trials.options import Options, TrainingOptions
from noiseperf.trials.runner import Runner
from noiseperf.trials.trial import metric_of

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

CALIBRATION_VERSION = 1
MARK = "forecast"


@dataclass(frozen=True)
class Forecast:
    """Simulated scores. Their `method` is "forecast", so they never join a measured curve."""

    points: pd.DataFrame
    corpus: str
    recipe: str
    trainings_run: int
    metric: str = "F1"  # what the `f1` column holds: "accuracy" for whole texts

    @property
    def _heading(self) -> str:
        return f"Forecast {self.metric}, not measured. {self.corpus}; {self.recipe}"

    def _by_level(self) -> pd.DataFrame:
        table = self.points.pivot(index="level", columns="noise", values="f1")
        return table[self.points["noise"].unique()].round(1).rename_axis(columns=None).reset_index()

    def __str__(self) -> str:
        return f"{self._heading}\n\n{self._by_level().to_string(index=False)}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        table = self._by_level().to_html(index=False)
        return f"<p>Forecast {self.metric}, not measured.</p>{table}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "forecast": True,
            "corpus": self.corpus,
            "recipe": self.recipe,
            "metric": self.metric,
            "trainings_run": self.trainings_run,
            "points": self.points.to_dict("records"),
        }

    def to_frame(self) -> pd.DataFrame:
        return self.points.copy()


@spelled_out
def forecast(
    corpus: CorpusSource = None,
    noise: Noises | None = None,
    *,
    levels: Levels | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Forecast:
    """Predict clean-test F1 under each matrix, by default at levels 0, 0.05, ..., 1.

    The calibration is cached for the corpus, recipe and seed. `options` are those of `study`.
    """
    training, reading = only(TrainingOptions, options), only(CorpusOptions, options)
    wanted = parse_levels("0:1:0.05" if levels is None else levels)
    loaded = load_corpus(corpus, seed=seed, **reading)
    noises = []
    for each in parse_noises(noise, loaded.train):
        if not isinstance(each, MatrixNoise):
            raise InputError(f"{each.name} is no matrix, so it has no forecast; run a study of it")
        noises.append(each)
    with Runner(loaded, **training) as runner:
        if isinstance(runner.recipe, OwnRecipe):
            warnings.warn(
                "forecasts were checked on the built-in tagger only, and can be far off for a "
                "model of your own; a study measures its curve",
                NoiseperfWarning,
                stacklevel=2,
            )
        simulator, constants = _calibration(runner, seed)
    rows = [
        (each.name, level, simulator.f1(each.matrix(level), constants), MARK)
        for each in noises
        for level in wanted
    ]
    points = pd.DataFrame(rows, columns=["noise", "level", "f1", "method"])
    return Forecast(
        points, loaded.name, str(runner.recipe), runner.tasks_done, metric_of(loaded.task)
    )


def _calibration(runner: Runner, seed: int) -> tuple[Simulator, Floats]:
    test = runner.require_test()

    def calibrate() -> Arrays:
        matrices = [None, *probe_matrices(test.labels)]
        results = runner.map([_Probe(each, (seed, at)) for at, each in enumerate(matrices)])
        (_, *predicted), (clean, first_probe, *_) = zip(*results, strict=True)
        arrays = {
            "clean": clean["probabilities"],
            "first_probe": first_probe["probabilities"],
            "boundaries": clean["boundaries"],
        }
        constants = Simulator(test, **arrays).calibrate(predicted)
        return arrays | {"constants": constants}

    stored = cached_arrays(
        "forecasts", f"{runner.identity}-{seed}-{CALIBRATION_VERSION}", calibrate
    )
    constants = stored.pop("constants")
    return Simulator(test, **stored), constants


@dataclass(frozen=True)
class _Probe:
    matrix: TransitionMatrix | None
    seed: tuple[int, int]

    def __call__(self, learner: "Learner") -> tuple[Split, Arrays]:
        rng, train = np.random.default_rng(self.seed), learner.corpus.train
        if self.matrix is not None:
            train = train.relabel(self.matrix.sample(train.classes, rng))
        model = learner.train(train, seed=int(rng.integers(2**31)))
        found = model.predict(learner.corpus.splits["test"])
        return found.split, {"probabilities": found.probabilities, "boundaries": found.boundaries}
