"""The answers of all the rounds, item by item: who gave which, and which one counts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import Marks
from noiseperf.quality.audit import team
from noiseperf.quality.audit.files import Answer, Round


class AnswersByRow:
    """Rows are those of `given`. Doubtful reviewers are left out, unless they are `trusted`."""

    def __init__(self, rounds: Sequence[Round], given: Labels, trusted: Collection[str]) -> None:
        self._given, self._trusted = given, trusted
        self._round_of = {row: x.plan.name for x in rounds for row in x.rows.tolist()}
        self._names = list(dict.fromkeys(x.reviewer for each in rounds for x in each.answers))
        found: dict[int, dict[str, Answer]] = defaultdict(dict)
        for each in rounds:  # of one person's answers to an item, the last counts
            for answer in each.answers:
                found[int(each.rows[answer.position])][answer.reviewer] = answer
        self.all = dict(found)

    def shown(self, row: int) -> Marks | None:
        """The corpus's labels as the row's last reviewer saw them."""
        return list(self.all[row].values())[-1].given

    def labelled(self, by: Collection[str], in_turn: bool = False) -> dict[int, dict[str, Marks]]:
        """These reviewers' labels, by row and reviewer; if `in_turn`, none that was volunteered."""
        found = {
            row: {
                name: x.marks
                for name, x in each.items()
                if name in by and x.marks is not None and not (in_turn and x.how == "volunteered")
            }
            for row, each in self.all.items()
        }
        return {row: each for row, each in found.items() if each}

    @cached_property
    def reviewers(self) -> list[team.Reviewer]:
        items = list(self.labelled(self._names).values())
        # The lead's items and volunteered ones are no sample, and so say nothing of a reviewer.
        fair = self.labelled(set(self._names) - {team.LEAD}, in_turn=True)
        shown, rounds = [self.shown(x) or [] for x in fair], [self._round_of[x] for x in fair]
        doubted = team.doubtful(list(fair.values()), shown, rounds, self._given)
        return [
            team.Reviewer(
                reviewer=name,
                items=sum(name in each for each in items),
                corrected=sum(each[name].corrects for each in self.all.values() if name in each),
                agreement=team.agreement(name, items, doubted),
                doubtful=name in doubted,
            )
            for name in self._names
        ]

    @cached_property
    def left_out(self) -> set[str]:
        return {each.reviewer for each in self.reviewers if each.doubtful} - set(self._trusted)

    @cached_property
    def counted(self) -> dict[int, dict[str, Marks]]:
        return self.labelled(set(self._names) - self.left_out)

    @cached_property
    def merged(self) -> dict[int, Marks]:
        return {row: team.merged(each, self.shown(row)) for row, each in self.counted.items()}

    @cached_property
    def unsure(self) -> set[int]:
        """The rows that were skipped, and that nobody else has labelled."""
        seen = {row for row, each in self.all.items() if each.keys() - self.left_out}
        return seen - self.merged.keys()

    @cached_property
    def volunteered(self) -> set[int]:
        answers = self.all.items()
        return {row for row, each in answers if all(x.how == "volunteered" for x in each.values())}
