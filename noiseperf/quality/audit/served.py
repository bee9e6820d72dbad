"""A round of the review page. Its decisions are the record, and its audit file follows them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.marks import Marks, marks_of, with_marks
from noiseperf.errors import InputError, holding_warnings
from noiseperf.formats.raw_file import BINARY, RawFile, read_bytes
from noiseperf.options import Options
from noiseperf.quality.audit import team
from noiseperf.quality.audit.files import (
    SOLE,
    Answer,
    AuditFile,
    Round,
    open_audits,
    read_part,
)
from noiseperf.store.decisions import (
    Decision,
    record,
    recorded,
)
from noiseperf.store.plans import plan_path, write_plan

FEWEST_EDITS = 5  # in the file, to show that the round was finished there


def decisions_of(audit: AuditFile) -> tuple[list[Decision], list[Decision]]:
    """Of a round of the page: those in the folder's record, and those that only the file shows."""
    plan, stored = audit.plan, recorded(audit.path.parent, audit.plan.name)
    decided = () if stored else set(audit.marks) - set(plan.unreviewed) | set(plan.unsure)
    new = [
        Decision(plan.name, at, audit.item(at), SOLE, "unsure", None, plan.given[at])
        if at in plan.unsure
        else Decision(plan.name, at, audit.item(at), SOLE, "reviewed", x, plan.given[at])
        for at, x in audit.marks.items()
        if at in decided
    ]
    return stored, new + edits_in(audit, stored + new)


def edits_in(audit: AuditFile, decisions: Sequence[Decision]) -> list[Decision]:
    """The labels that somebody has changed in the file of a page's round.

    One that the item had before comes from an older copy of the file, and undoes no decision that
    was made on the page.
    """
    history = defaultdict(list)
    for each in decisions:
        history[each.position].append(each)
    edits = []
    for at, marks in audit.marks.items():
        earlier = [audit.as_drawn(at), *(each.marks for each in history[at])]
        in_file = history[at] and history[at][-1].source == "file"
        if marks is not None and marks not in (earlier[-1:] if in_file else earlier):
            back = marks == earlier[0] and all(each.source == "file" for each in history[at])
            state: Literal["open", "reviewed"] = "open" if back else "reviewed"
            shown = audit.current[at]
            edits.append(
                Decision(audit.plan.name, at, audit.item(at), SOLE, state, marks, shown, "file")
            )
    return edits


def standing(decisions: Sequence[Decision]) -> dict[int, dict[str, Decision]]:
    """Each reviewer's last decision on each position. An edit in the file is the item's last word,
    until somebody decides it on the page again.
    """
    found: dict[int, dict[str, Decision]] = defaultdict(dict)
    for each in decisions:
        earlier = found[each.position].items()
        found[each.position] = {
            name: x for name, x in earlier if each.source == x.source == "page"
        } | {each.reviewer: each}
    return found


def served_round(
    audit: AuditFile, decisions: Sequence[Decision], count: int | None = None, trusted: bool = False
) -> Round:
    """A page's round. Its first `count` items were reviewed, on the page or in its file."""
    on_page = {each.position for each in decisions if each.source == "page"}
    last = [x for each in standing(decisions).values() for x in each.values() if x.state != "open"]
    answers = [
        Answer(
            x.position,
            x.reviewer,
            x.marks,
            x.given,
            "decided" if x.position in on_page else "volunteered",
        )
        for x in last
        if audit.rows[x.position] >= 0
    ]
    lost = len({each.position for each in last if audit.rows[each.position] < 0})
    answered = {each.position for each in answers}
    rest = [at for at in audit.marks if at not in answered and at < (count or len(audit.plan))]
    if count or _finished_in_file(answers, rest):
        how: Literal["decided", "presumed"] = "decided" if count or trusted else "presumed"
        answers = [replace(x, how=how) if x.how == "volunteered" else x for x in answers]
        answers += [Answer(at, SOLE, audit.as_drawn(at), audit.plan.given[at], how) for at in rest]
    answers.sort(key=lambda each: each.position)
    return read_part(Round(audit.path, audit.plan, audit.rows, answers, count, lost=lost))


def _finished_in_file(answers: Sequence[Answer], undecided: Collection[int]) -> bool:
    """Whether the file corrects the undecided items about as often as the page did the others."""
    edits = sum(each.how == "volunteered" for each in answers)
    on_page = [each.corrects for each in answers if each.how == "decided"] or [False]
    return edits >= FEWEST_EDITS and edits / (edits + len(undecided)) >= np.mean(on_page) / 2


class ServedFile:
    """One round's audit file and plan, kept in step with its decisions."""

    def __init__(self, path: Path, corpus: Corpus, options: Options) -> None:
        self._corpus, self._options, self.problem = corpus, options, ""
        (audit,) = open_audits([path], corpus, options)
        self.audit = replace(audit, plan=replace(audit.plan, served=True))
        self._written = audit.file.split  # its labels as they are on disk
        self.decisions, new = decisions_of(self.audit)
        self.record(new)
        write_plan(path, self.audit.plan)  # in today's format
        self._stamp = self._stamp_now()
        self.export()

    def record(self, decisions: Sequence[Decision]) -> None:
        if decisions:
            record(self.audit.path.parent, decisions)
        self.decisions = [*self.decisions, *decisions]
        self.standing = standing(self.decisions)

    def refresh(self) -> bool:
        """Whether the file had changed."""
        if (stamp := self._stamp_now()) == self._stamp:
            return False
        try:
            self._read()
        except (InputError, OSError) as error:
            self.problem, self._stamp = str(error), stamp
            return True
        self.record(edits_in(self.audit, self.decisions))
        self.export()
        return True

    def export(self) -> None:
        """Change the labels in the file as it stands, so that its owner's notes stay."""
        audit, states = self.audit, dict.fromkeys(range(len(self.audit.plan)), "open")
        wanted = {at: audit.as_drawn(at) for at in audit.marks}
        on_page = {each.position for each in self.decisions if each.source == "page"}
        for at, each in self.standing.items():
            sure = {name: x.marks or [] for name, x in each.items() if x.state == "reviewed"}
            if sure:
                wanted[at] = team.merged(sure, audit.plan.given[at])
                states[at] = "reviewed" if at in on_page else "open"
            elif any(x.state == "unsure" for x in each.values()):
                states[at] = "unsure"
        plan = replace(
            audit.plan,
            unreviewed=[at for at, state in states.items() if state != "reviewed"],
            unsure=[at for at, state in states.items() if state == "unsure"],
        )
        try:
            if not self.problem:
                self._relabel(wanted)
                write_plan(audit.path, plan)
        except (InputError, OSError) as error:
            self.problem = str(error)

    def _relabel(self, wanted: Mapping[int, Marks]) -> None:
        audit, file = self.audit, self.audit.file
        shown = marks_of(self._written)
        stale = [
            at
            for at, marks in audit.marks.items()
            if wanted[at] not in (marks or [], shown[audit.places[at]])
        ]
        if stale:
            if not (stored := read_bytes(file.path)).startswith(BINARY):
                _ = RawFile(file.path, stored, file.encoding).content  # or its text would be spoilt
            labels = with_marks(self._written, audit.places[stale], [wanted[at] for at in stale])
            file.write(file.path, labels)
            marks = audit.marks | {at: wanted[at] for at in stale}
            self.audit, self._written = replace(audit, marks=marks), labels
            self._stamp = self._stamp_now()

    def _read(self) -> None:
        stamp = self._stamp_now()
        with holding_warnings():  # they were given when it was opened
            (audit,) = open_audits([self.audit.path], self._corpus, self._options)
        if audit.plan.name != self.audit.plan.name:
            raise InputError(f"{plan_path(audit.path)} is now that of other items; restore it")
        self.audit, self._stamp, self.problem = replace(audit, plan=self.audit.plan), stamp, ""
        self._written = audit.file.split

    def _stamp_now(self) -> object:
        path = self.audit.path
        stat = path.exists() and path.stat()
        return stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size)
