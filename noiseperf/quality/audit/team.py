"""Several reviewers: each one's share of a round, their merged answers, and who was careless."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from noiseperf.corpus.arrays import numbered
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import Marks
from noiseperf.errors import InputError

Answers = Mapping[str, Marks]  # to one item, by reviewer
Work = tuple[str, str]  # a reviewer, and which part of their answers

LEAD = "lead"  # the reviewer whose word is final
SHARED_EVERY, SHARED_AMONG = 5, 3  # every fifth item goes to three reviewers
NAME = re.compile(r"\w[\w .@-]{0,59}")  # it becomes a file's name

CAREFUL, ACCEPTING, GUESSING = range(3)
EVIDENCE = 4.0  # in nats: how much likelier the answers must be if a reviewer was careless
FEWEST_ANSWERS = 10  # in fewer, one slip would look like carelessness
ACCEPTS = 0.99  # how often one who does not read leaves an item as it is
WRONG_SHARES = np.array([0.005, 0.02, *np.arange(0.05, 1, 0.05)])  # of the given labels
SLIPS = np.array([0.02, 0.05, 0.1, 0.2, 0.35])  # how often careful reviewers err


@dataclass(frozen=True)
class Reviewer:
    reviewer: str
    items: int
    corrected: int
    agreement: float | None  # with the others on the items that they share: F1 or percent
    doubtful: bool


def checked_names(reviewers: str | Sequence[str] | None) -> list[str]:
    """From a list, or from names with commas between."""
    listed = reviewers.split(",") if isinstance(reviewers, str) else reviewers or []
    names = [str(name).strip() for name in listed]
    for name in names:
        if not NAME.fullmatch(name):
            raise InputError(
                f"{name[:60]!r} cannot name a reviewer; use letters, digits, spaces and . @ - _"
            )
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"{', '.join(names)} names a reviewer twice; give each once")
    return names


def shares(size: int, reviewers: Sequence[str]) -> dict[str, list[int]]:
    """Each reviewer's positions in a round. Its order is random, so each share is a sample too."""
    found: dict[str, list[int]] = {name: [] for name in reviewers}
    turn = 0
    for position in range(size if reviewers else 0):
        for _ in range(1 if position % SHARED_EVERY else min(SHARED_AMONG, len(reviewers))):
            found[reviewers[turn % len(reviewers)]].append(position)
            turn += 1
    return found


def merged(answers: Answers, given: Marks | None) -> Marks:
    """The lead's answer, or else the commonest, or among equals the one nearest to the others.

    Failing that, a correction goes before the given labels, which may just have been overlooked.
    """
    listed = list(answers.values())

    def standing(marks: Marks) -> tuple[object, ...]:
        nearness = sum(len(set(marks) ^ set(other)) for other in listed)
        return listed.count(marks), -nearness, marks != given

    return answers[LEAD] if LEAD in answers else max(listed, key=standing)


def is_disputed(answers: Answers) -> bool:
    """Whether no answer is commoner than all the others, and the lead has not settled it."""
    counts = [count for _, count in Counter(map(tuple, answers.values())).most_common(2)]
    return len(counts) > 1 and counts[0] == counts[1] and LEAD not in answers


def agreement(name: str, items: Sequence[Answers], doubted: Collection[str]) -> float | None:
    """F1 between their answers and those of others who are not doubted; for texts, a percent."""
    pairs = [
        (set(each[name]), set(marks))
        for each in items
        if name in each
        for other, marks in each.items()
        if other != name and other not in doubted
    ]
    spans = sum(len(own) + len(other) for own, other in pairs)
    shared = sum(len(own & other) for own, other in pairs)
    return None if not pairs else 200 * shared / spans if spans else 100.0


def doubtful(
    items: Sequence[Mapping[Work, Marks]],
    given: Sequence[Marks],
    rounds: Sequence[str],
    labels: Labels,
) -> set[Work]:
    """The reviewers whose answers are far likelier if they accepted everything, or guessed.

    It is Dawid and Skene's (1979) model, with three kinds of reviewer. The items of one round were
    shared out at random, so its share of wrong labels is the same for all. Hence it draws on how
    often each reviewer corrects, as well as on the items that they share.
    """
    names = sorted({name for each in items for name in each})
    if len(names) < 2:
        return set()
    likelihood = _Likelihood(items, given, rounds, names, labels)

    @cache
    def support(kinds: tuple[int, ...]) -> float:
        careless = np.count_nonzero(kinds)
        return likelihood(np.array(kinds)) - EVIDENCE * careless if careless < len(names) else -1e9

    def climbed(kinds: tuple[int, ...]) -> tuple[int, ...]:
        steps = product(range(len(names)), range(3))
        best = max(((*kinds[:at], kind, *kinds[at + 1 :]) for at, kind in steps), key=support)
        return climbed(best) if support(best) > support(kinds) else kinds

    # From all careful, no single step leads to several who accepted everything.
    accepting = tuple(ACCEPTING * (share > 0.95) for share in likelihood.accepted)
    best = max(map(climbed, [(CAREFUL,) * len(names), accepting]), key=support)
    counts = Counter(name for each in items for name in each)
    return {x for x, kind in zip(names, best, strict=True) if kind and counts[x] >= FEWEST_ANSWERS}


class _Likelihood:
    """Of all the answers, given each reviewer's kind, at the likeliest shares of errors.

    An item's truth is its given labels (0), one of the other answers to it (1, 2, ...), or else
    something that nobody said (the last).
    """

    def __init__(
        self,
        items: Sequence[Mapping[Work, Marks]],
        given: Sequence[Marks],
        rounds: Sequence[str],
        names: list[Work],
        labels: Labels,
    ) -> None:
        candidates = [
            list(dict.fromkeys(map(tuple, [marks, *each.values()])))
            for each, marks in zip(items, given, strict=True)
        ]
        self.item, self.reviewer, said = np.array(
            [
                (index, names.index(name), candidates[index].index(tuple(marks)))
                for index, each in enumerate(items)
                for name, marks in each.items()
            ]
        ).T
        # How many wrong answers there are to choose from: for a sentence, a good many.
        others = 10 if labels.first_class else max(len(labels.labels) - 1, 1)
        spoken = np.array([len(each) - 1 for each in candidates])
        width = spoken.max() + 2
        wrong = (np.arange(1, width) <= spoken[:, None]) / others
        wrong[:, -1] = (1 - spoken / others).clip(0)
        p = WRONG_SHARES[:, None, None]
        self.prior = np.concatenate([(1 - p) * np.ones((len(items), 1)), p * wrong], axis=2)
        self.rounds = np.equal.outer(numbered(rounds), np.arange(len(set(rounds))))

        accepted, truth, slip = said == 0, np.arange(width), SLIPS[:, None, None]
        overlooked = accepted[:, None] & (truth > 0)  # half of all slips leave an error standing
        erring = np.where(truth > 0, slip / 2, slip) / others + overlooked * slip / 2
        self.careful = np.log(np.where(said[:, None] == truth, 1 - slip, erring))
        accepts = np.array([[ACCEPTS], [1 / (others + 1)]])
        self.careless = np.log(np.where(accepted, accepts, (1 - accepts) / others))
        self.accepted = np.bincount(self.reviewer, accepted) / np.bincount(self.reviewer)

    def __call__(self, kinds: np.ndarray) -> float:
        kind = kinds[self.reviewer]
        careful, careless = np.flatnonzero(kind == CAREFUL), np.flatnonzero(kind != CAREFUL)
        by_truth = np.zeros((*self.prior.shape[1:], len(SLIPS)))
        np.add.at(by_truth, self.item[careful], self.careful[:, careful].transpose(1, 2, 0))
        by_item = np.log(np.einsum("pit,its->spi", self.prior, np.exp(by_truth)))
        best = (by_item @ self.rounds).max(axis=1).sum(axis=1).max()
        return float(best + self.careless[kind[careless] - 1, careless].sum())
