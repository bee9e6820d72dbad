"""From a noisy corpus to how noisy it is, what that costs, and what to do."""

from pathlib import Path
from typing import Any

import numpy as np

from noiseperf.corpus.loading import CorpusSource
from noiseperf.errors import InputError
from noiseperf.files import PathLike
from noiseperf.regression.uncertainty import checked_confidence
from noiseperf.trials.runner import Runner, split_options
from noiseperf.workflows import verdict
from noiseperf.workflows.audit_plan import read_audit
from noiseperf.workflows.clean_test import measure_on_test
from noiseperf.workflows.diagnosis import Diagnosis
from noiseperf.workflows.diagnosis_files import write_diagnosis
from noiseperf.workflows.evidence import Evidence
from noiseperf.workflows.folds import OutOfFold, cross_validate
from noiseperf.workflows.labelled import Labelled, open_labelled
from noiseperf.workflows.probabilities import Probabilities, read_probabilities


def diagnose(
    corpus: CorpusSource = None,
    *,
    audit: PathLike | None = None,
    probabilities: Probabilities | None = None,
    clean_f1: float | None = None,
    confidence: float = 0.9,
    seed: int = 0,
    out: PathLike | None = None,
    **options: Any,
) -> Diagnosis:
    """Estimate the noise in all of a corpus's splits, but for a clean `test` or `dev` file.

    `audit` is the corrected file of `noiseperf.audit`. `probabilities` are your own model's, out
    of fold, in place of training folds. `clean_f1` is what the model scores when trained on clean
    labels, if you know. With `out`, the suspects, matrix, plot and report are written there.
    `options` are those of training (model, vectors, jobs, ...) and of `load_corpus`.
    """
    _check(clean_f1, confidence, out)
    training, reading = split_options(options)
    labelled = open_labelled(corpus, **reading)
    own = (
        None if probabilities is None else read_probabilities(probabilities, labelled.corpus.train)
    )
    audited = None
    if audit is not None:
        sample, corrected = read_audit(audit, labelled, reading)
        before, (labelled, corrected) = labelled.corpus.labels, labelled.sharing_labels(corrected)
        audited = sample, corrected
        if own is not None:
            own = own @ np.equal.outer(before, corrected.labels)
    whole, given = labelled.corpus, labelled.corpus.train
    with Runner(whole, **training) as runner:
        folds = cross_validate(runner, given, seed) if own is None else OutOfFold(given, own)
        halves = clean_f1 is None or given.task != "tagging"
        test = None if whole.test is None else measure_on_test(runner, seed, halves=halves)
    evidence = Evidence(folds, test, audited, clean_f1, confidence)
    arguments = {"audit": audit, "probabilities": probabilities, "clean_f1": clean_f1}
    result = Diagnosis(
        labelled,
        evidence,
        recipe=str(runner.recipe) if own is None or test else None,
        own_probabilities=own is not None,
        command=verdict.compare_command(evidence, corpus, options | _missing_test(labelled)),
        out=None if out is None else Path(out),
    )
    if result.out:
        arguments |= {"confidence": confidence, "seed": seed, "out": out, **options}
        write_diagnosis(result, result.out, labelled.source.corpus, corpus, arguments)
    return result


def _missing_test(labelled: Labelled) -> dict[str, str]:
    """`compare` cuts a test split from one file, but a folder without one needs it named."""
    corpus = labelled.source.corpus
    cuttable = len(labelled.paths) - len(corpus.clean) == 1
    return {} if corpus.test is not None or cuttable else {"test": "CLEAN_TEST_FILE"}


def _check(clean_f1: float | None, confidence: float, out: PathLike | None) -> None:
    checked_confidence(confidence)
    if clean_f1 is not None and not 0 < clean_f1 <= 100:
        raise InputError(f"clean_f1 must be above 0 and at most 100; got {clean_f1:g}")
    if out is not None and Path(out).is_file():
        raise InputError(f"{out} is a file; name a folder for the results")
