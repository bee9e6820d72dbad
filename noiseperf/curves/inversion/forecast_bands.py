"""A forecast's rows as a band. They bring their own interval, and have no scatter to fit one to."""

import numpy as np

from noiseperf.curves.formulas.bands import GRID, Band
from noiseperf.curves.formulas.curves import Columns
from noiseperf.curves.formulas.points import Origin
from noiseperf.errors import InputError
from noiseperf.sampling.intervals import critical_value

MARK = "forecast"  # its rows' method
COLUMNS = {"clean": ("f1", "low", "high"), "noisy": ("noisy_f1", "noisy_low", "noisy_high")}
QUANTILE = 1.6448536269514722  # its intervals are 90%, of a normal distribution
# Midway between two levels, the curve may be off by this share of the fall between them.
BETWEEN = 0.15


def has_intervals(origin: Origin, rows: Columns) -> bool:
    """Forecasts of the first release have none, and are read as trials are."""
    edges = [rows.get(name) for name in COLUMNS[origin.scored_on][1:]]
    return origin.method == MARK and any(
        edge is not None and (edge.dtype == object or not np.isnan(edge).all()) for edge in edges
    )


def forecast_band(origin: Origin, rows: Columns, confidence: float) -> Band:
    from scipy.interpolate import PchipInterpolator

    levels, scores, low, high = _checked(origin, rows)
    # An interval is cut off at 0 or 100, and its other half is then the whole one.
    deviations = np.maximum(scores - low, high - scores) / QUANTILE
    grid = np.linspace(levels[0], levels[-1], GRID)
    gap = np.searchsorted(levels, grid).clip(1, len(levels) - 1) - 1
    along = (grid - levels[gap]) / np.diff(levels)[gap]
    between = 4 * along * (1 - along) * BETWEEN * np.diff(scores)[gap]
    deviation = np.hypot(np.interp(grid, levels, deviations), between)
    mean = PchipInterpolator(levels, scores)(grid)
    margin = critical_value(confidence, np.inf) * deviation
    return Band(origin, grid, mean, mean - margin, mean + margin)


def _checked(origin: Origin, rows: Columns) -> np.ndarray:
    """Level, score, low and high, in order of level."""
    names = score, low, high = COLUMNS[origin.scored_on]
    title = f"the forecast of {origin.noise or 'this curve'}"
    columns = [rows.get(name) for name in ("level", *names)]
    usable = [each for each in columns if each is not None and each.dtype != object]
    table = np.array(usable, dtype=float)
    if len(usable) < len(columns) or not (
        np.isfinite(table).all() and (np.diff(table[[2, 1, 3]], axis=0) >= 0).all()
    ):
        raise InputError(
            f"{title} needs numbers with {low} ≤ {score} ≤ {high} on every row; "
            "run `noiseperf forecast --out FILE` again"
        )
    table = np.unique(table, axis=1)
    if not np.diff(table[0]).all():
        raise InputError(f"{title} has two different rows for one level; keep one forecast's rows")
    return table
