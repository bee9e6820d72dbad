"""From an observed score to the noise levels that could have given it."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noiseperf.curves.formulas.bands import Band, sampling_deviation
from noiseperf.curves.formulas.curves import score_column
from noiseperf.curves.formulas.points import metric_of_all
from noiseperf.curves.formulas.surface import Surface
from noiseperf.curves.formulas.surfaces import Surfaces
from noiseperf.curves.inversion import noise_type
from noiseperf.curves.inversion.branches import levels_that_fit
from noiseperf.curves.inversion.by_size import open_surfaces, size_notes
from noiseperf.curves.inversion.class_reports import ClassScores, ReportSource, read_report
from noiseperf.curves.inversion.known_curves import (
    Curve,
    CurveSource,
    at_one_size,
    clean_score,
    open_curves,
    select,
)
from noiseperf.curves.inversion.notes import curve_notes, score_notes
from noiseperf.curves.inversion.result import Estimate, Estimates
from noiseperf.errors import InputError, kind_of
from noiseperf.options import public
from noiseperf.sampling.intervals import checked_confidence, critical_value
from noiseperf.store.files import PathLike, write_figure
from noiseperf.store.outputs import results_folder, with_plot_format

PLOT_FILE = "levels.png"


class _Reading(NamedTuple):
    score: float
    rows: list[Estimate]
    notes: list[str]
    bands: Sequence[Band] = ()


@public()
def estimate_noise(
    f1: float | None = None,
    *,
    report: ReportSource | None = None,
    noise: str | Sequence[str] | None = None,
    method: str | None = None,
    curves: "CurveSource | Surface | Surfaces" = "conll2003",
    scored_on: str = "clean",
    clean_f1: float | None = None,
    test_size: int | None = None,
    confidence: float = 0.9,
    items: int | None = None,
    out: PathLike | None = None,
    plot_format: str | None = None,
    force: bool = False,
) -> Estimates:
    """The levels of each noise family that fit a score (0-100), or a `report` of per-class scores.

    `curves` is a study or its folder, a forecast or its file, a table, a formulas file, fits,
    `conll2003` or `published`.
    `scored_on` says whether the test labels were clean, or as noisy as the training labels.
    `clean_f1` is what your model scores when trained on clean labels, if it is not the curves'
    model, and `test_size` the number of entities (or texts) in your test set, if it is not theirs.
    `items` is the number that your model was trained on, where the curves have several sizes.
    `out` is a folder for a plot of the score on each curve, in `plot_format`: png, svg or pdf.
    """
    _check(f1, report, clean_f1, test_size, confidence)
    score_column(scored_on)
    if out is not None and report is not None:
        raise InputError("out draws where one score meets the curves; leave it out with a report")
    plot = with_plot_format({"plot": PLOT_FILE}, plot_format)["plot"]
    outputs = results_folder("estimate-noise", out, [plot], inputs=[curves], force=force)
    if items is not None:
        if f1 is None or clean_f1 or scored_on != "clean":
            raise InputError("items goes with one score on clean labels, and no report or clean_f1")
        surfaces = select(list(open_surfaces(curves)), noise, method)
        adjusted = [_on_test(s.band_at(items, confidence), test_size, confidence) for s in surfaces]
        rows = [row for band in adjusted for row in levels_that_fit(band, f1)]
        found = _Reading(f1, rows, size_notes(surfaces, items), adjusted)
        metric = metric_of_all(surface.origin for surface in surfaces)
    elif isinstance(curves, Surface | Surfaces):
        raise InputError("a surface has a curve for every size; give items=N, the training items")
    else:
        scores = None if report is None else read_report(report)
        every, notes = at_one_size(open_curves(curves, scored_on))
        chosen = select(every, noise, method)
        factors = [clean_f1 / clean_score(curve, every) if clean_f1 else 1.0 for curve in chosen]
        if scores:
            found = _from_report(scores, chosen, factors, test_size, confidence)
        else:
            assert f1 is not None
            found = _from_score(f1, chosen, factors, test_size, confidence)
        found = found._replace(notes=notes + found.notes + curve_notes(chosen, curves, clean_f1))
        metric = metric_of_all(curve.origin for curve in chosen)
    name = str(curves) if isinstance(curves, str | Path) else "the given curves"
    notes = found.notes + [f"The plot is in {path}." for path in outputs.paths]
    result = Estimates(found.rows, float(found.score), scored_on, confidence, name, notes, metric)
    if out is not None:
        from noiseperf.curves.inversion.plot import plot_levels

        with outputs.writing():
            write_figure(plot_levels(result, found.bands), Path(out, plot), dpi=150)
    return result


def bands(
    curves: CurveSource, scored_on: str = "clean", confidence: float = 0.9
) -> dict[str, Band]:
    """Each curve's band, by title: the levels that fit a score are those whose band holds it."""
    return {curve.title: curve.band(confidence) for curve in open_curves(curves, scored_on)}


def _on_test(band: Band, test_size: int | None, confidence: float) -> Band:
    if test_size is None:
        return band
    return band.widened(
        critical_value(confidence, np.inf) * sampling_deviation(band.mean, test_size)
    )


def _from_score(
    f1: float, curves: list[Curve], factors: list[float], test_size: int | None, confidence: float
) -> _Reading:
    adjusted = [
        _on_test(curve.band(confidence).scaled(factor), test_size, confidence)
        for curve, factor in zip(curves, factors, strict=True)
    ]
    rows = [row for band in adjusted for row in levels_that_fit(band, f1)]
    by_class = not any(curve.is_forecast for curve in curves)
    return _Reading(f1, rows, score_notes(rows, adjusted, f1, by_class), adjusted)


def _from_report(
    report: ClassScores,
    curves: list[Curve],
    factors: list[float],
    test_size: int | None,
    confidence: float,
) -> _Reading:
    scored_on, notes = curves[0].origin.scored_on, []
    shared = noise_type.shared_classes(report, curves[0].rows or {}, scored_on)
    if unknown := [name for name in report.classes if name not in shared]:
        notes.append(f"The curves lack {', '.join(unknown)}, so those scores were not used.")
    paths = []
    for curve, factor in zip(curves, factors, strict=True):
        assert curve.rows
        scores = noise_type.class_scores(curve.rows, list(shared.values()), scored_on)
        paths.append(noise_type.path_of(curve.origin, curve.rows["level"], scores).scaled(factor))
    observed = np.ravel([report.classes[name] for name in shared])
    rows = noise_type.rank(paths, observed, confidence, test_size)
    if rows[0].level is None:
        notes.append("Cannot tell: no family comes near these scores, so the ranking means little.")
    return _Reading(report.f1, rows, notes)


def _check(
    f1: float | None,
    report: ReportSource | None,
    clean_f1: float | None,
    test_size: int | None,
    confidence: float,
) -> None:
    if (f1 is None) == (report is None):
        raise InputError("give either a score (f1) or per-class scores (report)")
    if f1 is not None and not isinstance(f1, Real) and getattr(f1, "ndim", None) != 0:
        shown = repr(f1[:60]) if isinstance(f1, str) else kind_of(f1)
        raise InputError(
            f"f1 is {shown}; give a score from 0 to 100, or give a corpus to nf.diagnose instead"
        )
    if f1 is not None and not 0 <= f1 <= 100:
        raise InputError(f"f1 must lie between 0 and 100; got {f1:g}")
    if clean_f1 is not None and not 0 < clean_f1 <= 100:
        raise InputError(f"clean_f1 must be above 0 and at most 100; got {clean_f1:g}")
    if test_size is not None and not 1 <= test_size <= 10**12:
        raise InputError(f"test_size counts entities or texts, from 1 to 10^12; got {test_size}")
    checked_confidence(confidence)
