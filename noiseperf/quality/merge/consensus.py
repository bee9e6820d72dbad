"""The chances of the true labels, from the votes and the text.

This is Dawid and Skene's (1979) loop: judge the annotators by the consensus, then weigh their
votes by that. Four things differ, each for annotators that mislead the plain loop:

- A vote's evidence is P(true class | this annotator says so) / P(true class). That counts when a
  rule fires as well as what it says, and takes nothing from its silence.
- Annotators who answer alike share one weight, so copies of a bad one cannot outvote the rest.
- The prior is a model of the text, which tells a rule that fires too widely from a sound one.
- The plain vote keeps a share in judging the annotators, so that good ones are not talked down.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.formats.annotators.votes import Floats, Votes, incidence, shares

ROUNDS = 3  # of the text model
STEPS = 3  # of judging the annotators, in each round
PRIOR_VOTES = 20  # what is presumed of an annotator's label is worth so many of their own
ANCHOR = 0.05  # the plain vote's share
SHARPNESS = 2  # shared weights leave doubt in sound labels, which must not count against anyone
MOST_ALIKE = 0.8  # so that several who agree still outweigh one
SPLIT_SHARE = 2 / 3  # of the annotators, to part neighbours of one type: many tag word by word
BLOCK = 2000  # items at a time, to bound memory

TextModel = Callable[[Floats], Floats]  # labels as chances → each unit's, from the other units'


@dataclass(frozen=True, eq=False)
class Consensus:
    votes: Votes
    chances: Floats  # (units, classes)

    @cached_property
    def labels(self) -> Labels:
        return Probabilities(self.votes.text, self.chances, self.boundaries).likeliest

    @cached_property
    def boundaries(self) -> Flags | None:
        """Where one entity ends and another of its type begins."""
        answers, unit = self.votes.answers, self.votes.unit
        if not isinstance(answers, SpanLabels):
            return None
        parted = np.bincount(unit, answers.continues_class(answers.classes) & answers.begins)
        return parted >= SPLIT_SHARE * np.bincount(unit)

    @cached_property
    def confidence(self) -> Floats:
        """The chance that an item's labels are all right.

        The tokens of an entity, or of a gap between two, are as sure as the least sure of them.
        """
        labels = self.labels
        sure = self.chances[np.arange(len(self.chances)), labels.classes]
        if not isinstance(labels, SpanLabels):
            return sure
        runs = np.union1d(labels.offsets[:-1], np.flatnonzero(np.diff(labels.classes)) + 1)
        firsts = np.searchsorted(runs, labels.offsets[:-1])
        return np.multiply.reduceat(np.minimum.reduceat(sure, runs), firsts)


def find_consensus(votes: Votes, text_model: TextModel | None = None) -> Consensus:
    weights = vote_weights(votes)[votes.answer]
    chances = plain = _plain_vote(votes, weights)
    judge, prior = _Judge(votes, weights), plain.mean(axis=0)
    for rounds_left in range(ROUNDS, -1, -1):
        for _ in range(STEPS):
            evidence = judge.evidence((1 - ANCHOR) * shares(chances**SHARPNESS) + ANCHOR * plain)
            chances = _posterior(prior, evidence)
        prior = chances.mean(axis=0)
        if text_model and rounds_left:  # it learns from the votes, not from its own last guess
            prior = text_model(_posterior(prior, evidence))
    return Consensus(votes, chances)


def _posterior(prior: Floats, evidence: Floats) -> Floats:
    return softmax(evidence + np.log(prior + 1e-6), axis=1)


def _plain_vote(votes: Votes, weights: Floats) -> Floats:
    """Leaving a token out is no vote against a type that the annotator never marks."""
    tally = votes.tally(weights)
    if votes.tagging:
        asked = incidence(votes.unit, votes.voter, weights) @ (votes.usage > 0)
        tally = np.divide(tally, asked, out=tally, where=asked > 0)
        tally[:, 0] = (1 - tally[:, 1:].sum(axis=1)).clip(0)
    return shares(tally)


class _Judge:
    """What each kind of vote says of the true class: one annotator's one label, skimmed or not."""

    def __init__(self, votes: Votes, weights: Floats) -> None:
        shape = len(votes.names), 2, len(votes.answers.labels)
        codes = np.ravel_multi_index((votes.voter, _skimmed(votes), votes.answers.classes), shape)
        kinds, kind = np.unique(codes, return_inverse=True)
        self.voter, self.skimmed, self.label = np.unravel_index(kinds, shape)
        self.cast = incidence(kind, votes.unit)
        self.weighed = incidence(votes.unit, kind, weights)
        self.tagging = votes.tagging

    def evidence(self, truth: Floats) -> Floats:
        """(units, classes) log-likelihood ratios, if `truth` is the chances of the true labels."""
        counts = self.cast @ truth
        usual = np.broadcast_to(shares(truth.sum(axis=0) + 1), counts.shape)
        if self.tagging:  # a sentence is answered whole, so that a token has a vote says nothing
            usual = shares(_pooled(counts, 2 * self.voter + self.skimmed) + PRIOR_VOTES * usual)
        meaning = shares(counts + PRIOR_VOTES * self._presumed(counts, usual))
        ratios = np.log(meaning / usual)
        # A vote says most for its own class, or one class would swallow the rules of another.
        return self.weighed @ np.minimum(ratios, ratios[np.arange(len(ratios)), self.label, None])

    def _presumed(self, counts: Floats, usual: Floats) -> Floats:
        """What a label means in everyone's use, as far as its annotator does better than luck."""
        named, cast = (np.arange(len(counts)), self.label), counts.sum(axis=1)
        everyone = _pooled(counts, 2 * self.label + self.skimmed) + 0.1 / counts.shape[1]
        everyone[named] += 1
        everyone = shares(everyone)
        own, due = (
            _pooled(hits - cast * usual[named], self.voter) + 2
            for hits in (counts[named], cast * everyone[named])
        )
        skill = (own / due.clip(1)).clip(0, 0.999)
        return usual + skill[:, None] * (everyone - usual)


def _pooled(rows: Floats, groups: Indices) -> Floats:
    return (incidence(groups, np.arange(len(groups))) @ rows)[groups]


def _skimmed(votes: Votes) -> Flags:
    """Votes in answers that mark nothing else: whoever skipped a sentence says little about it."""
    marked = votes.answers.classes > 0
    return votes.tagging & (np.bincount(votes.answer, marked)[votes.answer] == marked)


def vote_weights(votes: Votes) -> Floats:
    """For each answer, 1 / the number of answers like it that the item has.

    Copiers cannot be told from annotators who agree by being right. No matter: where two nearly
    always agree, the second adds little either way.
    """
    alike = (likeness(votes).clip(0) ** 2).clip(max=MOST_ALIKE)
    np.fill_diagonal(alike, 1)
    present, crowd = incidence(votes.item, votes.annotator), np.empty(len(votes.item))
    for start in range(0, present.shape[0], BLOCK):
        rows = np.flatnonzero(votes.item // BLOCK == start // BLOCK)
        totals = present[start : start + BLOCK] @ alike
        crowd[rows] = totals[votes.item[rows] - start, votes.annotator[rows]]
    return 1 / crowd


def likeness(votes: Votes) -> Floats:
    """Cohen's kappa of each pair of annotators, on the units that both labelled.

    For two rules of one class each, it is the share of their firings that coincide.
    """
    seen, classes = incidence(votes.voter, votes.unit), votes.answers.classes
    shared = (seen @ seen.T).toarray()
    same, by_chance = np.zeros((2, *shared.shape))
    for label in np.unique(classes):
        gave = incidence(votes.voter, votes.unit, (classes == label).astype(float))
        gave.eliminate_zeros()
        same += (gave @ gave.T).toarray()
        margin = (gave @ seen.T).toarray()
        by_chance += margin * margin.T / shared.clip(1)
    kappa = (same - by_chance) / (shared - by_chance + 1)
    rule, fired = (votes.usage > 0).sum(axis=1) == 1, shared.diagonal()
    return np.where(rule[:, None] & rule, same / (fired[:, None] + fired - same), kappa)
