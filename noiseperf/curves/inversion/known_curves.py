"""What an inversion may read: measured trials, formulas fitted before, or a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from noiseperf.curves.formulas.bands import Band, band_of
from noiseperf.curves.formulas.curves import (
    CURVES_FILE,
    Columns,
    Source,
    locate,
    matching,
    read_columns,
)
from noiseperf.curves.formulas.fitting import UnfitCurveError, each_curve, quick_fit, require_enough
from noiseperf.curves.formulas.points import REACH, Origin, Points
from noiseperf.curves.formulas.result import Fit, Fits
from noiseperf.curves.formulas.storage import FORMULAS_FILE, load_fits
from noiseperf.curves.formulas.surface import Surface
from noiseperf.curves.inversion.forecast_bands import forecast_band, has_intervals
from noiseperf.errors import InputError, warn
from noiseperf.store.files import shipped

if TYPE_CHECKING:
    import pandas as pd


@runtime_checkable
class HasCurves(Protocol):
    """A forecast or a study."""

    @property
    def curves(self) -> "pd.DataFrame": ...


CurveSource: TypeAlias = "Source | HasCurves | Fit | Sequence[Fit]"

# The one family that is not the identity at level 0, and so never shows the clean score.
NOISY_AT_ZERO = "mult"
FEWEST_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve has a formula, the trials' `rows`, or both."""

    title: str
    origin: Origin
    points: Points
    fit: Fit | None = None
    rows: Columns | None = None

    @property
    def is_forecast(self) -> bool:
        return self.rows is not None and has_intervals(self.origin, self.rows)

    def band(self, confidence: float) -> Band:
        if self.rows and self.is_forecast:
            return forecast_band(self.origin, self.rows, confidence)
        return band_of(self.formula(), confidence)

    def formula(self) -> Fit:
        """The formula that came with it, or the richest that its points can carry."""
        if self.fit:
            return self.fit
        clean = "type2" if self.points.distinct >= 25 else "type1"
        form = "noisy" if self.origin.scored_on == "noisy" else clean
        return quick_fit(self.points, form, self.origin)


Named = TypeVar("Named", Curve, Surface)


def open_curves(source: CurveSource, scored_on: str) -> list[Curve]:
    """Those curves of the source that are scored this way and have enough levels."""
    if isinstance(source, HasCurves):
        source = source.curves
    if isinstance(source, str | Path) and _holds_formulas_only(source):
        source = load_fits(source)
    if isinstance(source, Fit | list | tuple):
        return _of_fits([source] if isinstance(source, Fit) else source, scored_on)
    curves, faults = [], []
    found = (each_curve(read_columns(table), scored_on) for table in _tables(source))
    for title, origin, points, rows in chain.from_iterable(found):
        try:
            require_enough(points, FEWEST_LEVELS, "inversion")
            curves.append(Curve(title, origin, points, rows=rows))
        except UnfitCurveError as error:
            faults.append(f"{title} cannot be inverted: {error}")
    if not curves:
        raise InputError(faults[0])
    for fault in faults:
        warn(fault)
    return curves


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


def _of_fits(fits: Sequence[Fit], scored_on: str) -> list[Curve]:
    """Of several formulas for one curve, the one that tested best."""
    best: dict[Origin, Fit] = {}
    for fit in sorted(fits, key=lambda fit: -np.nan_to_num(fit.test_mse, nan=np.inf)):
        best[fit.origin] = fit
    chosen = [fit for fit in fits if best[fit.origin] is fit and fit.origin.scored_on == scored_on]
    if chosen:
        return [Curve(title, fit.origin, fit.points, fit) for fit, title in Fits(chosen).titled()]
    if fits and all(fit.published for fit in fits):
        raise InputError(
            "the published formulas exist for clean scoring only; for scores on noisy labels use "
            "--curves conll2003 or a study's folder"
        )
    raise InputError(f"none of these formulas is for scores on {scored_on} labels; name a study")


def at_one_size(curves: list[Curve]) -> tuple[list[Curve], list[str]]:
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
    curves: list[Named], noise: str | Sequence[str] | None, method: str | None
) -> list[Named]:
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
    known = [curve.origin.noise or "" for curve in curves]
    # A table of level and f1 alone is of whichever noise the user says.
    if not noise or not any(known):
        return curves
    if isinstance(noise, str):
        noise = [noise] if noise in known else [name.strip() for name in noise.split(",")]
    names = matching(noise, known)
    return [curve for curve in curves if curve.origin.noise in names]


def clean_score(curve: Curve, among: list[Curve]) -> float:
    """What the curve's model scores with no noise: the mean over its curves that start there."""
    alike = [
        other
        for other in among
        if other.origin.noise != NOISY_AT_ZERO
        and replace(other.origin, noise=None) == replace(curve.origin, noise=None)
    ]
    scores = [other.fit.predict(0.0) for other in alike if other.fit and other.fit.published]
    scores += [score for other in alike for score in _at_zero(other.points)]
    if not scores or not np.mean(scores) > 0:
        raise InputError(
            f"--clean-f1 needs the curves' own clean score, and {curve.title} has none; "
            f"add a trial at level 0 of a noise other than {NOISY_AT_ZERO}"
        )
    return float(np.mean(scores))


def _at_zero(points: Points) -> list[float]:
    """The scores at level 0, or else the line through the first three levels, taken back to it."""
    if not len(points) or points.levels[0] > REACH:
        return []
    if points.levels[0] == 0:
        return points.scores[points.ranks == 0].tolist()
    first = points[points.ranks < 3]
    return [float(np.polyfit(first.levels, first.scores, 1)[1])]
