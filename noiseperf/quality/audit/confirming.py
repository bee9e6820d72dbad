"""A file does not say which of its items were read. These tests notice those that were not."""

import shlex
from collections.abc import Sequence

from noiseperf.corpus.arrays import Flags
from noiseperf.quality.audit.answers import AnswersByRow
from noiseperf.quality.audit.files import Round

# A round is at odds with the other evidence if it corrects nothing but holds so many suspects,
# and so many more for each correction. Even on clean labels, a model suspects a few.
FEWEST_SUSPECTS, SUSPECTS_PER_CORRECTION = 3, 4
BEGINNING = 0.1  # of a file: corrections there do not show that the rest was read


def objection(
    parts: Sequence[Round], rounds: Sequence[Round], answers: AnswersByRow, suspects: Flags | None
) -> str | None:
    """Why nothing may be concluded from one round's files, until they are confirmed."""
    reason = (
        _mostly_unread(parts) or _only_volunteered(answers) or _at_odds(parts, answers, suspects)
    )
    audit = f"The round of {parts[0].path}" if len(parts) > 1 else parts[0].path
    return reason and (
        f"{audit} may not have been reviewed: {reason}. Nothing is concluded from it until you "
        f"finish it. If it was all read, give {confirmation(parts, rounds)}."
    )


def confirmation(parts: Sequence[Round], rounds: Sequence[Round]) -> str:
    """The flag that says that these files were read. One --reviewed is for the last audit."""
    if list(parts) == [rounds[-1]] and not parts[0].plan.reviewer:
        return f"--reviewed {len(parts[0].plan)}"
    return f"--trust {shlex.quote(','.join(each.reviewer for each in parts))}"


def _mostly_unread(parts: Sequence[Round]) -> str | None:
    """Half of a round is enough to go by, whichever of its files it comes from."""
    read = {int(each.rows[x.position]) for each in parts for x in each.answers}
    unread = {row for each in parts for x in each.unread for row in each.rows[x].tolist()} - read
    if len(unread) <= len(read):
        return None
    longest = max((stretch for each in parts for stretch in each.unread), key=len)
    return f"it has no correction from item {longest.start + 1} to item {longest.stop}"


def _only_volunteered(answers: AnswersByRow) -> str | None:
    if not answers.all or len(answers.volunteered) < len(answers.all):
        return None
    return f"nothing was decided on the page, and its file corrects only {len(answers.all)}"


def _at_odds(parts: Sequence[Round], answers: AnswersByRow, suspects: Flags | None) -> str | None:
    presumed = [
        (int(each.rows[x.position]), x.corrects, x.position >= BEGINNING * len(each.plan))
        for each in parts
        for x in each.answers
        if x.how == "presumed" and x.marks is not None
        if not answers.is_left_out(int(each.rows[x.position]), x)
    ]
    corrected = {row for row, corrects, _ in presumed if corrects}
    sustained = {row for row, corrects, later in presumed if corrects and later} - answers.blank
    suspected = {row for row, _, _ in presumed if suspects is not None and suspects[row]}
    if len(suspected) < FEWEST_SUSPECTS + SUSPECTS_PER_CORRECTION * len(sustained):
        return None
    done = f"corrects only {len(corrected)}" if corrected else "is just as it was drawn"
    if suspected >= {row for row, _, _ in presumed} - answers.blank:  # with no model, all are
        return f"it {done}"
    return f"it {done}, though {len(suspected)} of its items look wrong"
