"""A round's audit file: written with its plan, and read back as answers."""

import codecs
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import numpy as np

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.marks import Marks, marks_of
from noiseperf.errors import InputError
from noiseperf.formats.review_tools import FIELDS, reading_for_tools, review_tool
from noiseperf.formats.source_file import SourceFile
from noiseperf.formats.writing import write_items
from noiseperf.options import Options, Reading
from noiseperf.quality.audit.beside import filled_columns
from noiseperf.quality.audit.matching import rows_of
from noiseperf.quality.audit.returned import parse_returned, places_in, returned_marks
from noiseperf.store.files import PathLike, replacing
from noiseperf.store.migrations.plans import read_plan, stored_reading
from noiseperf.store.plans import SUFFIX, Plan, stored_plan, write_plan

Audits = PathLike | Sequence[PathLike] | None

SOLE = "reviewer"  # the name of whoever reviews on the page, where no team is named
BY_CHANCE = 0.003  # below this, a stretch without corrections was not read


@dataclass(frozen=True)
class Answer:
    """What one reviewer said of one item.

    A file does not say what was read, so its answers are `presumed` until the user confirms them.
    A `volunteered` one corrects an item out of turn, and so stands for no others.
    """

    position: int  # in the plan
    reviewer: str
    marks: Marks | None  # None if they were unsure
    given: Marks | None  # what they were shown; None if that is lost, and has been edited since
    how: Literal["decided", "presumed", "volunteered"] = "decided"

    @property
    def corrects(self) -> bool:
        return self.marks not in (None, self.given)


@dataclass(frozen=True, eq=False)
class Round:
    """One audit file: a round, or a reviewer's part of one."""

    path: Path
    plan: Plan
    rows: Indices  # of the plan's items in the corpus; −1 for those that are gone
    answers: list[Answer]
    reviewed: int | None = None  # how far the reviewer got, if the user said so
    unread: Sequence[range] = ()  # stretches of the file that were left out, as it seems unread
    lost: int = 0  # reviews of items that are gone
    reviewer: str = SOLE  # of a file; a page's round may have several

    @property
    def name(self) -> str:
        """Of its file, or of a team's folder."""
        return (self.path.resolve().parent if self.plan.reviewer else self.path).name


def audit_paths(audits: Audits) -> list[PathLike]:
    """As the user named them: files, and folders of them."""
    paths = list(audits) if isinstance(audits, list | tuple) else [audits] * (audits is not None)
    if strays := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        raise InputError(
            f"an audit is the path of a corrected file, with its plan beside it; "
            f"got a {type(strays[0]).__name__}"
        )
    return paths  # type: ignore[return-value]


def audit_files(audits: Audits) -> list[Path]:
    files = [each for path in map(Path, audit_paths(audits)) for each in _files_at(path)]
    seen = [path.resolve() for path in files]
    if twice := [path for path in files if seen.count(path.resolve()) > 1]:
        raise InputError(f"{twice[0]} is among the audits twice; give it once")
    return files


def options_for(audits: Audits, options: Options) -> Options:
    """With any settings under which an earlier release read the corpus that it drew them from."""
    known = {each.name for each in fields(Reading)}
    stored = {k: v for path in audit_files(audits) for k, v in stored_reading(path).items()}
    return replace(options, **{name: value for name, value in stored.items() if name in known})


def _files_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if files := planned_files(path):
        return files
    found = "holds no audit with its plan" if path.is_dir() else "is no file"
    raise InputError(f"{path} {found}; name the corrected file or folder of `noiseperf audit`")


def planned_files(folder: Path) -> list[Path]:
    """The folder's audits, with round-2 before round-10. One that is not back yet is no audit."""
    files = (Path(str(plan).removesuffix(SUFFIX)) for plan in folder.glob(f"*{SUFFIX}"))
    return sorted(
        (path for path in files if path.is_file()),
        key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(9), path.stem),
    )


def write_round(out: PathLike, corpus: Corpus, plan: Plan) -> Plan:
    """Write the plan's items with their given labels, and the plan beside them."""
    items, path = corpus.given.select(rows_of(plan, corpus)), Path(out)
    if plan.format:
        review_tool(plan.format).write(items, path)
        write_plan(out, plan := replace(plan, columns=FIELDS))
        return plan
    write_items(items, path)
    content = path.read_bytes()
    in_utf_8 = not any(file.encoding for file in items.items.files)
    if path.suffix.lower() == ".csv" and in_utf_8 and not content.isascii():
        with replacing(path) as scratch:  # Excel reads UTF-8 only after this mark
            scratch.write_bytes(codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8))
    plan = replace(plan, columns=filled_columns(items.items) or ["text", "label", "choices"])
    write_plan(out, plan)
    return plan


@dataclass(frozen=True, eq=False)
class AuditFile:
    """An audit file as it stands now, matched to its plan and to the corpus."""

    file: SourceFile
    plan: Plan
    rows: Indices
    places: Indices  # of the plan's items in the file; −1 for those that it lacks
    marks: dict[int, Marks | None]  # its labels, by position
    current: list[Marks]  # the corpus's

    @property
    def path(self) -> Path:
        return self.file.path

    def as_drawn(self, position: int) -> Marks:
        drawn = self.plan.given[position]
        return self.current[position] if drawn is None else drawn

    def item(self, position: int) -> str:
        return self.plan.own_ids[position] or self.plan.digests[position]


def open_audits(paths: Sequence[Path], corpus: Corpus, options: Reading) -> list[AuditFile]:
    opened: list[AuditFile] = []
    for path in paths:
        reading = reading_for_tools(options) if stored_plan(path).get("format") else options
        file = parse_returned(path, corpus, reading)
        plan = read_plan(path, corpus, file.split.items.digests)
        rows = rows_of(plan, corpus)
        if rows.max() < 0:
            raise InputError(
                f"{path} was not drawn from this corpus, which holds none of its texts; give the "
                "corpus and the options for reading it that `noiseperf audit` was given"
                + " (--encoding is the corpus's; an audit needs none)"
                * bool(options.encoding)
            )
        current = marks_of(corpus.given.select(rows.clip(0)))
        _require_same_names(path, plan, rows, current, corpus.labels)
        places = places_in(file, plan, rows, corpus.given, _found_in(opened, plan))
        marks = returned_marks(file, plan, places, rows, corpus, reading)
        opened.append(AuditFile(file, plan, rows, places, marks, current))
    return opened


def _require_same_names(
    path: Path, plan: Plan, rows: Indices, current: Sequence[Marks], labels: Sequence[str]
) -> None:
    """A class that was renamed in the corpus would pass for so many labels edited by hand."""
    became: dict[str, list[str | None]] = {}
    for at in np.flatnonzero(rows >= 0).tolist():
        now = {(start, end): label for start, end, label in current[at]}
        for start, end, label in plan.given[at] or []:
            became.setdefault(label, []).append(now.get((start, end)))
    for old, names in became.items():
        new, count = Counter(names).most_common(1)[0]
        if old not in labels and new and new not in became and count > max(1, len(names) / 2):
            raise InputError(
                f"{path} was drawn when the corpus's {new!r} was called {old!r}; give the corpus "
                "with its old names, and rename them in what you make from it"
            )


def _found_in(audits: Sequence[AuditFile], plan: Plan) -> set[int]:
    """The plan's positions that any of these files holds, as a part of the same audit."""
    parts = (x for x in audits if (x.plan.name, x.plan.reviewer) == (plan.name, plan.reviewer))
    return {position for part in parts for position in part.marks}


def file_round(
    audit: AuditFile, others: Sequence[AuditFile], reviewer: str, count: int | None, trusted: bool
) -> Round:
    """A file's answers: all its items, or its first `count`."""
    path, plan, places = audit.path, audit.plan, audit.places
    absent = set(np.flatnonzero(audit.rows >= 0).tolist()) - _found_in(others, plan)
    if absent and (count or len(plan)) > len(audit.file.split):
        raise InputError(
            f"{path} holds {len(audit.file.split)} labelled sentences or texts, but {len(plan)} "
            "were drawn; change only the labels, and keep every item or give every part; "
            "if you stopped part way, say where with --reviewed N"
        )
    how: Literal["decided", "presumed"] = "decided" if count or trusted else "presumed"
    answers = [Answer(at, reviewer, x, plan.given[at], how) for at, x in audit.marks.items()]
    corrected = [at for at, marks in audit.marks.items() if marks not in (None, audit.as_drawn(at))]
    if None in plan.given and not corrected:
        raise InputError(
            f"the corpus already holds the corrections of {path}; "
            "give the original corpus with this audit, never a repaired one"
        )
    if not len(plan.frame) and how == "presumed" and not corrected:
        answers = []  # unopened, it would settle every dispute for the given labels
    if count and count < len(audit.file.split):
        _check_progress(audit, count, corrected)
        answers = [each for each in answers if places[each.position] < count]
    if count and count < len(plan) and not plan.shuffled:
        # In the order of the corpus, the first items stand only for the corpus's first part.
        frame = plan.frame[: audit.rows[:count].max() + 1]
        plan = replace(plan.share(range(count), None), size=count, frame=frame)
        return Round(path, plan, audit.rows[:count], answers, count, reviewer=reviewer)
    gone = [at for at in np.flatnonzero(audit.rows < 0) if places[at] < (count or len(plan))]
    return read_part(
        Round(path, plan, audit.rows, answers, count, lost=len(gone), reviewer=reviewer)
    )


def _check_progress(audit: AuditFile, count: int, corrected: list[int]) -> None:
    places = audit.places[audit.places >= 0]
    if (np.diff(places) < 0).any():
        raise InputError(
            f"{audit.path} is no longer in the order in which it was drawn, so its first {count} "
            "items are no fair sample; finish the review, or restore the order"
        )
    if (last := audit.places[corrected].max(initial=-1) + 1) > count:
        raise InputError(
            f"{audit.path} was said to be reviewed as far as item {count}, but item {last} is "
            "corrected; give --reviewed once for each audit, with how far each has got"
        )


def read_part(whole: Round) -> Round:
    """Without any stretch of presumed answers in which corrections are too few to be chance.

    The items are in random order, so the rest is still a fair sample.
    """
    presumed = [each for each in whole.answers if each.how == "presumed" and each.marks is not None]
    corrected = np.flatnonzero([each.corrects for each in presumed])
    size, count = len(presumed), len(corrected)
    if not count or not whole.plan.shuffled:
        return whole
    edges = np.array([-1, *corrected, size])
    # The chance that all the corrections would miss a stretch. People mostly stop, so a stretch at
    # the end counts by itself, and the others as the longest of many.
    chances = [math.comb(size - gap, count) / math.comb(size, count) for gap in np.diff(edges) - 1]
    chances[:-1] = [count * chance for chance in chances[:-1]]
    if chances[longest := int(np.argmin(chances))] >= BY_CHANCE:
        return whole
    left_out = presumed[edges[longest] + 1 : edges[longest + 1]]
    stretch = range(left_out[0].position, left_out[-1].position + 1)
    answers = [each for each in whole.answers if each not in left_out]
    return read_part(replace(whole, answers=answers, unread=[*whole.unread, stretch]))
