"""Train one model on a corpus's labels, as given or as repaired; score it and save it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.metrics import count
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.models.methods.names import MethodName, MethodSource, check_methods, parse_methods
from noiseperf.models.recipes import OwnRecipe, Recipe
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.matrix import TransitionMatrix
from noiseperf.options import GROUPS, REVIEWING, SOURCES, Options, public
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.files import Audits, audit_paths, options_for
from noiseperf.quality.audit.reviews import Reviewed
from noiseperf.quality.loading import open_splits
from noiseperf.quality.side_information import (
    CleanSample,
    SideInformation,
    parse_matrix,
    parse_rate,
)
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import refuse_corpus_folder
from noiseperf.training.by_review import cross_validate
from noiseperf.training.choosing import announce, candidates, choose, worth_trying
from noiseperf.training.folder import claim
from noiseperf.training.model import LEARNED, saved_class
from noiseperf.training.result import Training
from noiseperf.training.run import TrainingRun, within
from noiseperf.training.scores import (
    after_repair,
    items_a_second,
    labelled_by,
    score_on_test,
)

logger = logging.getLogger(__name__)

FLAGS = {"rate": "--noise-rate", "matrix": "--matrix", "clean": "--clean-sample"}


@public(*GROUPS, REVIEWING)
def train(
    corpus: CorpusSource = None,
    *,
    out: PathLike | None = None,
    audit: Audits = None,
    reviewed: Reviewed = None,
    confidence: float = 0.9,
    optimize: Literal["accuracy", "speed"] | None = None,
    method: MethodSource = "ce",
    noise_rate: float | str | None = None,
    matrix: TransitionMatrix | PathLike | None = None,
    clean_sample: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Training:
    """Train on the corpus's training labels and, with `out`, save the model in that folder.

    Held-out items choose the model and its epochs: the most accurate, or with `optimize="speed"`,
    the best that labels quickly. Without `optimize`, any option of a recipe names one model.
    One file is used whole. A dev split only calibrates the probabilities, and a test split is only
    scored.
    With `audit` and `reviewed`, as in `repair`, the labels are repaired first, and the model's true
    score before and after that is measured: on a clean `test` file, or else by the reviews.
    Where the reviewed items alone train a better model than the repaired corpus, it is that one.
    `method` is one of `compare`'s, or a loss of your own; `noise_rate`, `matrix` and
    `clean_sample` are as there. The other options are as in `study`, but the model trains in this
    process: `jobs` and `scheduler` serve an encoder's reading, and cross-validation.
    """
    options = options_for(audit, Options(**shared))
    checked_confidence(confidence)
    if seed < 0:
        raise InputError(f"seed is {seed}; give 0 or more")
    refuse_corpus_folder(out, corpus)
    rate, audited = parse_rate(noise_rate), None
    if audit_paths(audit) or reviewed:
        audited = open_audited(corpus, options, None, seed, confidence)
        audited = audited.with_reviews(audit, reviewed)
    loaded = audited.corpus if audited else open_splits(corpus, options, seed=seed, cut=False)
    given: dict[str, object] = {"rate": rate, "matrix": matrix, "clean": clean_sample}
    name, backbones = _one_method(method, loaded, given), candidates(loaded, options, optimize)
    _check(name, backbones[0].recipe, out, audited)
    sources = (*loaded.paths, *(audited.read.inputs if audited and audited.read else []))
    if out is not None:
        richest = backbones[-1].recipe
        named = [corpus, matrix, clean_sample, *options.given(SOURCES).values()]
        files = [*saved_class(richest.is_encoder).files(richest), LEARNED]
        claim(Path(out), files, inputs=[*named, *sources, *_files_of(richest)], force=force)
    if audited:
        loaded = loaded.with_given(audited.repaired)

    seen, clean = _training_only(loaded), None
    test, clean_test = loaded.test, "test" in loaded.clean
    scorable = test if test and len(test.spans()) else None
    backbones = worth_trying(backbones, seen.train, seed)
    if len(backbones) > 1:
        announce(backbones, trainings=1 if audited is None else 11 if clean_test else 13)
    if clean_sample is not None:
        clean = CleanSample(clean_sample, options).units(seen.train)
    side_information = SideInformation(rate, parse_matrix(matrix, seen.labels), clean, options)
    with Runner(seen, None, options, model=backbones[0].recipe) as runner:
        told, mark = side_information.tell(name, Trial(None, seed=seed), runner)
    for note in side_information.notes():
        logger.info("%s", note)
    runs = [
        TrainingRun(
            Runner(seen, None, options, model=each.recipe).learner,
            *(seen.train, name, name.defaults_for(seen) | told, seed),
            may_stop=each.may_memorise or (each.may_stop and bool(backbones[1:] or audited)),
        )
        for each in backbones
    ]
    run, tried = choose(runs, audited, options.progress)
    whole = next(each for each in runs if each.recipe.model == run.recipe.model)
    review = cross_validate(audited, whole, not (scorable and clean_test)) if audited else None
    if review and review.alone:
        run, tried = review.on_reviews(whole), [each for each in tried if each.on == "held-out"]
    elif (epochs := run.recipe.epochs) < (most := whole.recipe.epochs):
        logger.info("Held-out items say to stop after %d epochs, of at most %d", epochs, most)
    described = f"{name}, given {mark}" if mark else str(name)
    described += " with soft targets" * bool(run.targets)

    if isinstance(run.recipe, OwnRecipe):
        fitted = run.fit(options.progress)
        model, label = fitted.estimator, fitted.label
    else:
        model = replace(run.portable(options.progress), method=described, sources=sources)
        model = replace(model, calibration=run.calibration(model.through_cache(options), loaded))
        label = model.label
        if out is not None:
            model.save(out, force=force)

    tested = labelled_by(label, seen.labels, scorable) if scorable else None
    repaired = None
    if audited:
        repaired = after_repair(audited, whole, tested if clean_test else None, review)
    return Training(
        *(model, seen.task, seen.train.metric, str(run.recipe), described),
        *(len(run.given), len(test or ()), count(*tested) if tested else None, clean_test),
        out=None if out is None else str(out),
        confidence=confidence,
        on_test=score_on_test(*tested, confidence) if tested and clean_test else None,
        repaired=repaired,
        tried=(*tried, *(review.tried if review else ())),
        speed=items_a_second(model, seen.train) if backbones[1:] else None,
    )


def _check(
    name: MethodName, recipe: Recipe, out: PathLike | None, audited: AuditedCorpus | None
) -> None:
    if audited and name.kind.needs in ("matrix", "clean"):
        raise InputError(
            f"{name} would correct for noise that the repair has taken out; "
            "leave out --method, or --audit"
        )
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
    check_methods([name], recipe)


def _training_only(corpus: Corpus) -> Corpus:
    """With no other split's words, nor a label that only another split has."""
    split = corpus.train
    used = np.union1d(split.classes, np.arange(split.first_class))
    if split.task != "choice":
        split = within(split, tuple(split.labels[index] for index in used))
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


def _files_of(recipe: Recipe) -> list[Path]:
    """An encoder's or vector file's own files are inputs, so --out never replaces them."""
    paths = [Path(source) for source in (recipe.model, recipe.vectors) if source]
    return [*paths, *(file for path in paths for file in path.glob("*"))]
