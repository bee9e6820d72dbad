"""Draw the sentences whose correction tells most about the noise in all of them."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from noiseperf.audits.plan import plan_path, write_plan
from noiseperf.audits.sampling import Frame
from noiseperf.corpus.loading import CorpusSource
from noiseperf.corpus.options import CorpusOptions, only, spelled_out
from noiseperf.errors import InputError
from noiseperf.io.files import PathLike
from noiseperf.io.results import Outputs
from noiseperf.opinion.folds import OutOfFold, cross_validate
from noiseperf.opinion.labelled import open_labelled
from noiseperf.opinion.probabilities import Probabilities, read_probabilities
from noiseperf.trials.options import Options, TrainingOptions
from noiseperf.trials.runner import Runner

SMALLEST = 2


@dataclass(frozen=True)
class Audit:
    size: int
    population: int
    unit: str  # "sentences" or "texts"
    out: str
    plan: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"Wrote {self.size:,} of {self.population:,} {self.unit} to {self.out}.\n"
            f"Correct the labels in all of them; leave the text, the order and {self.plan} alone.\n"
            "Then give the file to estimate-noise as --audit, with the same corpus."
        )

    __repr__ = __str__


@spelled_out
def audit(
    corpus: CorpusSource = None,
    *,
    out: PathLike,
    size: int = 100,
    probabilities: Probabilities | None = None,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[Options],
) -> Audit:
    """Write `size` sentences (or texts) to `out`, with their given labels, to be corrected.

    The ids and sampling weights go in OUT.plan.json. `probabilities` are your own model's, out of
    fold, in place of training. `options` are those of training and of `load_corpus`.
    """
    training, reading = only(TrainingOptions, options), only(CorpusOptions, options)
    labelled = open_labelled(corpus, **reading)
    given = labelled.corpus.train
    unit = "sentences" if given.task == "tagging" else "texts"
    if not SMALLEST <= size <= len(given):
        raise InputError(f"size is {size}; give from {SMALLEST} to all {len(given)} {unit}")
    inputs = [*labelled.paths, probabilities]
    outputs = Outputs("audit", [out, plan_path(out)], inputs=inputs, force=force)
    if probabilities is None:
        with Runner(labelled.corpus, **training) as runner:
            folds = cross_validate(runner, given, seed)
    else:
        folds = OutOfFold(given, read_probabilities(probabilities, given))
    sample = Frame(folds.opinion).draw(size, np.random.default_rng(seed))
    with outputs.writing():
        labelled.source.write(out, [labelled.ids[row] for row in sample.rows])
        write_plan(out, labelled, sample)
    return Audit(size, len(given), unit, str(out), str(plan_path(out)))
