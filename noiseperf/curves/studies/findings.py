"""What a study says in words: where a curve loses five points, and what noisy data is worth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noiseperf.curves.formulas.points import Points
from noiseperf.curves.formulas.surface import Needed, Surface
from noiseperf.curves.formulas.surfaces import Surfaces
from noiseperf.curves.inversion.known_curves import NOISY_AT_ZERO

DROP = 5  # points
TYPICAL_LEVEL = 0.3
UNITS = {"F1": "sentences", "accuracy": "texts"}


@dataclass(frozen=True)
class ScoreLoss:
    """Read off the trials, not a formula. `scores` are the means at `levels`, as they are shown."""

    title: str
    levels: list[float]
    scores: list[float]

    @classmethod
    def of(cls, title: str, points: Points) -> "ScoreLoss":
        means = np.bincount(points.ranks, points.scores) / np.bincount(points.ranks)
        return cls(title, np.unique(points.levels).tolist(), means.round(1).tolist())

    @property
    def first(self) -> int | None:
        """The first of `levels` that scores DROP points less than the lowest level."""
        lost = [round(self.scores[0] - score, 1) >= DROP for score in self.scores]
        return lost.index(True) if any(lost) else None

    @property
    def between(self) -> tuple[float, float]:
        assert self.first
        return self.levels[self.first - 1], self.levels[self.first]


def loss_table(losses: list[ScoreLoss]) -> pd.DataFrame:
    def cell(loss: ScoreLoss, index: int) -> str:
        return f"{loss.scores[index]:.1f} at {loss.levels[index]:.3g}"

    def around(loss: ScoreLoss) -> list[str | None]:
        return [cell(loss, loss.first - 1), cell(loss, loss.first)] if loss.first else [None, None]

    rows = [(loss.title, cell(loss, 0), *around(loss), cell(loss, -1)) for loss in losses]
    columns = ["lowest level", "just before the loss", f"{DROP} points lost", "highest level"]
    return pd.DataFrame(rows, columns=["noise", *columns])


def loss_finding(losses: list[ScoreLoss], metric: str = "F1") -> str:
    """Every figure in it stands in `loss_table`."""
    best = max(score for loss in losses for score in loss.scores)
    if best < DROP:
        return (
            f"The model learned next to nothing (at best {best:.1f} {metric}), so what noise costs "
            "cannot be told."
        )
    curves = [loss for loss in losses if len(loss.levels) > 1]
    if not curves:
        return f"One level cannot show what noise costs.\n{_start(losses, metric)}"
    lost = sorted((loss for loss in curves if loss.first), key=lambda loss: loss.between[::-1])
    if not lost:
        top = max(loss.levels[-1] for loss in curves)
        return (
            f"No level tried, up to {top:.3g}, costs {DROP} points of {metric}.\n"
            f"{_start(losses, metric)}"
        )
    said = [f"The model first loses {DROP} points of {metric} {_where(lost, lost[0])}."]
    if spared := [loss for loss in curves if not loss.first]:
        said.append(f"No level tried costs that much under {_named(spared)}.")
    elif lost[-1].between != lost[0].between:
        said.append(f"At the latest, that happens {_where(lost, lost[-1])}.")
    return "\n".join([said[0], " ".join([*said[1:], _start(losses, metric)])])


def _where(lost: list[ScoreLoss], one: ScoreLoss) -> str:
    alike = [loss for loss in lost if loss.between == one.between]
    low, high = one.between
    return f"between levels {low:.3g} and {high:.3g}, under {_named(alike)}"


def _named(losses: list[ScoreLoss]) -> str:
    if len(losses) > 2:
        return f"“{losses[0].title}” and {len(losses) - 1} more"
    return " and ".join(f"“{loss.title}”" for loss in losses)


def _start(losses: list[ScoreLoss], metric: str) -> str:
    scores = [loss.scores[0] for loss in losses]
    ends = dict.fromkeys(f"{end:.1f}" for end in (min(scores), max(scores)))
    return f"At the lowest level it scores {' to '.join(ends)} {metric}."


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
