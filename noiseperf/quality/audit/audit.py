"""Draw the items to review: a sample that measures the noise, then those that teach the most."""

from dataclasses import asdict, dataclass
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.options import GROUPS, Options, public
from noiseperf.quality.audit import wording
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.desk import open_desk
from noiseperf.quality.audit.left import Left
from noiseperf.quality.audit.plan_file import plan_path
from noiseperf.quality.audit.reviews import Audits, Reviewed, audit_paths, write_round
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

SMALLEST = 2


@dataclass(frozen=True)
class Audit:
    """A round that was drawn for review."""

    size: int
    population: int
    unit: str  # "sentences" or "texts"
    out: str
    plan: str
    round: int = 1
    command: str = ""  # that repairs the corpus, once `out` is corrected
    left: Left | None = None  # what a repair from the earlier rounds alone leaves

    def to_dict(self) -> dict[str, Any]:
        left = None if self.left is None else self.left.to_dict()
        return asdict(self) | {"left": left}

    def __str__(self) -> str:
        lines = [f"Wrote {self.size:,} of {self.population:,} {self.unit} to {self.out}."]
        if self.left:
            lines = [
                wording.before_and_after(self.left, self.unit, "if you repaired now"),
                wording.another_round(self.left, self.unit, "This round"),
                *lines,
            ]
        lines += [
            f"Correct all their labels, from the top; leave the text and {self.plan} alone.",
            "Then carry your corrections over to the whole corpus:",
            f"  {self.command}",
            "To measure the noise and its cost, give the same --audit to estimate-noise.",
        ]
        return "\n".join(lines)

    __repr__ = __str__


@public(*GROUPS)
def audit(
    corpus: CorpusSource = None,
    *,
    out: PathLike,
    size: int = 100,
    after: Audits = None,
    reviewed: Reviewed = None,
    probabilities: ProbabilitySource | None = None,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Audit:
    """Write `size` sentences (or texts) to `out`, with their given labels, to be corrected.

    The ids and sampling weights go in OUT.plan.json. `after` are the corrected files of all earlier
    rounds; then the items are mostly those that are most worth reviewing, and none is repeated.
    `reviewed` is how many items of the last one were reviewed, if not all. `probabilities` are your
    own model's, out of fold, in place of training. The other options are those of training and of
    `load_corpus`.
    """
    desk, earlier = open_desk(corpus, Options(**shared), probabilities, seed), audit_paths(after)
    inputs = [*desk.labelled.paths, probabilities, *earlier, *map(plan_path, earlier)]
    outputs = Outputs("audit", [out, plan_path(out)], inputs=inputs, force=force)
    desk = desk.with_reviews(after, reviewed)
    if not desk.undrawn:
        raise InputError(
            f"all the {desk.unit} were drawn in earlier rounds; run `noiseperf repair`"
        )
    if not (least := min(SMALLEST, desk.undrawn)) <= size <= desk.undrawn:
        left = " that are left" * bool(earlier)
        raise InputError(
            f"size is {size}; give from {least} to all {desk.undrawn} {desk.unit}{left}"
        )
    drawn = desk.draw(size)
    with outputs.writing():
        write_round(out, desk.labelled, drawn, desk.reviews.earlier if desk.reviews else {})
    shared = {"probabilities": probabilities, "seed": seed or None, **shared}
    return Audit(
        size,
        len(desk.labelled.given),
        desk.unit,
        str(out),
        str(plan_path(out)),
        round=len(earlier) + 1,
        command=Call(corpus, desk.labelled, [*earlier, out], shared).repair(),
        left=desk.left(size) if earlier else None,
    )
