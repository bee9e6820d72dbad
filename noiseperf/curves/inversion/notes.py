"""What a reader should know about an inversion's answer."""

from noiseperf.curves.formulas.bands import Band
from noiseperf.curves.formulas.points import metric_of_all, reach_of
from noiseperf.curves.inversion.known_curves import Curve, CurveSource
from noiseperf.curves.inversion.result import Estimate


def score_notes(rows: list[Estimate], adjusted: list[Band], f1: float, by_class: bool) -> list[str]:
    """`by_class` says whether the curves could be read by per-class scores."""
    families = {row.noise for row in rows if row.level is not None}
    if len(families) > 1:
        remedy = "; per-class scores (--report) can" * by_class
        return [f"One score cannot tell these families apart{remedy}."]
    if families:
        return []
    lowest, highest = min(b.mean.min() for b in adjusted), max(b.mean.max() for b in adjusted)
    remedy = "; for a stronger model, give its score without noise (--clean-f1)" * int(f1 > highest)
    return [f"These curves run from {highest:.1f} down to {lowest:.1f}{remedy}."]


def curve_notes(chosen: list[Curve], source: CurveSource, clean_f1: float | None) -> list[str]:
    notes, metric = [], metric_of_all(curve.origin for curve in chosen)
    if any(curve.fit and curve.fit.published for curve in chosen):
        notes.append("These are published values (Khoo et al., ESANN 2021), not measured here.")
    elif isinstance(source, str) and source == "conll2003" and not clean_f1:
        notes.append(
            "The curves are of one small tagger on CoNLL-2003; for another, see --clean-f1."
        )
    if any(curve.is_forecast for curve in chosen):
        notes.append("The curves are forecast, not measured; the intervals allow for that.")
    if clean_f1:
        notes.append(
            f"The curves are rescaled to a clean {metric} of {clean_f1:g}. Another model's curve "
            "also differs in shape, so these intervals are too narrow; a forecast or a study of "
            "your model mends that."
        )
    if any(curve.origin.noise == "realistic" for curve in chosen):
        notes.append("realistic's level is entity noise / 100; a matrix's is its chance of a flip.")
    for curve in chosen:
        low, high = reach_of(curve.points.levels)
        if high - low < 1:
            notes.append(f"{curve.title} was measured at levels {low:g} to {high:g} only.")
    return notes
