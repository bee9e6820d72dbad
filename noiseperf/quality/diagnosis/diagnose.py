"""From a noisy corpus to how noisy it is, what that costs, and what to do."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError
from noiseperf.formats.loading import CorpusSource
from noiseperf.models.recipes import SCRATCH, OwnRecipe
from noiseperf.models.trials.runner import Runner
from noiseperf.options import GROUPS, REVIEWING, Options, public
from noiseperf.quality.audit.audited import AuditedCorpus, open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.files import Audits, audit_paths, options_for
from noiseperf.quality.audit.reviews import Reviewed
from noiseperf.quality.correction.features import build_features
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.folds import OutOfFold, train_folds
from noiseperf.quality.crossfit.issues import LabelIssues
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.quality.crossfit.voted import voted_issues
from noiseperf.quality.diagnosis.clean_test import CleanTest, measure_on_test
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.gate import checked_limit, judge
from noiseperf.quality.diagnosis.page import write_diagnosis
from noiseperf.quality.diagnosis.remedies import look_ahead
from noiseperf.quality.diagnosis.result import FILES, Diagnosis
from noiseperf.quality.diagnosis.steps import compare_command, next_step
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import results_folder, with_plot_format


@public(*GROUPS, REVIEWING)
def diagnose(
    corpus: CorpusSource = None,
    *,
    audit: Audits = None,
    reviewed: Reviewed = None,
    probabilities: ProbabilitySource | None = None,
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
    your own model's, out of fold, in place of training folds. `clean_f1` is what the model scores
    when trained on clean labels, if you know. `fail_above` is the most noise that you accept, on
    0-100: see the result's `gate`. With `out`, the suspects, matrix, plot and report are written
    there; `plot_format` is png (the default), svg or pdf. The other options are those of training
    (model, vectors, jobs, ...) and of `load_corpus`.
    """
    options = options_for(audit, Options(**shared))
    _check(clean_f1, confidence)
    checked_limit(fail_above)
    files = with_plot_format(FILES, plot_format)
    audited, audits = (
        open_audited(corpus, options, probabilities, seed, confidence),
        audit_paths(audit),
    )
    inputs = [*audited.corpus.paths, *audits, probabilities]
    outputs = results_folder("estimate-noise", out, files.values(), inputs=inputs, force=force)
    audited = audited.with_reviews(audits, reviewed)
    labelled, trains = audited.corpus, probabilities is None
    with Runner(labelled.pooled, None, options) as runner:
        named = trains and options.model is not None  # nothing stands in for it
        folds = train_folds(runner, labelled.given, seed) if named else audited.folds
        correction = _correction(audited, folds) if audits else None
        tested = labelled.pooled.test is not None
        outlook = (
            look_ahead(runner, audited, folds, correction)
            if correction and (trains or tested)
            else None
        )
        if outlook:  # its tryouts have scored the model on the test file, if there is one
            test = CleanTest(outlook.tried.on_test) if outlook.tried.on_test else None
        else:
            halves = clean_f1 is None or labelled.task != "tagging"
            test = measure_on_test(runner, seed, halves=halves) if tested else None
    if outlook and test and (known := test.clean_f1(clean_f1, confidence)):
        outlook = replace(outlook, measured_lost=test.lost(known))
    sampled = (audited.reviews.sample, audited.reviews.true) if audits else None
    votes = labelled.votes.values.astype(float) if labelled.votes else None
    evidence = Evidence(folds, test, sampled, clean_f1, confidence, votes, outlook)
    gate = None if fail_above is None else judge(evidence, fail_above)
    saved = probabilities if isinstance(probabilities, str | os.PathLike) else None
    call = Call(corpus, labelled, audits, {"probabilities": saved, **shared}, reviewed)
    result = Diagnosis(
        labelled,
        evidence,
        recipe=_recipe(folds, runner, trains, tried=bool(outlook or test)),
        own_probabilities=not trains,
        command=compare_command(evidence, call, isinstance(runner.recipe, OwnRecipe)),
        out=None if out is None else Path(out),
        _step=next_step(evidence, gate, call),
        _issues=_issues(audited, folds, correction),
        _gate=gate,
        _plot_format=plot_format,
    )
    if result.out:
        arguments: dict[str, Any] = {"audit": audits or None, "reviewed": reviewed or None}
        arguments |= {"probabilities": probabilities, "clean_f1": clean_f1}
        arguments |= {"confidence": confidence, "fail_above": fail_above, "seed": seed}
        arguments |= {"out": out, "plot_format": plot_format, **shared}
        with outputs.writing():
            write_diagnosis(result, result.out, labelled, corpus, arguments)
    return result


def _recipe(folds: OutOfFold, runner: Runner, trains: bool, tried: bool) -> str | None:
    if folds.of_truth is not None:
        for_cost = f"; for the cost, {runner.recipe}" * tried
        return f"a linear model and neighbours, on sentence embeddings{for_cost}"
    return str(runner.recipe) if trains or tried else None


def _correction(audited: AuditedCorpus, folds: OutOfFold) -> CorrectionModel:
    options = audited.options
    if audited.probabilities is not None and not options.vectors:  # then nothing is fetched
        options = replace(options, vectors=SCRATCH)
    return CorrectionModel(
        build_features(audited.corpus, folds, options),
        audited.reviews.sample.rows,
        audited.reviews.true,
    )


def _issues(
    audited: AuditedCorpus, folds: OutOfFold, correction: CorrectionModel | None
) -> LabelIssues:
    """Of the unreviewed items; by what the reviews teach, if held-out ones bear that out."""
    votes = audited.corpus.votes.values.astype(float) if audited.corpus.votes else None
    before = folds.issues if votes is None else voted_issues(folds, votes)
    if correction is None:
        return before
    return correction.issues if correction.is_trusted else before.accepting(correction.rows)


def _check(clean_f1: float | None, confidence: float) -> None:
    checked_confidence(confidence)
    if clean_f1 is not None and not 0 < clean_f1 <= 100:
        raise InputError(f"clean_f1 must be above 0 and at most 100; got {clean_f1:g}")
