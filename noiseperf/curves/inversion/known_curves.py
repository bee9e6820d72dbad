"""What an inversion may read: measured trials, formulas fitted before, a forecast or surfaces."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from noiseperf.curves.formulas.bands import FEWEST_LEVELS, GRID, Band, band_of
from noiseperf.curves.formulas.fitting import require_enough, where_possible
from noiseperf.curves.formulas.points import REACH, Formula, Origin, titles
from noiseperf.curves.formulas.result import FORMULAS_FILE, Fit, load_fits
from noiseperf.curves.formulas.surface import Surface
from noiseperf.curves.formulas.surfaces import SURFACES_FILE, Surfaces, load_surfaces, surfaces_of
from noiseperf.curves.formulas.table import (
    CURVES_FILE,
    Columns,
    Curve,
    Source,
    curves_of,
    locate,
    of_noises,
    read_columns,
)
from noiseperf.errors import InputError
from noiseperf.sampling.intervals import critical_value
from noiseperf.store.files import shipped

if TYPE_CHECKING:
    import pandas as pd

# The one family that is not the identity at level 0, and so never shows the clean score.
NOISY_AT_ZERO = "mult"
FORECAST = "forecast"  # the method of a forecast's rows
COLUMNS = {"clean": ("f1", "low", "high"), "noisy": ("noisy_f1", "noisy_low", "noisy_high")}
QUANTILE = 1.6448536269514722  # a forecast's intervals are 90%, of a normal distribution
# Midway between two levels, a forecast may be off by this share of the fall between them.
BETWEEN = 0.15


@runtime_checkable
class HasCurves(Protocol):
    """A forecast or a study."""

    @property
    def curves(self) -> "pd.DataFrame": ...


CurveSource: TypeAlias = "Source | HasCurves | Fit | Sequence[Fit]"
Invertible: TypeAlias = Curve | Fit


def open_curves(source: CurveSource, scored_on: str) -> list[Invertible]:
    """Those curves of the source that are scored this way and have enough levels."""

    def checked(curve: Curve) -> Invertible:
        require_enough(curve.points, FEWEST_LEVELS, "inversion")
        return curve

    if isinstance(source, HasCurves):
        source = source.curves
    if isinstance(source, str | Path) and _holds_formulas_only(source):
        source = load_fits(source)
    if isinstance(source, Fit | list | tuple):
        return _of_fits([source] if isinstance(source, Fit) else source, scored_on)
    tables = map(read_columns, _tables(source))
    titled = [(curve.title, curve) for table in tables for curve in curves_of(table, scored_on)]
    return where_possible(checked, titled, "{} cannot be inverted", required=True)


def _tables(source: Source) -> list[Source]:
    """The shipped curves are the ten matrices and, in a file of its own, realistic noise."""
    if isinstance(source, str) and source == "conll2003" and not Path(source, CURVES_FILE).exists():
        return [source, shipped("conll2003/realistic.csv")]
    return [source]


def _holds_formulas_only(source: str | Path) -> bool:
    table = locate(source, CURVES_FILE)
    if table.suffix.lower() == ".json":
        return True
    return not table.exists() and locate(source, FORMULAS_FILE).is_file()


def _of_fits(fits: Sequence[Fit], scored_on: str) -> list[Invertible]:
    """Of several formulas for one curve, the one that tested best."""
    best: dict[Origin, Fit] = {}
    for fit in sorted(fits, key=lambda fit: -np.nan_to_num(fit.test_mse, nan=np.inf)):
        best[fit.origin] = fit
    chosen = [fit for fit in fits if best[fit.origin] is fit and fit.origin.scored_on == scored_on]
    if chosen:
        return [*chosen]
    if fits and all(fit.published for fit in fits):
        raise InputError(
            "the published formulas exist for clean scoring only; for scores on noisy labels use "
            "--curves conll2003 or a study's folder"
        )
    raise InputError(f"none of these formulas is for scores on {scored_on} labels; name a study")


def open_surfaces(source: Any) -> Surfaces:
    """Those given or stored, or else fitted to the trials. There is at least one."""
    if isinstance(source, Surface | Surfaces) and source:
        return Surfaces([source]) if isinstance(source, Surface) else source
    if isinstance(source, str | Path):
        table = locate(source, CURVES_FILE)
        stored = locate(source, SURFACES_FILE).is_file() and not table.exists()
        if (stored or table.suffix.lower() == ".json") and (found := load_surfaces(source)):
            return found
    table = source.curves if isinstance(source, HasCurves) else source
    return surfaces_of(curves_of(read_columns(table), "clean"), required=True)


def at_one_size(curves: list[Invertible]) -> tuple[list[Invertible], list[str]]:
    """Those of the largest size, since a score is of only one; and a note that says so."""
    sizes = {curve.origin.size or 1.0 for curve in curves}
    size = max(sizes)
    kept = [curve for curve in curves if (curve.origin.size or 1.0) == size]
    if len(sizes) > 1:
        return kept, [
            f"The curves are of {len(sizes)} sizes, and this reads the largest, {size:g}. For "
            "another, give items=N, or run `noiseperf fit CURVES --f1 SCORE --items N`."
        ]
    return kept, [f"The curves are of {100 * size:g}% of the training data."] * (size < 1)


def select(
    curves: list[Formula], noise: str | Sequence[str] | None, method: str | None
) -> list[Formula]:
    """The curves that a score may be of."""
    if len({(curve.origin.noise, curve.origin.method) for curve in curves}) < len(curves):
        raise InputError(
            "these curves mix several corpora, models or recipes, and a score is of only one; "
            "keep that one's rows"
        )
    if method is not None:
        methods = dict.fromkeys(curve.origin.method or "" for curve in curves)
        if method not in methods:
            raise InputError(f"no curve has the method {method!r}; these have {', '.join(methods)}")
        curves = [curve for curve in curves if curve.origin.method == method]
    # A table of level and f1 alone is of whichever noise the user says.
    return of_noises(curves, noise) if any(curve.origin.noise for curve in curves) else curves


def clean_score(curve: Invertible, among: list[Invertible]) -> float:
    """What the curve's model scores with no noise: the mean over its curves that start there."""
    scores = [
        score
        for other in among
        if other.origin.noise != NOISY_AT_ZERO
        and replace(other.origin, noise=None) == replace(curve.origin, noise=None)
        for score in _at_zero(other)
    ]
    if not scores or not np.mean(scores) > 0:
        raise InputError(
            f"--clean-f1 needs the curves' own clean score, and {titles([curve.origin])[0]} has "
            f"none; add a trial at level 0 of a noise other than {NOISY_AT_ZERO}"
        )
    return float(np.mean(scores))


def _at_zero(curve: Invertible) -> list[float]:
    """The scores at level 0, or else the line through the first three levels, taken back to it."""
    if isinstance(curve, Fit) and curve.published:
        return [curve.predict(0.0)]
    points = curve.points
    if points.levels[0] > REACH:
        return []
    if points.levels[0] == 0:
        return points.scores[points.ranks == 0].tolist()
    first = points[points.ranks < 3]
    return [float(np.polyfit(first.levels, first.scores, 1)[1])]


def band_to_read(curve: Invertible, confidence: float) -> Band:
    """Where one new trial's score is expected."""
    if isinstance(curve, Fit):
        return curve.band(confidence)
    if curve.origin.method == FORECAST:
        return _forecast_band(curve.origin, curve.rows, confidence)
    return band_of(curve.points, curve.origin, confidence)


def _forecast_band(origin: Origin, rows: Columns, confidence: float) -> Band:
    """A forecast brings its own interval, and has no scatter to fit one to."""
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
