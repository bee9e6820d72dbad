"""The surfaces that an inversion at a given number of training items reads."""

from pathlib import Path
from typing import Any

from noiseperf.curves.formulas.curves import CURVES_FILE, locate
from noiseperf.curves.formulas.surface import Surface
from noiseperf.curves.formulas.surfaces import SURFACES_FILE, Surfaces, fit_surfaces, load_surfaces
from noiseperf.errors import InputError, holding_warnings, warn


def open_surfaces(source: Any) -> Surfaces:
    """Those given or stored, or else fitted to the trials. There is at least one."""
    if isinstance(source, Surface | Surfaces) and source:
        return Surfaces([source]) if isinstance(source, Surface) else source
    if isinstance(source, str | Path):
        table = locate(source, CURVES_FILE)
        stored = locate(source, SURFACES_FILE).is_file() and not table.exists()
        if (stored or table.suffix.lower() == ".json") and (found := load_surfaces(source)):
            return found
    with holding_warnings() as caught:
        surfaces = fit_surfaces(source)
    if not surfaces:
        raise InputError(caught[-1])
    for warning in caught:
        warn(warning)
    return surfaces


def size_notes(surfaces: list[Surface], items: float) -> list[str]:
    fewest, most = max(s.items.min() for s in surfaces), min(s.most_items for s in surfaces)
    notes = [f"This is for {items:,.0f} training items."]
    if not fewest <= items <= most:
        notes.append(f"That is extrapolated: the trials had {fewest:,.0f} to {most:,}.")
    if reaches := {each.reach for each in surfaces} - {(0, 1)}:
        low, high = min(reaches)
        notes.append(f"The levels measured run from {low:g} to {high:g} only.")
    return notes
