"""A figure with its interval, and the quantiles that intervals are made of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from noiseperf.errors import InputError

Floats = NDArray[np.float64]
Status = Literal["ok", "lower_bound", "cannot_tell"]


@dataclass(frozen=True)
class IntervalEstimate:
    """A `lower_bound` reads "at least". With `cannot_tell`, only the limits hold."""

    value: float
    low: float
    high: float
    status: Status = "ok"


def checked_confidence(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.9; got {confidence:g}")
    return confidence


def critical_value(confidence: float, freedom: Floats | float) -> Floats:
    """The two-sided quantile of Student's t."""
    from scipy.special import stdtrit

    return stdtrit(freedom, (1 + checked_confidence(confidence)) / 2)
