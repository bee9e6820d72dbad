"""The answers of all the rounds, item by item: who gave which, and which one counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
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

    @cached_property
    def blank(self) -> set[int]:
        """The rows to which the corpus gives no label."""
        known = self._given.known
        return {row for row in self.all if not known[row]}

    def labelled(self, wanted: Callable[[int, Answer], bool]) -> dict[int, dict[str, Marks]]:
        """The labels of the answers that are wanted, by row and reviewer."""
        found = {
            row: {
                name: x.marks for name, x in each.items() if x.marks is not None and wanted(row, x)
            }
            for row, each in self.all.items()
        }
        return {row: each for row, each in found.items() if each}

    def is_left_out(self, row: int, answer: Answer) -> bool:
        return self._work(row, answer) in self._doubted and answer.reviewer not in self._trusted

    def _work(self, row: int, answer: Answer) -> tuple[str, str]:
        """What is judged as one: a file, which may be unopened, or all of a person's decisions."""
        return answer.reviewer, self._round_of[row] * (answer.how == "presumed")

    @cached_property
    def _doubted(self) -> set[tuple[str, str]]:
        # The lead's items and volunteered ones are no sample, and so say nothing of a reviewer.
        fair = self.labelled(lambda _, x: x.reviewer != team.LEAD and x.how != "volunteered")
        items = [
            {self._work(row, self.all[row][name]): marks for name, marks in each.items()}
            for row, each in fair.items()
        ]
        shown, rounds = [self.shown(x) or [] for x in fair], [self._round_of[x] for x in fair]
        return team.doubtful(items, shown, rounds, self._given)

    @cached_property
    def reviewers(self) -> list[team.Reviewer]:
        items = list(self.labelled(lambda row, answer: True).values())
        doubted = {name for name, _ in self._doubted}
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
    def left_out(self) -> Counter[str]:
        """How many of each reviewer's answers are."""
        answers = ((row, x) for row, each in self.all.items() for x in each.values())
        return Counter(x.reviewer for row, x in answers if self.is_left_out(row, x))

    @cached_property
    def counted(self) -> dict[int, dict[str, Marks]]:
        return self.labelled(lambda row, answer: not self.is_left_out(row, answer))

    @cached_property
    def merged(self) -> dict[int, Marks]:
        return {row: team.merged(each, self.shown(row)) for row, each in self.counted.items()}

    @cached_property
    def unsure(self) -> set[int]:
        """The rows that were skipped, and that nobody else has labelled."""
        skipped = ((row, each) for row, each in self.all.items() if row not in self.merged)
        return {
            row for row, each in skipped if not all(self.is_left_out(row, x) for x in each.values())
        }

    @cached_property
    def volunteered(self) -> set[int]:
        answers = self.all.items()
        return {row for row, each in answers if all(x.how == "volunteered" for x in each.values())}
