"""A model's blur, from a prior and its few probes; and from that, scores with their intervals.

The prior is centred on the blur that fits the default tagger's measured curves on CoNLL-2003.
docs/evidence/curves.md says which trials the constants here were chosen on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count, count_by_class
from noiseperf.curves.studies.probes import PROBES_VERSION, Probe, train_probes
from noiseperf.curves.studies.simulator import Blur, Floats, Simulator
from noiseperf.models.trials.runner import Runner
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.store.cache import Arrays, cached_arrays

CALIBRATION_VERSION = 1

# For each constant: the default tagger's, how it changes with `log_size` toward models that
# memorise, its standard deviation about that line, and the least that makes sense.
PRIOR = {
    "log_size": (-2.03, 0, 1.5, -np.inf),
    "spread": (0.86, -0.12, 0.16, 0),
    "rarity_power": (0.39, -0.02, 0.13, -np.inf),
    "separation_power": (0.25, -0.12, 0.1, 0),
    "impurity_power": (-0.35, 0.24, 0.14, -0.5),
    "overlap_drift": (0.4, -0.05, 0.13, 0),
    "shared_drift": (0.67, 0, 0.17, 0),
    "pull": (-0.05, -0.04, 0.2, -np.inf),
    "mixed_types_cost": (1.4, -0.3, 0.6, 0.05),
}
CENTRE, SLOPE, DEVIATION, LEAST = np.array([PRIOR[name] for name in Blur._fields]).T

# Scores move in steps, so slopes need wide differences. These are in prior standard deviations.
STARTS, STEPS, ROUNDS = np.arange(-0.8, 2.1, 0.4), np.array([0.1] + [0.7] * 8), 4
# Beside F1: the weights of the number of predictions, and of each class's predictions and hits.
TOTAL_WEIGHT, CLASS_WEIGHT = 0.7, 0.6
# A probe's numbers err together, so they count for less than their misfit alone would say.
DISCOUNT, LEAST_MISFIT = 1.5, 0.3

# One training's standard deviation about the forecast has three parts. Two grow with the root of
# the misfit: points at mid-range, and a shift along the levels. The third is the doubt about the
# blur itself: a change in `log_size`, divided by the number of probes.
FLOOR, JITTER, SIZE_DOUBT = 1.25, 0.02, 0.75
LEVEL_STEP, SIZE_STEP = 0.02, 0.3


@dataclass(frozen=True)
class Calibration:
    simulator: Simulator
    blur: Blur
    misfit: float  # how far the probes remain from their simulation, in points; at least 1
    probes: int

    def scores(self, noise: MatrixNoise, level: float) -> tuple[Floats, Floats]:
        """F1 on clean and on equally noisy test labels, and one training's deviation from each."""
        test = self.simulator.test
        tests = test, noise.corrupt(test, level, np.random.default_rng(0))

        def scored(at: float, blur: Blur = self.blur) -> Floats:
            predicted = self.simulator.predict(noise.matrix(at), blur)
            return np.array([count(each, predicted).f1 for each in tests])

        mean = scored(level)
        before, after = max(level - LEVEL_STEP, 0), min(level + LEVEL_STEP, 1)
        slope = (scored(after) - scored(before)) / (after - before)
        blurrier = self.blur._replace(log_size=self.blur.log_size + SIZE_STEP)
        doubt = (scored(level, blurrier) - mean) / SIZE_STEP * SIZE_DOUBT / self.probes
        share = mean.clip(2, 98) / 100
        scatter = 4 * share * (1 - share) * FLOOR**2 + (JITTER * slope) ** 2
        return mean, np.sqrt(self.misfit * scatter + doubt**2)


def calibrated(runner: Runner, seed: int) -> Calibration:
    """For the runner's corpus and recipe. It trains only what is not cached."""
    simulator, probes = train_probes(runner, seed)

    def fit() -> Arrays:
        found = calibrate(simulator, probes, runner.require_test())
        return {"blur": np.array(found.blur), "misfit": np.array([found.misfit])}

    key = f"{runner.identity}-{seed}-{PROBES_VERSION}-{CALIBRATION_VERSION}"
    stored = cached_arrays("forecasts", key, fit)
    blur = Blur(*stored["blur"].tolist())
    return Calibration(simulator, blur, stored["misfit"].item(), len(probes))


def calibrate(simulator: Simulator, probes: Sequence[Probe], test: Labels) -> Calibration:
    """The likeliest blur, by Gauss-Newton. The worse the probes fit, the more the prior counts."""
    observed = np.concatenate([_summary(test, probe.predicted) for probe in probes])

    def residuals(point: Floats) -> Floats:
        simulated = (simulator.predict(probe.matrix, blur_at(point)) for probe in probes)
        return np.concatenate([_summary(simulator.test, each) for each in simulated]) - observed

    axes = np.eye(len(PRIOR))
    tried = [(point, residuals(point)) for point in np.outer(STARTS, axes[0])]
    point, left = min(tried, key=lambda pair: _rms(pair[1]))
    for turn in range(ROUNDS):
        scatter = DISCOUNT * max(_rms(left), LEAST_MISFIT)
        steps = STEPS * (-1) ** turn
        moved = np.array([residuals(point + step) for step in axes * steps])
        slopes = (moved - left) / steps[:, None] / scatter
        move = -np.linalg.solve(slopes @ slopes.T + axes, slopes @ left / scatter + point)
        tried = [(each, residuals(each)) for each in (point + move, point + move / 3)]
        point, left = min([(point, left), *tried], key=partial(_surprise, scatter))
    # A sum over the classes, unlike a mean, hardly depends on how many there are.
    misfit = np.sqrt(left @ left / len(probes)) / 3
    return Calibration(simulator, blur_at(point), max(float(misfit), 1.0), len(probes))


def blur_at(point: Floats) -> Blur:
    """From coordinates in which the prior is standard normal."""
    values = CENTRE + DEVIATION * point + SLOPE * DEVIATION[0] * point[0]
    return Blur(*np.maximum(values, LEAST).tolist())


def _summary(test: Labels, predicted: Labels) -> Floats:
    """What a simulated probe should share with the trained one, on the scale of F1."""
    classes = count_by_class(test, predicted).values()
    gold, found, hits = np.array([(each.gold, each.predicted, each.correct) for each in classes]).T
    whole = [hits.sum(), TOTAL_WEIGHT * found.sum()]
    return 200 * np.r_[whole, CLASS_WEIGHT * found, CLASS_WEIGHT * hits] / (gold + found).sum()


def _surprise(scatter: float, tried: tuple[Floats, Floats]) -> float:
    point, residuals = tried
    return float(point @ point + residuals @ residuals / scatter**2)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
