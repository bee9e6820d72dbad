"""From a corpus and its audits to the same corpus with better labels."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count
from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.formats.table_writing import write_table
from noiseperf.formats.writing import Copy
from noiseperf.models.recipes import OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.options import GROUPS, REVIEWING, Options, public
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.files import Audits, audit_paths, options_for
from noiseperf.quality.audit.left import NEXT_SIZE, noise_left
from noiseperf.quality.audit.reviews import Reviewed
from noiseperf.quality.correction.held_out import scores_after_repair
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.quality.evaluation.systems import Renames, Systems
from noiseperf.quality.repair.changes import changes_table
from noiseperf.quality.repair.result import HeldOutEdits, Repair
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

FIRST_SIZE = 100


@public(*GROUPS, REVIEWING)
def repair(
    corpus: CorpusSource = None,
    *,
    audit: Audits = None,
    out: PathLike | None = None,
    reviewed: Reviewed = None,
    reviewed_only: bool = False,
    predictions: Systems = None,
    predicted_column: str | int | None = None,
    rename: Renames = None,
    scores: bool | None = None,
    probabilities: ProbabilitySource | None = None,
    confidence: float = 0.9,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Repair:
    """Learn from the corrected files of `noiseperf.audit` how the labels go wrong, and mend them.

    `audit` is a file or folder, or those of all the rounds. `reviewed` is how many items of the
    last audit were reviewed, if not all. Reviewed items keep the reviewers' labels; with
    `reviewed_only`, nothing else changes, and nothing else ever does in a dev or test split. With
    `out`, the corpus is written there in its own format, and the changes to OUT.changes.csv.
    `predictions` are further labellings of the items, as in `evaluate`, to serve as evidence.

    With `scores`, the model is trained on the labels before and after, and scored on a clean `test`
    file or else by the reviews. That is the default, except that without a test file an encoder,
    your own model, `probabilities` and `reviewed_only` give no scores. To mend the labels, an
    encoder is read from, frozen. The other options are those of training and of `load_corpus`.
    """
    checked_confidence(confidence)
    audited = open_audited(
        corpus, options_for(audit, Options(**shared)), probabilities, seed, confidence
    )
    shared = {"probabilities": probabilities, "seed": seed or None, **shared}
    call = Call(corpus, audited.corpus, audit_paths(audit), shared, reviewed)
    if not call.audits:
        raise InputError(
            "a repair learns from labels that you have corrected, and no --audit was given. "
            f"Draw some with `{call.audit(min(FIRST_SIZE, audited.undrawn))}`, correct that file, "
            "and give it as --audit"
        )
    audited = audited.with_predictions(predictions, predicted_column, rename)
    audited = audited.with_reviews(audit, reviewed)
    result = repair_at(audited, call, out, reviewed_only, force)
    return result if scores is False else _scored(result, audited, asked=bool(scores))


def repair_at(
    audited: AuditedCorpus,
    call: Call,
    out: PathLike | None,
    reviewed_only: bool = False,
    force: bool = False,
) -> Repair:
    corpus, read = audited.corpus, audited.read
    assert read is not None
    copy = None if out is None else Copy(corpus, Path(out))
    # The table comes first, so that the ledger lies beside it and not in the corpus.
    paths = [changes_path(copy.out), *copy.paths] if copy else []
    inputs = [*corpus.paths, *call.options.values(), *read.inputs]
    outputs = Outputs("repair", paths, inputs=inputs, force=force)

    reviews = audited.reviews
    correction = None if reviewed_only or reviews.unconfirmed else audited.correction
    repaired = (
        audited.repaired if correction else corpus.given.put(reviews.sample.rows, reviews.true)
    )
    left = None
    if not reviews.unconfirmed:
        left = (
            audited.left()
            if correction
            else noise_left(reviews, audited.noise, None, audited.confidence)
        )
    uncovered = min(int((~reviews.covered & reviews.undrawn).sum()), NEXT_SIZE)
    next_size = uncovered or (left.next_size if left and left.worth_a_round else 0)
    own = corpus if reviews.own_labels is None else corpus.with_given(reviews.own_labels)
    result = Repair(
        corpus=corpus.with_given(repaired).detached(),
        changes=changes_table(own, repaired, reviews.sample.rows, correction),
        reviewed=len(reviews.sample.rows),
        left=left,
        held_out=_held_out_edits(correction) if correction else None,
        out=copy.out if copy else None,
        changes_file=paths[0] if copy else None,
        command=call.audit(min(max(next_size, 2), audited.undrawn)) if next_size else None,
        batch_differs=not reviews.unconfirmed and audited.batch_differs,
        used_predictions=correction.uses_labellings if correction and corpus.labellings else None,
        _repaired=repaired,
        _reviews=reviews,
    )
    if copy:
        with outputs.writing():
            copy.write(repaired)
            write_table(result.changes, paths[0])
    return result


def _scored(result: Repair, audited: AuditedCorpus, asked: bool) -> Repair:
    """With what the model scores when it learns from the given labels, and from the repaired."""
    corpus, reviews = audited.corpus.pooled, audited.reviews
    by_default = audited.probabilities is None
    if corpus.test is None and not (result.held_out and (asked or by_default)):
        return result
    with Runner(corpus, None, audited.options) as runner:
        if corpus.test is not None:
            given = corpus.train if reviews.own_labels is None else reviews.own_labels
            score = partial(_test_score, runner.require_test(), audited.seed)
            before, after = runner.map([partial(score, x) for x in (given, result._repaired)])
            return replace(result, f1_before=before, f1_after=after)
        if (isinstance(runner.recipe, OwnRecipe) or runner.recipe.is_encoder) and not asked:
            return result
        found = scores_after_repair(
            runner,
            audited.correction,
            reviews.sample,
            seed=audited.seed,
            confidence=audited.confidence,
            covered=reviews.covered,
        )
    if found is None:
        return result
    return replace(result, f1_before=found.before.value, f1_after=found.after.value, scores=found)


def changes_path(out: Path) -> Path:
    return Path(f"{out if out.name else out.resolve()}.changes.csv")


def _held_out_edits(correction: CorrectionModel) -> HeldOutEdits:
    edits = correction.held_out_edits
    gains = edits.gains(correction.true)
    if correction.is_trusted:
        gains = gains[correction.trusted(edits, correction.held_out)]
    return HeldOutEdits(int((gains > 0).sum()), int((gains < 0).sum()), correction.is_trusted)


def _test_score(test: Labels, seed: int, labels: Labels, learner: "Learner") -> float:
    return count(test, learner.train(labels, seed=seed).label(test)).f1
