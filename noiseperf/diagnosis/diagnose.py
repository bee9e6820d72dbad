"""From a noisy corpus to how noisy it is, what that costs, and what to do."""

from pathlib import Path
from typing import Unpack

import numpy as np

from noiseperf.audits.plan import read_audit
from noiseperf.audits.sampling import Sample
from noiseperf.corpus.loading import CorpusSource
from noiseperf.corpus.options import CorpusOptions, only, spelled_out
from noiseperf.corpus.splits import Split
from noiseperf.diagnosis.clean_test import measure_on_test
from noiseperf.diagnosis.evidence import Evidence
from noiseperf.diagnosis.gate import checked_limit, judge
from noiseperf.diagnosis.page import write_diagnosis
from noiseperf.diagnosis.result import FILES, Diagnosis
from noiseperf.diagnosis.steps import Call, compare_command, next_step
from noiseperf.errors import InputError
from noiseperf.formulas.uncertainty import checked_confidence
from noiseperf.io.files import PathLike
from noiseperf.io.results import results_folder
from noiseperf.opinion.folds import OutOfFold, cross_validate
from noiseperf.opinion.labelled import Labelled, open_labelled
from noiseperf.opinion.opinion import Floats
from noiseperf.opinion.probabilities import Probabilities, read_probabilities
from noiseperf.trials.options import Options, TrainingOptions
from noiseperf.trials.runner import Runner


@spelled_out
def diagnose(
    corpus: CorpusSource = None,
    *,
    audit: PathLike | None = None,
    probabilities: Probabilities | None = None,
    clean_f1: float | None = None,
    confidence: float = 0.9,
    fail_above: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Diagnosis:
    """Estimate the noise in all of a corpus's splits, but for a clean `test` or `dev` file.

    `audit` is the corrected file of `noiseperf.audit`. `probabilities` are your own model's, out
    of fold, in place of training folds. `clean_f1` is what the model scores when trained on clean
    labels, if you know. `fail_above` is the most noise that you accept, on 0-100: see the result's
    `gate`. With `out`, the suspects, matrix, plot and report are written there.
    `options` are those of training (model, vectors, jobs, ...) and of `load_corpus`.
    """
    _check(clean_f1, confidence)
    checked_limit(fail_above)
    training, reading = only(TrainingOptions, options), only(CorpusOptions, options)
    labelled = open_labelled(corpus, **reading)
    inputs = [*labelled.paths, audit, probabilities]
    outputs = results_folder("estimate-noise", out, FILES.values(), inputs=inputs, force=force)
    labelled, audited, own = _read_evidence(labelled, audit, probabilities, reading)
    whole, given = labelled.corpus, labelled.corpus.train
    with Runner(whole, **training) as runner:
        folds = cross_validate(runner, given, seed) if own is None else OutOfFold(given, own)
        halves = clean_f1 is None or given.task != "tagging"
        test = None if whole.test is None else measure_on_test(runner, seed, halves=halves)
    evidence = Evidence(folds, test, audited, clean_f1, confidence)
    arguments = {"audit": audit, "probabilities": probabilities, "clean_f1": clean_f1}
    gate = None if fail_above is None else judge(evidence, fail_above)
    call = Call(corpus, labelled, [] if audit is None else [audit], probabilities, options)
    result = Diagnosis(
        labelled,
        evidence,
        recipe=str(runner.recipe) if own is None or test else None,
        own_probabilities=own is not None,
        command=compare_command(evidence, call),
        out=None if out is None else Path(out),
        _step=next_step(evidence, gate, call),
        _gate=gate,
    )
    if result.out:
        arguments |= {"confidence": confidence, "fail_above": fail_above, "seed": seed}
        arguments |= {"out": out, **options}
        with outputs.writing():
            write_diagnosis(result, result.out, labelled.source.corpus, corpus, arguments)
    return result


def _read_evidence(
    labelled: Labelled,
    audit: PathLike | None,
    probabilities: Probabilities | None,
    reading: CorpusOptions,
) -> tuple[Labelled, tuple[Sample, Split] | None, Floats | None]:
    """An audit may bring labels that the corpus lacks; then all three take them on."""
    given = labelled.corpus.train
    own = None if probabilities is None else read_probabilities(probabilities, given)
    if audit is None:
        return labelled, None, own
    sample, corrected = read_audit(audit, labelled, reading)
    labelled, corrected = labelled.sharing_labels(corrected)
    if own is not None:
        own = own @ np.equal.outer(given.labels, corrected.labels)
    return labelled, (sample, corrected), own


def _check(clean_f1: float | None, confidence: float) -> None:
    checked_confidence(confidence)
    if clean_f1 is not None and not 0 < clean_f1 <= 100:
        raise InputError(f"clean_f1 must be above 0 and at most 100; got {clean_f1:g}")
