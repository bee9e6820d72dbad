"""Whether the noise is within a limit, and how much more review would decide it."""

import math
from dataclasses import dataclass
from typing import Literal

from noiseperf.errors import InputError
from noiseperf.quality.crossfit.estimate import NoiseEstimate
from noiseperf.quality.diagnosis.evidence import Evidence

FEWEST_MORE = 10


@dataclass(frozen=True)
class Gate:
    limit: float
    outcome: Literal["pass", "fail", "cannot_tell"]
    more: int | None = None  # items to review, where an audit has not decided


def checked_limit(limit: float | None) -> None:
    if limit is not None and not 0 <= limit < 100:
        raise InputError(f"fail_above is {limit:g}; give a noise from 0 to below 100, such as 10")


def judge(evidence: Evidence, limit: float) -> Gate:
    found = evidence.estimate
    if found.high <= limit:
        return Gate(limit, "pass")
    if found.low > limit:
        return Gate(limit, "fail")
    reviewed, rows = evidence.reviewed, len(evidence.folds.given)
    more = more_to_decide(found, limit, reviewed, rows) if reviewed else None
    return Gate(limit, "cannot_tell", more)


def more_to_decide(found: NoiseEstimate, limit: float, reviewed: int, rows: int) -> int:
    """How many more items would shrink the interval clear of the limit, if the figure stayed.

    On the arcsine scale an interval narrows as √(1 / reviewed − 1 / rows), even near 0.
    """
    edge = found.high if found.noise <= limit else found.low
    centre, end, goal = (math.asin(math.sqrt(x / 100)) for x in (found.noise, edge, limit))
    shrink = (goal - centre) / (end - centre)
    more = 1 / (shrink**2 * (1 / reviewed - 1 / rows) + 1 / rows) - reviewed
    step = 10 ** max(1, int(math.log10(max(more, 1))) - 1)  # two digits are all that is known
    return min(max(FEWEST_MORE, math.ceil(more / step) * step), rows - reviewed)
