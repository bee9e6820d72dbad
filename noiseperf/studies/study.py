"""The main job: train under each noise at several levels, and fit a formula to each curve."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from noiseperf.corpus.loading import CorpusSource, open_corpus
from noiseperf.corpus.options import CorpusOptions, only, spelled_out
from noiseperf.corpus.splits import Corpus
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.formulas.curves import CURVES_FILE
from noiseperf.formulas.design import MAX_LEVELS, next_levels
from noiseperf.formulas.fitting import fit_curves
from noiseperf.formulas.result import Fits
from noiseperf.formulas.storage import FORMULAS_FILE, save_fits
from noiseperf.io.files import PathLike, write_figure
from noiseperf.io.results import (
    REPORT_FILE,
    refuse_corpus_folder,
    results_folder,
    with_plot_format,
    write_table,
)
from noiseperf.models.method_names import MethodName, Methods, check_methods, parse_methods
from noiseperf.noise.families import Noise, Noises, parse_noises
from noiseperf.noise.levels import Levels, parse_levels
from noiseperf.noise.spans import SpanNoise
from noiseperf.studies.page import study_page
from noiseperf.trials.options import Options, TrainingOptions
from noiseperf.trials.runner import Runner
from noiseperf.trials.trial import Record, Trial, metric_of, used_what_it_was_told

PLOT_FILE = "curves.png"
FILES = {"curves": CURVES_FILE, "formulas": FORMULAS_FILE, "plot": PLOT_FILE, "report": REPORT_FILE}
SCORES = ["noise", "method", "level", "seed", "f1", "noisy_f1"]


@dataclass(frozen=True)
class Study:
    """`curves` has one row a trial, and `fits` one formula for each noise and method."""

    curves: pd.DataFrame
    fits: Fits
    trials_run: int
    trials_reused: int
    out: Path | None
    metric: str = "F1"  # what the `f1` columns hold: "accuracy" for whole texts
    notes: tuple[str, ...] = ()
    plot_format: str | None = None

    @property
    def files(self) -> dict[str, str]:
        names = with_plot_format(FILES, self.plot_format)
        return {kind: str(self.out / name) for kind, name in names.items()} if self.out else {}

    def __str__(self) -> str:
        first = self.curves.iloc[0]
        heading = (
            f"{first['corpus']}; {first['recipe']}: "
            f"{self.trials_run} trials run, {self.trials_reused} reused. "
            f"Scores are test {self.metric}."
        )
        table = str(self.fits) if self.fits else self.curves[SCORES].round(2).to_string(index=False)
        files = "\n".join(f"{kind + ':':<10}{path}" for kind, path in self.files.items())
        return "\n\n".join(filter(None, [heading, table, " ".join(self.notes), files]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.fits._repr_html_() if self.fits else self.curves[SCORES].to_html(index=False)

    def to_dict(self) -> dict[str, Any]:
        counts = {"trials_run": self.trials_run, "trials_reused": self.trials_reused}
        return counts | {"metric": self.metric} | self.fits.to_dict() | {"files": self.files}

    def to_frame(self) -> pd.DataFrame:
        return self.curves.copy()

    def plot(self) -> Any:
        return self.fits.plot()


@spelled_out
def study(
    corpus: CorpusSource = None,
    *,
    noise: Noises | None = None,
    levels: Levels | None = None,
    seeds: int = 1,
    seed: int = 0,
    methods: Methods = "ce",
    out: PathLike | None = None,
    plot_format: str | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Study:
    """Measure how F1 falls with the noise level, for each noise and method.

    With no `levels`, each curve picks its own. Every level is trained with `seeds` seeds, from
    `seed` up. With `out`, trials are journalled there and the same call resumes; `force`
    replaces results that were edited. `methods` are as in `compare`. `model` may be your own: an
    estimator, a function `seed -> estimator`, or `file.py:name`.
    `options` are those of training and of `load_corpus`.
    """
    training, reading = only(TrainingOptions, options), only(CorpusOptions, options)
    fixed_levels = None if levels is None else parse_levels(levels)
    if seeds < 1 or seed < 0:
        raise InputError(f"seeds is {seeds} and seed is {seed}; give at least 1 and at least 0")
    refuse_corpus_folder(out, corpus)
    files = with_plot_format(FILES, plot_format)
    outputs = results_folder(
        "study", out, files.values(), inputs=[corpus, noise, *reading.values()], force=force
    )
    loaded = open_corpus(corpus, seed=seed, out=out, **reading).corpus
    noises = parse_noises(noise, loaded.train)
    trainers = parse_methods(methods, loaded.task)
    curves = [_Curve(each, method, []) for each in noises for method in trainers]
    with Runner(loaded, out, **training) as runner:
        check_methods(trainers, runner.recipe)
        _measure(runner, curves, fixed_levels, range(seed, seed + seeds))
    for curve in curves:
        curve.warn_if_unreached()
    table = pd.concat([curve.table() for curve in curves], ignore_index=True)
    if not table["f1"].any():
        message = "every trial scored 0: the model learned nothing; check the labels and the recipe"
        warnings.warn(message, NoiseperfWarning, stacklevel=2)
    folder = None if out is None else Path(out)
    notes = tuple(dict.fromkeys(filter(None, (curve.told() for curve in curves))))
    counts = runner.trials_run, runner.trials_reused
    result = Study(
        table, fit_curves(table), *counts, folder, metric_of(loaded.task), notes, plot_format
    )
    if folder:
        page = study_page(table, result.fits, noises)
        page.text(" ".join(notes))
        given = {"noise": noise, "levels": levels, "seeds": seeds, "seed": seed, "methods": methods}
        page.reproduce(
            "noiseperf study", corpus, loaded, **given, out=out, plot_format=plot_format, **options
        )
        with outputs.writing():
            write_table(table, folder / CURVES_FILE)
            save_fits(result.fits, folder / FORMULAS_FILE)
            write_figure(result.plot(), folder / files["plot"])
            page.write(folder / REPORT_FILE)
    return result


@dataclass
class _Curve:
    noise: Noise
    method: MethodName
    records: list[Record]

    def trial(self, corpus: Corpus, level: float, seed: int) -> Trial:
        options = self.method.defaults_for(corpus)
        return Trial(self.noise, level, seed, self.method, options)

    def told(self) -> str:
        """A curve is flattered by what its method knew."""
        truths = {"rate": "the true rate", "matrix": "the true matrix", "clean": "clean samples"}
        need = None if "noise_rate" in self.method.settings else self.method.kind.needs
        used = any(map(used_what_it_was_told, self.records))
        return f"{self.method} was given {truths[need]}." if need and used else ""

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.records).sort_values(["level", "seed"])

    def next_levels(self) -> list[float]:
        return next_levels(*([record[name] for record in self.records] for name in ("level", "f1")))

    def warn_if_unreached(self) -> None:
        """A mix of span errors can run out of entities to damage."""
        top = max(self.records, key=lambda record: record["level"])
        if isinstance(self.noise, SpanNoise) and top["entity_noise"] < 100 * top["level"] - 2:
            warnings.warn(
                f"{self.noise.name} reaches only {top['entity_noise']:.0f} points of entity noise "
                f"at level {top['level']:g}; the entity_noise column has what each trial got",
                NoiseperfWarning,
                stacklevel=3,
            )


def _measure(
    runner: Runner, curves: list[_Curve], levels: list[float] | None, seeds: range
) -> None:
    """Each round waits for all of the last, so the order in which trials end changes nothing."""
    wanted = [levels or curve.next_levels() for curve in curves]
    while any(wanted):
        plan = [
            (curve, curve.trial(runner.corpus, level, seed))
            for curve, its_levels in zip(curves, wanted, strict=True)
            for level in its_levels
            for seed in seeds
        ]
        still_open = [curve for curve, its in zip(curves, wanted, strict=True) if its]
        at_most = sum(MAX_LEVELS * len(seeds) - len(curve.records) for curve in still_open)
        trials = [trial for _, trial in plan]
        records = runner.run(trials, more_to_come=0 if levels else at_most - len(plan))
        for (curve, _), record in zip(plan, records, strict=True):
            curve.records.append(record)
        wanted = [] if levels else [curve.next_levels() for curve in curves]
