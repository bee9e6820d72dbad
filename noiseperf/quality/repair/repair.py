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
from noiseperf.models.trials.runner import Runner
from noiseperf.options import GROUPS, Options, public
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.desk import Desk, open_desk
from noiseperf.quality.audit.left import noise_left
from noiseperf.quality.audit.plan_file import plan_path
from noiseperf.quality.audit.reviews import Audits, Reviewed, audit_paths
from noiseperf.quality.correction.model import CorrectionModel
from noiseperf.quality.crossfit.probabilities import ProbabilitySource
from noiseperf.quality.repair.changes import changes_table
from noiseperf.quality.repair.result import Rehearsal, Repair
from noiseperf.sampling.intervals import checked_confidence
from noiseperf.store.files import PathLike
from noiseperf.store.outputs import Outputs

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner

FIRST_SIZE = 100


@public(*GROUPS)
def repair(
    corpus: CorpusSource = None,
    *,
    audit: Audits = None,
    out: PathLike | None = None,
    reviewed: Reviewed = None,
    reviewed_only: bool = False,
    probabilities: ProbabilitySource | None = None,
    confidence: float = 0.9,
    seed: int = 0,
    force: bool = False,
    **shared: Any,
) -> Repair:
    """Learn from the corrected files of `noiseperf.audit` how the labels go wrong, and mend them.

    `audit` is one file, or those of all the rounds; `corpus` is always the original one. `reviewed`
    is how many items of the last audit were reviewed, if not all. Reviewed items keep the
    reviewer's labels; with `reviewed_only`, nothing else changes. With `out`, the corpus is written
    there in its own format, and the changes to OUT.changes.csv. With a clean `test` file, the model
    is trained on the labels before and after. An encoder as `model` is read from, frozen, to mend
    the labels. The other options are those of training and of `load_corpus`.
    """
    checked_confidence(confidence)
    desk = open_desk(corpus, Options(**shared), probabilities, seed, confidence)
    shared = {"probabilities": probabilities, "seed": seed or None, **shared}
    call = Call(corpus, desk.labelled, audit_paths(audit), shared, reviewed)
    if not call.audits:
        raise InputError(
            "a repair learns from labels that you have corrected, and no --audit was given. "
            f"Draw some with `{call.audit(min(FIRST_SIZE, desk.undrawn))}`, correct that file, "
            "and give it as --audit"
        )
    return repair_at(desk.with_reviews(audit, reviewed), call, out, reviewed_only, force)


def repair_at(
    desk: Desk, call: Call, out: PathLike | None, reviewed_only: bool = False, force: bool = False
) -> Repair:
    labelled, rounds = desk.labelled, desk.rounds
    copy = None if out is None else Copy(labelled, Path(out))
    inputs = [*labelled.paths, *call.options.values(), *call.audits, *map(plan_path, call.audits)]
    # The table comes first, so that the ledger lies beside it and not in the corpus.
    paths = [changes_path(copy.out), *copy.paths] if copy else []
    outputs = Outputs("repair", paths, inputs=inputs, force=force)
    correction, rows = None if reviewed_only else desk.correction, rounds.sample.rows
    repaired = correction.repaired if correction else rounds.given.put(rows, rounds.true)
    left = noise_left(rounds, desk.noise, correction, desk.confidence)
    result = Repair(
        corpus=labelled.with_given(repaired).detached(),
        changes=changes_table(labelled, repaired, rows, correction),
        reviewed=len(rows),
        left=left,
        rehearsal=_rehearsal(correction) if correction else None,
        out=copy.out if copy else None,
        changes_file=paths[0] if copy else None,
        command=call.audit(left.next_size) if left.worth_a_round else None,
        _repaired=repaired,
    )
    if copy:
        with outputs.writing():
            copy.write(repaired)
            write_table(result.changes, paths[0])
    if labelled.pooled.test is None:
        return result
    with Runner(labelled.pooled, None, desk.options) as runner:
        test = runner.require_test()
        tasks = [partial(_score, each, test, desk.seed) for each in (rounds.given, repaired)]
        before, after = runner.map(tasks)
    return replace(result, f1_before=before, f1_after=after)


def changes_path(out: Path) -> Path:
    return Path(f"{out if out.name else out.resolve()}.changes.csv")


def _rehearsal(correction: CorrectionModel) -> Rehearsal:
    gains = correction.held_out_edits.gains(correction.true)
    if correction.is_trusted:
        gains = gains[correction.trusted(correction.held_out_edits, correction.held_out)]
    return Rehearsal(int((gains > 0).sum()), int((gains < 0).sum()), correction.is_trusted)


def _score(labels: Labels, test: Labels, seed: int, learner: "Learner") -> float:
    return count(test, learner.train(labels, seed=seed).label(test)).f1
