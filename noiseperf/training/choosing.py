"""Which model `train` keeps: each candidate is tried on held-out items, and the best one wins."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noiseperf.corpus.arrays import Floats, Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import unmatched
from noiseperf.errors import InputError
from noiseperf.models.backbone import Backbone
from noiseperf.models.hub import encoder_beside
from noiseperf.models.recipes import CONTEXT, QUICK, token_count
from noiseperf.models.states import about
from noiseperf.options import RECIPE, Options, Progress
from noiseperf.quality.audit.audited import AuditedCorpus
from noiseperf.training.run import TrainingRun

if TYPE_CHECKING:
    from noiseperf.models.stopping import Part
    from noiseperf.models.targets import Targets

logger = logging.getLogger(__name__)

CANDIDATES = {"accuracy": ("bilstm", "bilstm-wide", CONTEXT), "speed": ("bilstm", QUICK)}
# The tokens that an encoder reads in about ten core-minutes.
MOST_READ = {"tagging": 500_000, "classification": 1_500_000}
TOKENS_A_SECOND = {"bilstm": 300_000, CONTEXT: 30_000}  # in training on one core, roughly
OTHERS_A_SECOND = 70_000
BYTES_A_WORD = 7  # where no spaces part the words
REVIEWED_WEIGHT = 3


def candidates(corpus: Corpus, options: Options, optimize: str | None) -> list[Backbone]:
    """The cheapest first. Any flag of a recipe names one model, unless `optimize` is given too."""
    if optimize not in (None, *CANDIDATES):
        raise InputError(f"optimize is {optimize!r}; give {' or '.join(CANDIDATES)}")
    if optimize and options.model:
        raise InputError("--optimize chooses the model; leave it out, or --model")
    plain = Backbone(corpus, options)
    if not optimize and (options.given(RECIPE) or corpus.generated):
        return [plain]
    names = list(CANDIDATES[optimize or "accuracy"])
    written = sum(len(text.encode(errors="replace")) for text in corpus.train.texts)
    tokens = max(token_count(corpus.train), written // BYTES_A_WORD)
    if CONTEXT in names and not encoder_beside(str(plain.recipe.vectors), corpus.task):
        names.remove(CONTEXT)
    if CONTEXT in names and tokens > MOST_READ[corpus.task]:
        names.remove(CONTEXT)
        logger.info(
            "An encoder would take long to read about %s words, so only word vectors are tried; "
            "--model %s reads them all the same",
            *(f"{tokens:,}", CONTEXT),
        )
    return [plain, *(Backbone(corpus, replace(options, model=name)) for name in names[1:])]


def worth_trying(backbones: list[Backbone], given: Labels, seed: int) -> list[Backbone]:
    """Only the first, where held-out items could not choose; no encoder is then fetched."""
    from noiseperf.models.stopping import first_folds

    if not backbones[1:] or first_folds(given, seed):
        return backbones
    logger.info(
        "The corpus is too small for held-out items to choose a model, so it gets %s; "
        "--model names another",
        backbones[0].recipe.model,
    )
    return backbones[:1]


def announce(backbones: Sequence[Backbone], trainings: int) -> None:
    """`trainings` is how often the costliest model trains, beside every candidate's own trial."""
    recipes = [each.recipe for each in backbones]
    seconds = [x.epochs / TOKENS_A_SECOND.get(x.model, OTHERS_A_SECOND) for x in recipes]
    total = token_count(backbones[0].corpus.train) * (sum(seconds) + trainings * max(seconds))
    logger.info(
        "Trying %d models on held-out items, and training the best, will take %s%s",
        *(len(recipes), about(total)),
        " beside the time to read the text" if recipes[-1].context else "",
    )


class Tried(NamedTuple):
    name: str
    on: str  # held-out, reviewed or cross-validated items
    score: float  # F1 or accuracy, on 0-100


def choose(
    runs: Sequence[TrainingRun], audited: AuditedCorpus | None, progress: Progress | None
) -> tuple[TrainingRun, list[Tried]]:
    """Folds of the labels choose the model. Any reviews then choose its targets and its epochs.

    The reviews cannot choose the model too. The repair has spread their words' labels through the
    corpus, which flatters a model that goes by words alone.
    """
    from noiseperf.models.stopping import first_folds

    whole, run = runs[0], None
    tried: list[Tried] = []
    if runs[1:]:
        named = {each.recipe.model: each for each in runs}
        run, tried = _best(named, first_folds(whole.given, whole.seed), None, progress)
        whole = named[tried[0].name]
    if audited and audited.learns and whole.recipe.is_bilstm:
        rows, weights = reviewed_rows(audited)
        ways = {"repaired labels": whole}
        if str(whole.method) == "ce" and audited.correction.is_trusted:
            ways["soft targets"] = replace(whole, targets=_targets(audited, whole))
        if (whole.may_stop or len(ways) > 1) and (parts := _held_out(whole.given, rows)):
            best, on_reviews = _best(ways, parts, weights, progress)
            tried += on_reviews
            if run is None or best.targets or best.recipe != run.recipe:
                run = best  # else that run, whose folds serve the calibration
    return run or whole.stopped_in_time(), tried


def _best(
    runs: dict[str, TrainingRun],
    parts: "list[Part]",
    weights: Floats | None,
    progress: Progress | None,
) -> tuple[TrainingRun, list[Tried]]:
    """Of equals, the first. Only reviewed items have `weights`, as they are not drawn evenly."""
    report = progress or (lambda done, total: None)
    found: dict[Tried, TrainingRun] = {}
    on, weight = ("held-out", 1.0) if weights is None else ("reviewed", weights)
    for name, whole in runs.items():
        report(len(found), len(runs))
        run, held_out = whole.tried_on(parts)
        if weights is None and run.recipe == whole.recipe:
            run = replace(run, on_folds=held_out)
        wrong, spans = np.hstack([unmatched(each.given, each.likeliest) for each in held_out])
        score = float(100 - 100 * (wrong * weight).sum() / (spans * weight).sum())
        found[Tried(name, on, score)] = run
    ranked = sorted(found, key=lambda each: -each.score)
    return found[ranked[0]], ranked


def _held_out(given: Labels, rows: Indices) -> "list[Part]":
    """These rows, and the others less their copies; nothing, if either has too few spans."""
    from noiseperf.models.stopping import FEWEST_SPANS

    groups = given.items.groups
    part = given.select(np.flatnonzero(~np.isin(groups, groups[rows]))), given.select(rows)
    return [part] if min(len(each.spans()) for each in part) >= FEWEST_SPANS else []


def reviewed_rows(audited: AuditedCorpus) -> tuple[Indices, Floats]:
    """Those of the training split, and how many items each stands for."""
    sample, weights = audited.reviews.sample, np.zeros(len(audited.corpus.given))
    weights[sample.rows] = sample.weights
    weights = weights[audited.corpus.split_rows["train"]]
    return np.flatnonzero(weights), weights[weights > 0]


def _targets(audited: AuditedCorpus, run: TrainingRun) -> "Targets":
    """The repair's probabilities, where it has a say; and the reviewed labels, weighing more."""
    from noiseperf.models.targets import Targets

    corpus, given = audited.corpus, run.given
    rows = np.arange(len(corpus.given))[corpus.split_rows["train"]]
    columns = [corpus.labels.index(label) for label in given.labels]
    soft = audited.correction.posterior.probabilities[corpus.given.units_of(rows)][:, columns]
    hard, unit_rows = np.eye(len(columns))[given.classes], given.items.unit_rows
    values = np.where(audited.kept[rows][unit_rows, None], hard, soft)
    reviewed = given.units_of(reviewed_rows(audited)[0])
    values[reviewed] = REVIEWED_WEIGHT * hard[reviewed]
    return Targets(given.items, values)
