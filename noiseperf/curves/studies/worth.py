"""What noisy data is worth in clean data, and which would win more: cleaner labels or more."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noiseperf.curves.formulas.surface import Needed, Surface
from noiseperf.curves.formulas.surfaces import Surfaces
from noiseperf.curves.inversion.known_curves import NOISY_AT_ZERO

TYPICAL_LEVEL = 0.3
UNITS = {"F1": "sentences", "accuracy": "texts"}


@dataclass(frozen=True)
class Worth:
    """Of all `items` at one level: their score, and the `clean` items that score as well."""

    title: str
    level: float
    items: int
    f1: float
    clean: Needed
    gain_from_cleaning: float
    gain_from_doubling: float
    costs_something: bool  # the bands with and without the noise lie apart

    @classmethod
    def of(cls, surface: Surface, title: str, level: float) -> "Worth":
        items = surface.most_items
        score, cleaned, doubled = surface.predict([level, 0, level], [items, items, 2 * items])
        low, high = surface.confidence_band([0, level], items)
        clean = surface.items_for(score, level=0)
        gains = float(cleaned - score), float(doubled - score)
        return cls(title, level, items, float(score), clean, *gains, bool(low[0] > high[1]))

    def sentence(self, metric: str) -> str:
        unit = UNITS[metric]
        noisy = f"{self.items:,} with “{self.title}” noise at level {self.level:g}"
        if not self.costs_something:
            return (
                f"These trials cannot tell {self.items:,} clean {unit} from {noisy}. Twice the "
                f"{unit} would add about {self.gain_from_doubling:z.1f} points of {metric}."
            )
        if self.clean.status == "at_most":
            equal = (
                f"{self.clean.items:,} clean {unit}, the fewest tried, score at least as well as"
            )
        else:
            equal = (
                f"About {self.clean.items:,} clean {unit} ({self.clean.interval}) score as well as"
            )
        return (
            f"{equal} {noisy}. Clean labels would add {self.gain_from_cleaning:.1f} points of "
            f"{metric}; twice the {unit} at this noise, about {self.gain_from_doubling:z.1f}."
        )


def worths(surfaces: Surfaces) -> list[Worth]:
    """For each surface that shows clean labels, at its measured level nearest a typical one."""
    found = []
    for surface, title in surfaces.titled():
        if levels := _noisy_levels(surface):
            level = min(levels, key=lambda level: round(abs(level - TYPICAL_LEVEL), 9))
            found.append(Worth.of(surface, title, level))
    return found


def worth_table(surfaces: Surfaces) -> pd.DataFrame:
    def row(worth: Worth) -> tuple[object, ...]:
        clean = worth.clean
        if not worth.costs_something:
            equal = "cannot tell"
        elif clean.status == "at_most":
            equal = f"{clean.items:,} or fewer"
        else:
            equal = f"{clean.items:,} ({clean.interval})"
        gains = (f"{gain:+z.1f}" for gain in (worth.gain_from_cleaning, worth.gain_from_doubling))
        return worth.title, f"{worth.level:g}", f"{worth.f1:.1f}", equal, *gains

    rows = [
        row(Worth.of(surface, title, level))
        for surface, title in surfaces.titled()
        for level in _spread_out(_noisy_levels(surface))
    ]
    columns = ["score", "clean items that score as well", "if clean", "if twice as many"]
    return pd.DataFrame(rows, columns=["noise", "level", *columns])


def _noisy_levels(surface: Surface) -> list[float]:
    """None where level 0 is out of reach, or is not clean."""
    if surface.reach[0] > 0 or surface.noise == NOISY_AT_ZERO:
        return []
    return np.unique(surface.levels)[1:].tolist()


def _spread_out(levels: list[float], most: int = 4) -> list[float]:
    return levels[:: -(-len(levels) // most) or 1]
