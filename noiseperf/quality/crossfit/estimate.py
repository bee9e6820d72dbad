"""How much noise a set of labels holds, and of what kind."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from noiseperf.noise.spans import KINDS

Status = Literal["ok", "lower_bound", "cannot_tell"]


@dataclass(frozen=True, eq=False)
class NoiseEstimate:
    """Entity noise (for texts, the percent of wrong labels), with limits on 0-100."""

    noise: float
    low: float
    high: float
    lower_bound: bool  # errors may hide from the evidence: read `noise` as "at least"
    errors: NDArray[np.float64]  # (classes, kinds): how many the corpus holds
    joint: NDArray[np.float64]  # (true class, given class): how many units
    row_noise: float  # percent of sentences that hold an error
    cannot_tell: bool = False  # only `low` and `high` hold; the rest is a guess, not to be shown

    @property
    def status(self) -> Status:
        return "cannot_tell" if self.cannot_tell else "lower_bound" if self.lower_bound else "ok"

    @property
    def commonest(self) -> str | None:
        return KINDS[self.errors.sum(axis=0).argmax()] if self.errors.any() else None

    @property
    def unit_noise(self) -> float:
        """Percent of tokens, or texts, whose class is wrong."""
        return float(100 * (1 - np.trace(self.joint) / self.joint.sum()))
