"""Fits as text."""

import math
from typing import TYPE_CHECKING

from noiseperf.curves.formulas.rounding import rounded

if TYPE_CHECKING:
    from noiseperf.curves.formulas.result import Fit, Fits

PROTOCOLS = {
    "80/20 split": "Test MSE and R² are on a seeded fifth of the levels, held out.",
    "leave-one-out": "With fewer than 25 levels, test MSE and R² are by leave-one-out.",
    "none": "Too few levels to hold any out, so there is no test MSE or R².",
    "published": "Published values (Khoo et al., ESANN 2021), not measured here.",
}


def describe(fits: "Fits") -> str:
    if not fits:
        return "No formulas."
    described = [_describe(fit, title) for fit, title in fits.titled()]
    return "\n".join([*described, *protocol_notes(fits)])


def protocol_notes(fits: "Fits") -> list[str]:
    protocols = dict.fromkeys(fit.validation.protocol for fit in fits)
    return [PROTOCOLS.get(protocol, protocol) for protocol in protocols]


def _describe(fit: "Fit", title: str) -> str:
    errors = {"MSE": fit.mse, "train MSE": fit.train_mse, "test MSE": fit.test_mse}
    facts = [f"{name} {value:.2f}" for name, value in errors.items() if not math.isnan(value)]
    facts += [] if math.isnan(fit.r2) else [f"R² {fit.r2:.3f}"]
    facts += [] if fit.published else [f"{len(fit.points)} points"]
    form = f"found by {fit.search.engine}, {fit.search.kind}" if fit.search else fit.form
    lines = [
        f"{title}: {fit.origin.metric} = {fit.short_formula}",
        f"    {form}; {', '.join(facts)}",
    ]
    if fit.search:
        lines.append("    size  train MSE  CV MSE  test MSE  formula")
        lines += [
            f"    {row['size']:4}  {row['train_mse']:9.2f}  {row['cv_mse']:6.2f}  "
            f"{row['test_mse']:8.2f}  {rounded(row['formula'], fit.reach)}"
            for row in fit.search.front
        ]
    elif len(fit.points) > len(fit.constants):
        ranges = [
            f"{name} undetermined" if math.isnan(low) else f"{name} {low:z.3g} to {high:z.3g}"
            for name, (low, high) in fit.intervals().items()
        ]
        lines.append(f"    90% intervals: {', '.join(ranges)}")
    return "\n".join(lines)
