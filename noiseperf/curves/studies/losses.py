"""Where a curve first loses five points. It is read off the scores, never off a formula."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noiseperf.curves.formulas.points import Points

DROP = 5  # F1 points


@dataclass(frozen=True)
class Loss:
    """`scores` are the means at `levels`, rounded as they are shown."""

    title: str
    levels: list[float]
    scores: list[float]

    @classmethod
    def of(cls, title: str, points: Points) -> "Loss":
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


def loss_table(losses: list[Loss]) -> pd.DataFrame:
    def cell(loss: Loss, index: int) -> str:
        return f"{loss.scores[index]:.1f} at {loss.levels[index]:.3g}"

    def around(loss: Loss) -> list[str | None]:
        return [cell(loss, loss.first - 1), cell(loss, loss.first)] if loss.first else [None, None]

    rows = [(loss.title, cell(loss, 0), *around(loss), cell(loss, -1)) for loss in losses]
    columns = ["lowest level", "just before the loss", f"{DROP} points lost", "highest level"]
    return pd.DataFrame(rows, columns=["noise", *columns])


def loss_finding(losses: list[Loss], metric: str = "F1") -> str:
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


def _where(lost: list[Loss], one: Loss) -> str:
    alike = [loss for loss in lost if loss.between == one.between]
    low, high = one.between
    return f"between levels {low:.3g} and {high:.3g}, under {_named(alike)}"


def _named(losses: list[Loss]) -> str:
    if len(losses) > 2:
        return f"“{losses[0].title}” and {len(losses) - 1} more"
    return " and ".join(f"“{loss.title}”" for loss in losses)


def _start(losses: list[Loss], metric: str) -> str:
    scores = [loss.scores[0] for loss in losses]
    ends = dict.fromkeys(f"{end:.1f}" for end in (min(scores), max(scores)))
    return f"At the lowest level it scores {' to '.join(ends)} {metric}."
