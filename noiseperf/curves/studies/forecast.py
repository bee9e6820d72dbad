"""The curve of any matrix, with an interval, from a few trainings in all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noiseperf.curves.inversion.forecast_bands import COLUMNS, MARK, QUANTILE
from noiseperf.curves.studies.calibration import Calibration, calibrated
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource, open_corpus
from noiseperf.formats.table_writing import write_table
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import metric_of
from noiseperf.noise.families import Noises, parse_noises
from noiseperf.noise.levels import Levels, parse_levels
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.options import GROUPS, SOURCES, Options, public
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs, require_suffix

MARGIN = "± is a 90% interval for one training's score on clean test labels."


@dataclass(frozen=True)
class Forecast:
    """Simulated scores. Their `method` is "forecast", so they never join a measured curve.

    In `points`, `low` and `high` are a 90% interval for one training's `f1`. `noisy_f1`,
    `noisy_low` and `noisy_high` are the same on test labels as noisy as the training labels.
    """

    points: pd.DataFrame
    corpus: str
    recipe: str
    trainings_run: int
    metric: str = "F1"  # what the `f1` columns hold: "accuracy" for whole texts

    @property
    def curves(self) -> pd.DataFrame:
        """The points with what they are of: the table that `out` holds."""
        about = {"corpus": self.corpus, "recipe": self.recipe, "metric": self.metric}
        return self.points.assign(**about)[[*about, *self.points.columns]]

    @property
    def _heading(self) -> str:
        return f"Forecast {self.metric}, not measured. {self.corpus}; {self.recipe}"

    @property
    def _remark(self) -> str:
        return MARGIN if "low" in self.points else ""

    def _by_level(self) -> pd.DataFrame:
        points = self.points
        cells = points["f1"].map("{:.1f}".format)
        if "low" in points:
            margins = np.maximum(points["f1"] - points["low"], points["high"] - points["f1"])
            cells += margins.map(lambda margin: f"±{margin:.1f}".rjust(6))
        table = points.assign(cell=cells).pivot(index="level", columns="noise", values="cell")
        return table[points["noise"].unique()].rename_axis(columns=None).reset_index()

    def __str__(self) -> str:
        table = self._by_level().to_string(index=False)
        return f"{self._heading}\n\n{table}\n\n{self._remark}".rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        table = self._by_level().to_html(index=False)
        return f"<p>Forecast {self.metric}, not measured. {self._remark}</p>{table}"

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


@public(*GROUPS)
def forecast(
    corpus: CorpusSource = None,
    noise: Noises | None = None,
    *,
    levels: Levels | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **shared: Any,
) -> Forecast:
    """Predict the test score under each matrix, by default at levels 0, 0.05, ..., 1.

    It trains the default model six times, and any other `model` four times; that is cached for the
    corpus, recipe and seed. `estimate_noise` takes the result as `curves`, or the CSV file `out`,
    which `force` replaces even if it was edited. The other options are those of `study`.
    """
    options = Options(**shared)
    wanted = parse_levels("0:1:0.05" if levels is None else levels)
    require_suffix(out, "forecast", [".csv"])
    outputs = Outputs(
        "forecast", [out], inputs=[corpus, *options.given(SOURCES).values()], force=force
    )
    loaded = open_corpus(corpus, options, seed=seed)
    noises = []
    for each in parse_noises(noise, loaded.train):
        if not isinstance(each, MatrixNoise):
            raise InputError(f"{each.name} is no matrix, so it has no forecast; run a study of it")
        noises.append(each)
    with Runner(loaded, None, options) as runner:
        calibration = calibrated(runner, seed)
    points = pd.DataFrame([_point(calibration, each, level) for each in noises for level in wanted])
    result = Forecast(
        points, loaded.name, str(runner.recipe), runner.tasks_done, metric_of(loaded.task)
    )
    if out:
        with outputs.writing():
            write_table(result.curves, out)
    return result


def _point(calibration: Calibration, noise: MatrixNoise, level: float) -> dict[str, Any]:
    means, deviations = calibration.scores(noise, level)
    edges = (means[:, None] + QUANTILE * deviations[:, None] * [0, -1, 1]).clip(0, 100)
    scores = dict(zip([*COLUMNS["clean"], *COLUMNS["noisy"]], edges.ravel().tolist(), strict=True))
    return {"noise": noise.name, "level": level, "f1": scores["f1"], "method": MARK} | scores
