"""Train one model on a corpus's own labels, score it and save it."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.label_sets import unite
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource, open_corpus
from noiseperf.models.methods.names import MethodName, MethodSource, check_methods, parse_methods
from noiseperf.models.recipes import OwnRecipe, Recipe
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
from noiseperf.training.calibration import Calibration, calibrate
from noiseperf.training.folder import claim
from noiseperf.training.model import LEARNED, TrainedModel, digests_of, saved_class
from noiseperf.training.result import Training
from noiseperf.training.tokens import Cutting

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner
    from noiseperf.models.loop import Method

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

    One file is used whole. A dev split only calibrates the probabilities, and a test split is only
    scored. Without `epochs`, held-out items say how long a small corpus trains.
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
    runner, paths = Runner(seen, None, options), loaded.paths
    recipe = runner.recipe
    _check(name, recipe, out)
    if out is not None:
        named = [corpus, matrix, clean_sample, *options.given(SOURCES).values()]
        files = [*saved_class(recipe.is_encoder).files, LEARNED]
        claim(Path(out), files, inputs=[*named, *paths, *_files_of(recipe)], force=force)
    with runner:
        told, mark = side_information.tell(name, Trial(None, seed=seed), runner)
        for note in side_information.notes():
            logger.info("%s", note)
        run = _Run(runner.learner, name, name.defaults_for(seen) | told, seed)
    if runner.backbone.may_memorise:
        run = run.stopped_in_time()
    fitted, recipe = run.fit(options.progress), run.learner.recipe
    described = f"{name}, given {mark}" if mark else str(name)
    if isinstance(recipe, OwnRecipe):
        model, label = fitted.estimator, fitted.label
    else:
        model = TrainedModel(
            *(seen.task, seen.labels, str(recipe), described),
            Cutting.of(seen.train.items) if seen.task == "tagging" else Cutting(),
            saved_class(recipe.is_encoder).of(fitted.without_hooks(seen.train), seen.train),
            learned=frozenset(digests_of(seen.train.items)),
            sources=tuple(paths),
        )
        model, label = replace(model, calibration=run.calibration(model, loaded)), model.label
        if out is not None:
            model.save(out, force=force)
    test, counts = loaded.test, None
    if test is not None and len(test.spans()):
        counts = count(*unite([test, label(replace(test.blank(), labels=seen.labels))]))
    return Training(
        *(model, seen.task, seen.train.metric, str(recipe), described),
        *(len(seen.train), len(test or ()), counts, "test" in loaded.clean),
        out=None if out is None else str(out),
    )


@dataclass(frozen=True)
class _Run:
    """A method and a seed on the learner's training labels, or on folds of them."""

    learner: "Learner"
    name: MethodName
    told: dict[str, Any]
    seed: int

    @property
    def given(self) -> Labels:
        return self.learner.corpus.train

    @property
    def training_seed(self) -> int:
        """That of a study's trial at level 0, which so has the same first weights and batches."""
        return Trial(parse_noise("uni", self.given.labels), 0, self.seed).training_seed

    def method_for(self, labels: Labels) -> "Method":
        from noiseperf.models.methods.setting import Setting, build_method

        setting = Setting(labels, None, None, self.learner.recipe, self.training_seed)
        return build_method(self.name, self.told, setting)

    def stopped_in_time(self) -> "_Run":
        from noiseperf.models.stopping import chosen_epochs, plainly

        most, kind = self.learner.recipe.epochs, self.name.kind
        method_for = plainly if kind.departs else self.method_for
        epochs = chosen_epochs(self.learner, self.given, method_for, self.seed)
        if (epochs := max(epochs, kind.min_epochs)) >= most:
            return self
        logger.info("Held-out items say to stop after %d epochs, of at most %d", epochs, most)
        return replace(self, learner=self.learner.with_epochs(epochs))

    def fit(self, progress: Progress | None) -> Any:
        epochs = self.learner.recipe.epochs
        done = iter(range(epochs + 1))

        def report(_: object = None) -> None:
            if progress:
                progress(next(done), epochs)

        report()
        method, seed = self.method_for(self.given), self.training_seed
        return self.learner.train(self.given, seed=seed, method=method, after_epoch=report)

    def calibration(self, model: TrainedModel, corpus: Corpus) -> Calibration | None:
        """On the dev split or, where a training is cheap, on folds."""
        from noiseperf.models.stopping import held_out_probabilities

        departs, held_out = self.name.kind.departs, []
        if corpus.dev is not None and ("dev" in corpus.clean or not departs):
            dev, start = _within(corpus.dev, model.labels), 0
            for part in model.probabilities(dev):
                rows = np.arange(start, start := start + len(part.given))
                held_out.append(replace(part, given=dev.select(rows)))
        elif self.learner.recipe.model.startswith("bilstm") and not departs:
            held_out = held_out_probabilities(self.learner, self.given, self.method_for, self.seed)
        if (found := calibrate(held_out)) is None:
            logger.info(
                "The model's probabilities are not calibrated; --dev FILE gives labels for it"
            )
        return found


def _check(name: MethodName, recipe: Recipe, out: PathLike | None) -> None:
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
    used = np.union1d(split.classes, np.array([0] * (split.task == "tagging"), np.int64))
    if split.task != "choice":
        split = _within(split, tuple(split.labels[index] for index in used))
    if len(split.labels) < 2:
        raise InputError(
            f"{corpus.name} has only the label {split.labels[0]} to train on; "
            "check the file, or name the right column with --label-column"
        )
    return replace(corpus, train=split, dev=None, test=None, clean=frozenset(), unsplit=False)


def _within(split: Labels, labels: tuple[str, ...]) -> Labels:
    """The items that have no other labels than these, over just these."""
    classes = np.array([labels.index(x) if x in labels else -1 for x in split.labels])[
        split.classes
    ]
    kept = np.flatnonzero(split.by_row(np.flatnonzero(classes < 0)) == 0)
    return replace(split, labels=labels, classes=classes).select(kept)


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
