"""Running a study's trials: each curve at its levels, on each share of the training data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noiseperf.corpus.corpus import Corpus
from noiseperf.curves.formulas.table import LEVEL_WEIGHT
from noiseperf.curves.studies.design import Design, level_weights
from noiseperf.errors import InputError, warn
from noiseperf.formats.tables import parse_number
from noiseperf.models.methods.names import MethodName, check_methods
from noiseperf.models.recipes import choose_recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Record, Trial, used_what_it_was_told
from noiseperf.noise.families import Noise
from noiseperf.noise.spans import SpanNoise
from noiseperf.noise.token_noise import MatrixNoise
from noiseperf.options import RECIPE, Options
from noiseperf.store.files import PathLike

Sizes = str | float | Iterable[float]
FEWEST_ITEMS = 10
EXAMPLE = "write shares of the training data, as in 0.25,0.5,1 or 25%,50%,100%"


@dataclass
class Series:
    """The trials of one noise and method, which gather as the study goes."""

    noise: Noise
    method: MethodName
    records: list[Record]
    design: Design | None = None  # None where the levels are given

    def trial(self, corpus: Corpus, level: float, seed: int) -> Trial:
        noise = self.noise
        shared = self.design and self.design.shares_clean_trial
        if level == 0 and shared and isinstance(noise, MatrixNoise):
            noise = replace(noise, end=noise.start)
        return Trial(noise, level, seed, self.method, self.method.defaults_for(corpus))

    def told(self) -> str:
        """A curve is flattered by what its method knew."""
        truths = {"rate": "the true rate", "matrix": "the true matrix", "clean": "clean samples"}
        need = None if "noise_rate" in self.method.settings else self.method.kind.needs
        used = any(map(used_what_it_was_told, self.records))
        return f"{self.method} was given {truths[need]}." if need and used else ""

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.records).sort_values(["size", "level", "seed"])
        if self.design and self.design.weighted:
            table[LEVEL_WEIGHT] = level_weights(table["level"]).round(4)
        return table

    def levels(self) -> list[float]:
        return sorted({record["level"] for record in self.records})

    def next_levels(self) -> list[float]:
        levels, scores = ([record[name] for record in self.records] for name in ("level", "f1"))
        return self.design.next_levels(levels, scores) if self.design else []

    def warn_if_unreached(self) -> None:
        """A mix of span errors can run out of entities to damage."""
        top = max(self.records, key=lambda record: record["level"])
        if isinstance(self.noise, SpanNoise) and top["entity_noise"] < 100 * top["level"] - 2:
            warn(
                f"{self.noise.name} reaches only {top['entity_noise']:.0f} points of entity noise "
                f"at level {top['level']:g}; the entity_noise column has what each trial got"
            )


@dataclass(frozen=True)
class _Share:
    """A corpus of its own, so that nothing of the other items reaches its models."""

    size: float
    corpus: Corpus
    seeds: Sequence[int]


def measure(
    corpus: Corpus,
    curves: list[Series],
    levels: list[float] | None,
    sizes: list[float],
    seeds: range,
    out: PathLike | None,
    options: Options,
) -> tuple[int, int]:
    """Fill the curves' records, and count the trials run and reused.

    With no `levels`, the first share picks them for all.
    """
    shares = [
        _Share(size, share_of(corpus, size, its[0]), its)
        for size in sizes
        for its in ([list(seeds)] if size == 1 else [[seed] for seed in seeds])
    ]
    # One recipe for all. Left to itself a small share would get more epochs and memorise the
    # noise, and that would pass for an effect of size.
    recipe = choose_recipe(corpus, **options.given(RECIPE))
    check_methods([curve.method for curve in curves], recipe)
    run = reused = 0
    for number, share in enumerate(shares):
        with Runner(share.corpus, out, options, model=recipe) as runner:
            runner.tasks_done = run  # one count of progress for all the shares
            later_seeds = sum(len(later.seeds) for later in shares[number + 1 :])
            _run_rounds(runner, share, curves, levels, later_seeds)
        run, reused = run + runner.trials_run, reused + runner.trials_reused
    return run, reused


def _run_rounds(
    runner: Runner,
    share: _Share,
    curves: list[Series],
    levels: list[float] | None,
    later_seeds: int,
) -> None:
    """Each round waits for all of the last, so the order in which trials end changes nothing."""
    picking = not (levels or curves[0].records)
    wanted = [levels or curve.levels() or curve.next_levels() for curve in curves]
    where = {"size": share.size, "train_items": len(share.corpus.train)}
    while any(wanted):
        plan = [
            (curve, curve.trial(share.corpus, level, seed))
            for curve, its_levels in zip(curves, wanted, strict=True)
            for level in its_levels
            for seed in share.seeds
        ]
        more = later_seeds * sum(map(len, wanted))
        if picking:
            going = [curve for curve, its in zip(curves, wanted, strict=True) if its]
            still_open = sum(x.design.most - len(x.levels()) for x in going if x.design)
            in_all = still_open + sum(len(curve.levels()) for curve in curves)
            more = len(share.seeds) * still_open - len(plan) + later_seeds * in_all
        records = runner.run([trial for _, trial in plan], more_to_come=more)
        for (curve, _), record in zip(plan, records, strict=True):
            curve.records.append(record | where)
        wanted = [curve.next_levels() for curve in curves] if picking else []


def parse_sizes(sizes: Sizes) -> list[float]:
    """Distinct shares, the largest first."""
    each = sizes.split(",") if isinstance(sizes, str) else sizes
    texts = [str(size) for size in (each if isinstance(each, Iterable) else [each])]
    values = {round(parse_number(text, "sizes"), 9) for text in texts if text.strip()}
    if not values:
        raise InputError(f"no size was given; {EXAMPLE}")
    if wrong := [value for value in sorted(values) if not 0 < value <= 1]:
        raise InputError(f"size {wrong[0]:g} is not above 0 and at most 1; {EXAMPLE}")
    return sorted(values, reverse=True)


def share_of(corpus: Corpus, size: float, seed: int) -> Corpus:
    """The corpus with this share of its training items. One seed's shares nest."""
    if size == 1:
        return corpus
    total = len(corpus.train)
    if (count := round(size * total)) < FEWEST_ITEMS:
        raise InputError(
            f"size {size:g} leaves {count} of {total:,} training items; give sizes that leave "
            f"{FEWEST_ITEMS} or more"
        )
    order = np.random.default_rng([seed, 1]).permutation(total)
    return replace(corpus, train=corpus.train.select(np.sort(order[:count])))
