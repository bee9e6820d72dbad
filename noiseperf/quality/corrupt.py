"""Write a noisy copy of a file."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from noiseperf.corpus.metrics import entity_noise, unit_noise
from noiseperf.errors import InputError, warn
from noiseperf.formats.reading import read_file
from noiseperf.noise.families import NoiseLike, parse_noise
from noiseperf.noise.spans import SpanNoise
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.options import READING, Dataset, public
from noiseperf.quality.loading import merged_by_votes
from noiseperf.report.result import Line, Result
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

FAR = 2.0  # points of entity noise


@dataclass(frozen=True, repr=False)
class Corruption(Result):
    """What was asked and what the file got, in percent. For texts, each figure counts texts."""

    noise: str
    level: float
    seed: int
    task: str
    asked_token_noise: float | None  # None for span noise, whose level is entity noise / 100
    token_noise: float
    entity_noise: float
    out: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | ({} if self.task == "tagging" else {"label_noise": self.token_noise})

    def lines(self) -> Iterator[Line]:
        expected, tagging = self.asked_token_noise, self.task == "tagging"
        yield f"Wrote {self.out}: {self.noise} at level {self.level:g}, seed {self.seed}"
        wrong = f"{self.token_noise:.2f}% of {'tokens' if tagging else 'labels'} are wrong"
        yield wrong if expected is None else f"{wrong} (expected: {expected:.2f}%)"
        if tagging:
            asked = f"; asked: {100 * self.level:g}" if expected is None else ""
            yield f"Entity noise is {self.entity_noise:.2f} (100 − span F1{asked})"


@public(READING)
def corrupt(
    file: PathLike | Dataset,
    *,
    noise: NoiseLike,
    level: float,
    out: PathLike,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Corruption:
    """Copy `file` to `out`, in its own format, with noisy labels.

    Data from Python is written in the format that the suffix of `out` names.

    Files corrupted with one seed share their consistent errors: a name meets one fate in all.
    """
    if not 0 <= level <= 1:
        raise InputError(f"the level is {level:g}; give a fraction from 0 to 1 (30% is 0.3)")
    outputs = Outputs("corrupt", [out], inputs=[file, noise], force=force)
    source = read_file(file, merge=merged_by_votes, **shared)
    true = source.split
    family = parse_noise(noise, true.labels)
    given = family.corrupt(true, level, np.random.default_rng(seed))
    with outputs.writing():
        source.write(out, given)
    if source.scheme == "IO":  # its neighbours are joined
        given = given.relabel(given.classes, np.zeros_like(given.begins))
    realised = entity_noise(true, given)
    if isinstance(family, SpanNoise) and abs(realised - 100 * level) > FAR:
        warn(
            f"the entity noise is {realised:.1f}, not the {100 * level:g} asked for: "
            f"the file has too few places for {family.name} errors"
        )
    matrix = family.matrix(level) if isinstance(family, MatrixNoise) else None
    asked = matrix.expected_noise(true.classes) if matrix else None
    wrong = unit_noise(true, given)
    return Corruption(family.name, level, seed, true.task, asked, wrong, realised, str(out))
