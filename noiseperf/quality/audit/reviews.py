"""Audit files and their plans, as the rounds of review of one corpus."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.label_sets import unite
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import unmatched
from noiseperf.errors import InputError, warn
from noiseperf.formats.loading import CorpusSource, open_corpus
from noiseperf.formats.writing import write_items
from noiseperf.options import Options, Reading
from noiseperf.quality.audit.plan_file import (
    Earlier,
    Plan,
    file_digest,
    label_digest,
    plan_path,
    read_plan,
    text_digest,
    write_plan,
)
from noiseperf.quality.audit.returned import read_returned
from noiseperf.quality.audit.rounds import Round, Rounds
from noiseperf.sampling.draw import Sample
from noiseperf.store.files import PathLike

Audits = PathLike | Sequence[PathLike] | None
Reviewed = int | Sequence[int] | None  # how far the reviewer got: in the last audit, or in each

BY_CHANCE = 0.001  # below this, corrections that all come early mean that the reviewer stopped


@dataclass(frozen=True, eq=False)
class Reviews:
    labelled: Corpus  # with any labels that the reviewers added
    rounds: Rounds
    paths: list[PathLike]
    earlier: dict[str, Earlier]  # what the plan of a next round says of these


def audit_paths(audits: Audits) -> list[PathLike]:
    paths = list(audits) if isinstance(audits, list | tuple) else [audits] * (audits is not None)
    if strays := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        raise InputError(
            f"an audit is the path of a corrected file, with its plan beside it; "
            f"got a {type(strays[0]).__name__}"
        )
    return paths  # type: ignore[return-value]


def write_round(out: PathLike, labelled: Corpus, drawn: Sample, after: dict[str, Earlier]) -> None:
    ids = [labelled.positions[row] for row in drawn.rows]
    splits = _texts(labelled)
    labels = label_digest(labelled.given.select(drawn.rows))
    write_items(labelled.given.select(drawn.rows), out)
    plan = Plan(splits, ids, drawn.weights.tolist(), file_digest(out), labels, after, shuffled=True)
    write_plan(out, plan)


def read_reviews(
    audits: Audits,
    labelled: Corpus,
    options: Options,
    reviewed: Reviewed = None,
    source: CorpusSource = None,
) -> Reviews:
    """Items of splits that are now given as clean are left out."""
    paths = audit_paths(audits)
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{path} is no file; name the corrected file of `noiseperf audit`")
    plans = [read_plan(path) for path in paths]
    counts = _counts(paths, plans, reviewed)
    if _counts_first_rows(labelled, plans):
        options = replace(options, pairs=False, literal_labels=True)
        labelled = open_corpus(source, options, cut=False)
    texts = _texts(labelled)
    for path, plan in zip(paths, plans, strict=True):
        _check(path, plan, texts, [each.name for each in plans])
    read = [_round(*each, labelled, options) for each in zip(paths, plans, counts, strict=True)]
    labelled = labelled.over(unite([labelled.train, *(each.true for each in read)])[0].labels)
    given = labelled.given
    read = [replace(each, true=each.true.over(given.labels)) for each in read]
    named = {plan.name: each for plan, each in zip(plans, read, strict=True)}
    rounds = [
        replace(named[plan.name], after=[named[name] for name in plan.after])
        for plan in sorted(plans, key=lambda plan: len(plan.after))
    ]
    if sum(len(each.rows) for each in rounds) < 2:
        raise InputError(f"{paths[0]} has fewer than two reviewed items; review more of it")
    earlier = {
        plan.name: Earlier(Path(path).name, count or len(plan.ids))
        for path, plan, count in zip(paths, plans, counts, strict=True)
    }
    return Reviews(labelled, Rounds(given, rounds), paths, earlier)


def _texts(labelled: Corpus) -> dict[str, str]:
    return {name: text_digest(split) for name, split in labelled.noisy.items()}


def _counts_first_rows(labelled: Corpus, plans: list[Plan]) -> bool:
    """The first release merged, cut, paired and skipped less, and its plans count its own rows."""
    old = next((plan for plan in plans if not plan.shuffled), None)
    return old is not None and not (
        labelled.votes is None and _texts(labelled).items() <= old.splits.items()
    )


def _counts(paths: list[PathLike], plans: list[Plan], reviewed: Reviewed) -> list[int | None]:
    """How far each audit was reviewed, where the user says so now or did for a later round."""
    said = [] if reviewed is None else np.atleast_1d(reviewed).tolist()
    if len(said) not in (0, 1, len(paths)):
        raise InputError("give --reviewed once, for the last audit, or once for each audit")
    remembered = {name: each.reviewed for plan in plans for name, each in plan.after.items()}
    counts = [remembered.get(plan.name) for plan in plans[: len(plans) - len(said)]] + said
    for path, plan, count in zip(paths, plans, counts, strict=True):
        if count is not None and not (isinstance(count, int) and 1 <= count <= len(plan.ids)):
            raise InputError(f"reviewed is {count}; give from 1 to all {len(plan.ids)} of {path}")
    return counts


def _check(path: PathLike, plan: Plan, texts: dict[str, str], named: list[str]) -> None:
    for name, digest in texts.items():
        if plan.splits.get(name) != digest:
            raise InputError(
                f"{path} was not drawn from the text of this {name} split; "
                "give the corpus, --dev and --test that `noiseperf audit` was given"
            )
    if named.count(plan.name) > 1:
        raise InputError(f"{path} holds the same items as another of the audits; give it once")
    if missing := [each.file for name, each in plan.after.items() if name not in named]:
        raise InputError(
            f"{path} was drawn after {missing[0]} and is no fair sample without it; give both"
        )


def _round(
    path: PathLike, plan: Plan, count: int | None, labelled: Corpus, options: Reading
) -> Round:
    row_of = {each: row for row, each in enumerate(labelled.positions)}
    rows = np.array([row_of.get(each, -1) for each in plan.ids], dtype=np.int64)
    kept = np.array([name in labelled.noisy for name, _ in plan.ids], dtype=bool)
    if not kept.any() or rows[kept].min() < 0:
        raise InputError(f"{plan_path(path)} does not fit this corpus; draw the audit again")
    returned = read_returned(path, labelled, rows, count or len(rows), options)
    positions, (true, given) = returned.positions, unite([returned.true, returned.given])
    corrected = positions[unmatched(true, given)[0] > 0]
    _check_progress(path, plan, count, corrected)
    if not len(corrected):
        _question_no_corrections(path, plan, given, whole=len(positions) == len(rows))
    done: Flags = (np.arange(len(rows)) < (count or len(rows))) & kept
    done[np.setdiff1d(plan.unreviewed, corrected).astype(int)] = False
    drawn = Sample(rows[kept], np.array(plan.weights)[kept])
    return Round(drawn, done[kept], true.select(np.flatnonzero(done[positions])))


def _check_progress(path: PathLike, plan: Plan, count: int | None, corrected: Indices) -> None:
    size, last = len(plan.ids), corrected.max(initial=-1) + 1
    if count and last > count:
        raise InputError(
            f"{path} was said to be reviewed as far as item {count}, but item {last} is "
            "corrected; give --reviewed once for each audit, with how far each has got"
        )
    if count and count < size and not plan.shuffled:
        _warn(
            f"{path} is in the order of the corpus, so its first {count} items stand for the "
            "rest only if the corpus is alike throughout"
        )
    unsaid = count is None and not plan.unreviewed and plan.shuffled
    if unsaid and (last / size) ** len(corrected) < BY_CHANCE:
        _warn(
            f"the corrections in {path} stop at item {last} of {size}, and the rest count as "
            "checked and right; if they were not reviewed, say how far you got with --reviewed N"
        )


def _question_no_corrections(path: PathLike, plan: Plan, given: Labels, whole: bool) -> None:
    if whole and plan.labels not in (None, label_digest(given)):
        raise InputError(
            f"the corpus already holds the corrections of {path}; "
            "give the original corpus in every round, never a repaired one"
        )
    if not plan.unreviewed:
        _warn(f"every label in {path} is just as it was drawn, so each counts as checked and right")


def _warn(message: str) -> None:
    warn(message)
