"""Train one model on a corpus's own labels, score it and save it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.label_sets import unite
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.metrics import count
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource, open_corpus
from noiseperf.models.methods.names import MethodName, MethodSource, check_methods, parse_methods
from noiseperf.models.portable import ENCODER, LSTM, portable_class
from noiseperf.models.recipes import OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.options import GROUPS, SOURCES, Options, Progress, public
from noiseperf.quality.side_information import (
    SideInformation,
    parse_matrix,
    parse_rate,
    read_clean_sample,
)
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import refuse_corpus_folder
from noiseperf.training.folder import claim
from noiseperf.training.model import TrainedModel
from noiseperf.training.result import Training
from noiseperf.training.tokens import joiners_of

logger = logging.getLogger(__name__)

FLAGS = {"rate": "--noise-rate", "matrix": "--matrix", "clean": "--clean-sample"}


@public(*GROUPS)
def train(
    corpus: CorpusSource = None,
    *,
    out: PathLike | None = None,
    method: MethodSource = "ce",
    noise_rate: float | str | None = None,
    matrix: TransitionMatrix | PathLike | None = None,
    clean_sample: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Training:
    """Train on the corpus's training labels and, with `out`, save the model in that folder.

    One file is used whole. A test split is only scored, and the model holds nothing of it.
    `method` is one of `compare`'s, or a loss of your own; `noise_rate`, `matrix` and
    `clean_sample` are as there. The other options are as in `study`, but the model trains in this
    process: `jobs` and `scheduler` serve the cross-validation that estimates a rate or matrix.
    """
    options = Options(**shared)
    if seed < 0:
        raise InputError(f"seed is {seed}; give 0 or more")
    refuse_corpus_folder(out, corpus)
    rate = parse_rate(noise_rate)
    loaded = open_corpus(corpus, options, seed=seed, cut=False)
    seen = _training_only(loaded)
    name = _one_method(method, seen, {"rate": rate, "matrix": matrix, "clean": clean_sample})
    clean = None
    if clean_sample is not None:
        clean = read_clean_sample(clean_sample, options).units(seen.train)
    side_information = SideInformation(rate, parse_matrix(matrix, seen.labels), clean, options)
    with Runner(seen, None, options) as runner:
        recipe = runner.recipe
        kind = ENCODER if recipe.is_encoder else LSTM
        if out is not None and isinstance(recipe, OwnRecipe):
            raise InputError(
                f"your model {recipe.model} is yours to save, as noiseperf stores no pickle; leave "
                "out --out to train and score it, and in Python, save nf.train(...).model"
            )
        if isinstance(recipe, OwnRecipe) and name.name == "o-bias":
            raise InputError(
                f"o-bias shifts predictions, which your fitted {recipe.model} would not do; "
                "measure it with `noiseperf compare`, and train without --method"
            )
        if out is not None:
            sources = [recipe.model, recipe.vectors]
            inputs = [
                corpus,
                matrix,
                clean_sample,
                *options.given(SOURCES).values(),
                *_files_of(sources),
            ]
            claim(Path(out), portable_class(kind).files, inputs=inputs, force=force)
        check_methods([name], recipe)
        told, mark = side_information.tell(name, Trial(None, seed=seed), runner)
        for note in side_information.notes():
            logger.info("%s", note)
        fitted = _fit(runner, name, name.defaults_for(seen) | told, seed, options.progress)
    described = f"{name}, given {mark}" if mark else str(name)
    if isinstance(recipe, OwnRecipe):
        model, label = fitted.estimator, fitted.label
    else:
        joiners = joiners_of(seen.train.tokens) if isinstance(seen.train, SpanLabels) else ""
        network = portable_class(kind).of(fitted.without_hooks(seen.train), seen.labels)
        model = TrainedModel(seen.task, seen.labels, str(recipe), described, joiners, network)
        label = model.label
        if out is not None:
            model.save(out, force=force)
    counts = None
    if loaded.test is not None and len(loaded.test.spans()):
        blank = replace(loaded.test, labels=seen.labels).relabel(np.zeros_like(loaded.test.classes))
        counts = count(*unite([loaded.test, label(blank)]))
    folder = None if out is None else str(out)
    sizes = len(seen.train), len(loaded.test or ())
    return Training(
        model, seen.task, str(recipe), described, *sizes, counts, "test" in loaded.clean, folder
    )


def _training_only(corpus: Corpus) -> Corpus:
    """With no other split's words, nor a label that only another split has."""
    split = corpus.train
    used = np.union1d(split.classes, np.array([0] * (split.task == "tagging"), np.int64))
    if split.task != "choice":
        labels = tuple(split.labels[index] for index in used)
        split = replace(split, labels=labels, classes=np.searchsorted(used, split.classes))
    if len(split.labels) < 2:
        raise InputError(
            f"{corpus.name} has only the label {split.labels[0]} to train on; "
            "check the file, or name the right column with --label-column"
        )
    return replace(corpus, train=split, dev=None, test=None, clean=frozenset(), unsplit=False)


def _one_method(method: MethodSource, corpus: Corpus, given: dict[str, object]) -> MethodName:
    name, *others = parse_methods(method, corpus.task)
    if others:
        raise InputError("train takes one method; `noiseperf compare` helps to choose it")
    for need, value in given.items():
        if value is not None and need != name.kind.needs:
            raise InputError(f"{name} has no use for {FLAGS[need]}; leave it out, or see --method")
    return name


def _files_of(sources: list[str | None]) -> list[Path]:
    """An encoder's or vector file's own files are inputs, so --out never replaces them."""
    paths = [Path(source) for source in sources if source]
    return [*paths, *(file for path in paths for file in path.glob("*"))]


def _fit(
    runner: Runner, name: MethodName, told: dict[str, Any], seed: int, progress: Progress | None
) -> Any:
    from noiseperf.models.methods.setting import Setting, build_method

    given, epochs = runner.corpus.train, runner.recipe.epochs
    # The first weights and batches of a study's trial at level 0, so that its score is this one's.
    seed = Trial(parse_noise("uni", given.labels), 0, seed).training_seed
    method = build_method(name, told, Setting(given, None, None, runner.recipe, seed))
    learner, done = runner.learner, iter(range(epochs + 1))

    def report(_: object = None) -> None:
        if progress:
            progress(next(done), epochs)

    report()
    return learner.train(given, seed=seed, method=method, after_epoch=report)
