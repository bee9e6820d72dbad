"""From a noisy corpus to how noisy it is, what that costs, and what to do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.models.hub import SCRATCH
from noiseperf.models.recipes import OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.options import GROUPS, REVIEWING, Options, public
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.files import Audits, audit_paths, options_for
from noiseperf.quality.audit.reviews import Reviewed
from noiseperf.quality.correction.features import further_labellings
from noiseperf.quality.crossfit.folds import train_folds
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.quality.diagnosis.clean_test import measure_on_test
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.remedies import look_ahead
from noiseperf.quality.diagnosis.result import FILES, Diagnosis
from noiseperf.quality.diagnosis.steps import compare_command, judge, next_step
from noiseperf.quality.evaluation.systems import Renames, Systems, as_flags
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike, is_path
from noiseperf.store.outputs import results_folder, with_plot_format


@public(*GROUPS, REVIEWING)
def diagnose(
    corpus: CorpusSource = None,
    *,
    audit: Audits = None,
    reviewed: Reviewed = None,
    probabilities: ProbabilitySource | None = None,
    predictions: Systems = None,
    predicted_column: str | int | None = None,
    rename: Renames = None,
    clean_f1: float | None = None,
    confidence: float = 0.9,
    fail_above: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    plot_format: str | None = None,
    force: bool = False,
    **shared: Any,
) -> Diagnosis:
    """Estimate the noise in all of a corpus's splits, but for a clean `test` or `dev` file.

    `audit` is the corrected file of `noiseperf.audit`, or a list of them, one for each round;
    `reviewed` says how many items of the last one were reviewed, if not all. `probabilities` are
    your own model's, out of fold, in place of training folds. `predictions` are further labellings
    of the items, as in `evaluate`, to serve as evidence. `clean_f1` is what the model scores when
    trained on clean labels, if you know. `fail_above` is the most noise that you accept, on 0-100:
    see the result's `gate`. With `out`, the suspects, matrix, plot and report are written there;
    `plot_format` is png (the default), svg or pdf. The other options are those of training (model,
    vectors, jobs, ...) and of `load_corpus`.
    """
    _check(clean_f1, confidence, fail_above)
    options, audits = options_for(audit, Options(**shared)), audit_paths(audit)
    audited = open_audited(corpus, options, probabilities, seed, confidence)
    audited = audited.with_predictions(predictions, predicted_column, rename)
    audited = audited.with_reviews(audits, reviewed)
    inputs = [*audited.corpus.paths, *(audited.read.inputs if audited.read else []), probabilities]
    files = with_plot_format(FILES, plot_format).values()
    outputs = results_folder("estimate-noise", out, files, inputs=inputs, force=force)
    if probabilities is not None and not options.vectors:  # then the correction fetches nothing
        audited = replace(audited, options=replace(options, vectors=SCRATCH, model=None))

    with Runner(audited.corpus.pooled, None, options) as runner:
        evidence = gather_evidence(runner, audited, clean_f1)
    reviews = audited.reviews if audits else None
    unconfirmed = bool(reviews and reviews.unconfirmed)
    gate = None if fail_above is None else judge(evidence, fail_above, unconfirmed)
    shared = {"probabilities": probabilities if is_path(probabilities) else None, **shared}
    shared |= as_flags(predictions, None, predicted_column, rename)
    call = Call(corpus, audited.corpus, audits, shared, reviewed)
    result = Diagnosis(
        recipe=_recipe(evidence, runner, trains=probabilities is None),
        own_probabilities=probabilities is not None,
        command=compare_command(evidence, call, isinstance(runner.recipe, OwnRecipe)),
        out=None if out is None else Path(out),
        _evidence=evidence,
        _reviews=reviews,
        _step=next_step(evidence, gate, call),
        _issues=_issues(evidence, audited),
        _gate=gate,
        _plot_format=plot_format,
    )
    if result.out:
        from noiseperf.quality.diagnosis.page import write_diagnosis

        arguments: dict[str, Any] = {"audit": audits or None, "reviewed": reviewed or None}
        arguments |= {**shared, "probabilities": probabilities, "clean_f1": clean_f1}
        arguments |= {"confidence": confidence, "fail_above": fail_above, "seed": seed}
        arguments |= {"out": out, "plot_format": plot_format}
        with outputs.writing():
            write_diagnosis(result, result.out, corpus, arguments)
    return result


def gather_evidence(runner: Runner, audited: AuditedCorpus, clean_f1: float | None) -> Evidence:
    """All the training of a diagnosis. An audit that is not confirmed counts as none."""
    corpus, seed, confidence = audited.corpus, audited.seed, audited.confidence
    trains, tested = audited.probabilities is None, runner.corpus.test is not None
    reviews = audited.reviews if audited.read and not audited.reviews.unconfirmed else None
    # With no review to go by, the model that the user named is the judge: nothing stands in for it.
    named = trains and audited.options.model is not None and not audited.read
    folds = train_folds(runner, corpus.given, seed) if named else audited.folds
    outlook = look_ahead(runner, audited) if reviews and (trains or tested) else None
    halves = not outlook and (clean_f1 is None or corpus.task != "tagging")
    test = measure_on_test(runner, seed, halves=halves) if tested else None
    if outlook and test and (known := test.clean_f1(clean_f1, confidence)):
        outlook = replace(outlook, measured_lost=test.lost(known))
    return Evidence(corpus, folds, test, reviews, outlook, clean_f1, confidence)


def _recipe(evidence: Evidence, runner: Runner, trains: bool) -> str | None:
    tried = bool(evidence.outlook or evidence.test)
    if evidence.folds.of_truth is not None:
        for_cost = f"; for the cost, {runner.recipe}" * tried
        return f"a linear model and neighbours, on sentence embeddings{for_cost}"
    return str(runner.recipe) if trains or tried else None


def _issues(evidence: Evidence, audited: AuditedCorpus) -> LabelIssues:
    """Of the unreviewed items; by what the reviews teach, if held-out ones bear that out."""
    if evidence.reviews and audited.correction.is_trusted:
        return audited.correction.issues
    issues = evidence.folds.issues_with(further_labellings(audited.corpus), audited.corpus.votes)
    return issues.accepting(evidence.reviews.sample.rows) if evidence.reviews else issues


def _check(clean_f1: float | None, confidence: float, limit: float | None) -> None:
    checked_confidence(confidence)
    if clean_f1 is not None and not 0 < clean_f1 <= 100:
        raise InputError(f"clean_f1 must be above 0 and at most 100; got {clean_f1:g}")
    if limit is not None and not 0 <= limit < 100:
        raise InputError(f"fail_above is {limit:g}; give a noise from 0 to below 100, such as 10")
