"""Merging entities: the majority vote, changed only in ways that held-out annotators confirm.

A model of the annotators and the text proposes to add, drop, move or retype entities. Each answer
is then held out in turn, and the others are merged with and without the proposals. A kind of change
is made only if it clearly raises the F1 against the held-out answers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noiseperf.corpus.arrays import Flags, Floats, Indices
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.metrics import matches
from noiseperf.corpus.probabilities import Probabilities, decode
from noiseperf.formats.annotators.votes import Votes, incidence, shares
from noiseperf.quality.merge.reliability import Reliability, posterior
from noiseperf.quality.merge.text_model import TextModel, class_shares

ROUNDS = 3  # of the text model
STEPS = 3  # of judging the annotators, in each round
ANCHOR = 0.05  # the plain vote's share in judging them, so that good ones are not talked down
SHARPNESS = 2  # shared weights leave doubt in sound labels, which must not count against anyone
HABIT_TOKENS = 20  # of entities: so many show which types an annotator marks
LEAST_Z = 2  # a gain in standard errors
MOST_CELLS = 5_000_000  # held-out tokens × classes, to bound memory
KINDS = ADDED, DROPPED, MOVED, RETYPED = range(4)


def merge_spans(votes: Votes, model: TextModel) -> Probabilities:
    answers, first, unit = votes.answers, votes.first, votes.unit
    assert isinstance(answers, SpanLabels) and isinstance(first, SpanLabels)
    reliability, marks = Reliability(votes), _types_asked(votes)
    tally, asked = votes.tally(), incidence(unit, votes.voter) @ marks
    chances, ratios = _fit(reliability, _vote_shares(tally, asked), model)
    parts = answers.continues_class(answers.classes) & answers.begins
    boundaries = 2 * np.bincount(unit, parts) > np.bincount(unit)
    changes = _Changes(Probabilities(first, chances, boundaries), _vote_shares(tally, asked))

    rows = np.flatnonzero(votes.overlap[votes.item] > 2)  # one other annotator is no vote
    rows = rows[:: len(unit) * len(first.labels) // MOST_CELLS + 1]
    confirmed = np.zeros(len(KINDS), bool)
    if len(rows):
        held, cast = answers.select(rows), answers.units_of(rows)
        own, at = reliability.weights[cast, None] * ratios[reliability.kind[cast]], unit[cast]
        without = Probabilities(held, posterior(chances[at], -own), boundaries[at])
        others = tally[at] - np.eye(len(first.labels))[held.classes]
        trial = _Changes(without, _vote_shares(others, asked[at] - marks[votes.voter[cast]]))
        confirmed = _confirmed(trial, votes, cast)
    taken = confirmed[changes.kinds] & changes.all_proposed(votes.givers(changes.spans) > 0)
    merged = changes.vote.mixed(changes.proposal, taken[changes.regions])
    return Probabilities(merged, chances, boundaries)


def _fit(reliability: Reliability, plain: Floats, model: TextModel) -> tuple[Floats, Floats]:
    """Judge the annotators by the consensus, and weigh their votes by that, in turn."""
    chances, prior = plain, class_shares(plain)
    for rounds_left in range(ROUNDS, -1, -1):
        for _ in range(STEPS):
            ratios = reliability.ratios((1 - ANCHOR) * shares(chances**SHARPNESS) + ANCHOR * plain)
            chances = posterior(prior + 1e-6, evidence := reliability.weighed @ ratios)
        if rounds_left:  # the text model learns from the votes, not from its own last guess
            prior = model(posterior(class_shares(chances), evidence))
    return chances, ratios


def _types_asked(votes: Votes) -> Floats:
    """(annotators, classes): 1, but 0 for the types of someone who shares no type with them.

    A tagger of drugs says nothing against a tagger of diseases.
    """
    marks = votes.usage[:, 1:] * (votes.usage[:, 1:].sum(axis=1, keepdims=True) >= HABIT_TOKENS)
    apart = (marks @ marks.T == 0) & marks.any(axis=1, keepdims=True)
    return np.column_stack([np.ones(len(marks)), apart @ marks == 0])


def _vote_shares(tally: Floats, asked: Floats) -> Floats:
    found = tally / asked.clip(1)
    found[:, 0] = (1 - found[:, 1:].sum(axis=1)).clip(0)
    return shares(found)


@dataclass(frozen=True, eq=False)
class _Changes:
    """What `model` proposes beside the vote, in regions: runs of entities that overlap."""

    model: Probabilities
    vote_shares: Floats

    @cached_property
    def vote(self) -> SpanLabels:
        """Of the stretches that just half the votes mark, it keeps the likelier half."""
        text, chances = self.model.given, self.model.values
        assert isinstance(text, SpanLabels)
        top = self.vote_shares > self.vote_shares.max(axis=1, keepdims=True) - 1e-9
        tied = top[:, 0] & top[:, 1:].any(axis=1)
        scores = np.where(top, chances + 1e-6, 0)
        if tied.any():
            stretch = np.cumsum(tied & ~text.continues_class(1 * tied))[tied] - 1
            outside = np.bincount(stretch, chances[tied, 0]) / np.bincount(stretch)
            scores[tied, 0] = 2 * (outside >= np.median(outside))[stretch]
        return text.relabel(decode(text, scores), self.model.boundaries)

    @cached_property
    def proposal(self) -> SpanLabels:
        return self.vote.relabel(decode(self.vote, self.model.values), self.model.boundaries)

    @cached_property
    def spans(self) -> Indices:
        return self.proposal.spans()

    @cached_property
    def regions(self) -> Indices:
        """The region of each token, from 1; and 0 where neither labelling has an entity."""
        both = self.vote, self.proposal
        inside = np.any([each.classes > 0 for each in both], axis=0)
        continued = np.any([(each.classes > 0) & ~each.begins for each in both], axis=0)
        return np.cumsum(inside & ~continued) * inside

    @cached_property
    def kinds(self) -> Indices:
        old, new = self.vote, self.proposal
        moved = (old.begins != new.begins) | ((old.classes > 0) != (new.classes > 0))
        had, has, moves = (
            np.bincount(self.regions, x) > 0 for x in (old.classes, new.classes, moved)
        )
        return np.select([~had, ~has, moves], [ADDED, DROPPED, MOVED], RETYPED)

    def total(self, spans: Indices, values: Floats | Flags) -> Floats:
        return np.bincount(self.regions[spans[:, 0]], values, len(self.kinds)).astype(float)

    def all_proposed(self, flags: Flags) -> Flags:
        """For each region, whether all the proposed spans in it have their flag."""
        return self.total(self.spans, ~flags) == 0


def _confirmed(trial: _Changes, votes: Votes, cast: Indices) -> Flags:
    """Which kinds of change raise the F1 against the held-out answers, whose votes are `cast`.

    F1 rises with a span that is right more often than half the F1, and falls with any other.
    """
    judge, held = votes.voter[cast], trial.model.given.spans()
    old, new = trial.vote.spans(), trial.spans
    was_right, is_right = (np.isin(x[:, 0], matches(x, held)[:, 0]) for x in (old, new))
    hits, *sizes = (
        np.bincount(judge[x[:, 0]], minlength=len(votes)) for x in (old[was_right], old, held)
    )
    half = (hits / np.add(*sizes).clip(1))[judge]
    gains = trial.total(new, is_right - half[new[:, 0]])
    gains -= trial.total(old, was_right - half[old[:, 0]])
    gains *= trial.all_proposed(votes.givers(votes.on_items(new, cast)) > is_right)
    item = np.zeros(len(gains), np.int64)
    item[trial.regions] = votes.item[votes.answer[cast]]
    by_item = incidence(item, trial.kinds, gains, (len(votes.first), len(KINDS))).toarray()
    return by_item.sum(axis=0) > LEAST_Z * np.linalg.norm(by_item, axis=0) + 1e-9
