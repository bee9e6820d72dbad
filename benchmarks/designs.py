"""How near each way of picking levels comes to the dense curves, on simulated trials.

A trial is the shipped curve, smoothed, plus Gaussian scatter of the size seen near its level.
"""

import argparse

import numpy as np
import pandas as pd

import noiseperf as nf
from noiseperf.curves.formulas.points import checked_points
from noiseperf.curves.studies.design import DESIGN, GRID, level_weights

SMOOTHING = 0.018
DENSE = GRID[1:-1]


def trend_and_scatter(dense):
    """Both at each level of the grid."""
    formula = dense.predict(DENSE)
    residuals = dense.points.scores - formula
    kernel = np.exp(-(((DENSE[:, None] - DENSE) / SMOOTHING) ** 2) / 2)
    kernel /= kernel.sum(axis=1, keepdims=True)
    rough = np.eye(len(DENSE)) - kernel
    variances = kernel @ ((rough @ residuals) ** 2 / (rough**2).sum(axis=1))
    return (np.pad(each, 1, "edge") for each in (formula + kernel @ residuals, np.sqrt(variances)))


def simulate(design, dense, rng):
    trend, scatter = trend_and_scatter(dense)
    trials, fresh = rng.normal(trend, scatter, (2, len(GRID))).clip(0, 100)
    levels = []
    while more := design.next_levels(levels, np.interp(levels, GRID, trials)):
        levels += more
    weights = level_weights(levels) if design.weighted else None
    points = checked_points(levels, np.interp(levels, GRID, trials), weights)
    fit = nf.fit(points.levels, points.scores, weights=points.weights)
    band = fit.band()
    low, high = (np.interp(GRID, band.levels, edge) for edge in (band.low, band.high))
    return {
        "levels": len(levels),
        "rms": np.sqrt(np.mean((fit.predict(DENSE) - dense.predict(DENSE)) ** 2)),
        "band_coverage": np.mean((low <= fresh) & (fresh <= high)),
        "band_width": np.mean(high - low),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=30)
    studies, curves = parser.parse_args().studies, nf.fit_curves("conll2003")
    for name, design in {"present": DESIGN}.items():
        rng = np.random.default_rng(0)
        means = pd.DataFrame(
            pd.DataFrame(simulate(design, dense, rng) for dense in curves).mean()
            for _ in range(studies)
        )
        print(f"{name}\n{means.agg(['mean', 'std']).round(3)}")


if __name__ == "__main__":
    main()
