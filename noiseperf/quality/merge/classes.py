"""Merging one class for each text: the majority vote, unless every reading of the votes objects.

Annotators who agree may be right, or may be copies of one another, and the votes alone cannot tell
which. So they are weighed under both readings.
"""

import numpy as np
from scipy.special import softmax

from noiseperf.corpus.arrays import Flags, Floats
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.formats.annotators.votes import Votes, shares
from noiseperf.quality.merge.reliability import shared_weights
from noiseperf.quality.merge.text_model import TextModel, class_shares

STEPS = 8
PRIOR_VOTES = 5  # what the crowd's average is worth, beside an annotator's own record
LEAST_ODDS = 2  # for another label against the vote's, under each reading
LEAST_DISPUTES = 20
CLEAR_GAP = 0.6  # of what the text usually sees between a true label and a wrong one


def merge_classes(votes: Votes, model: TextModel) -> Probabilities:
    tally = votes.tally()
    rows, voted, plain = np.arange(len(tally)), tally > 0, shares(tally)
    # Only how far the text raises a class counts. A wide rule or a lazy worker makes their own
    # class common, and would win every tie by that.
    lift = np.log(model(plain) / class_shares(plain) + 1e-12)
    lift += 1e-6 * np.random.default_rng(0).random(tally.shape)
    # Whoever always says the same loses a tie, and the text settles the others.
    counted = votes.tally(1 - 1e-6 * (votes.constant & ~votes.rules)[votes.annotator])
    top = counted > counted.max(axis=1, keepdims=True) - 1e-9
    fair = _without_favour(votes, lift, top)
    chosen = np.where(top, fair, -np.inf).argmax(axis=1)
    # Two annotators cannot be told apart, and nor can rules: each is right or wrong unopposed.
    judged = len(votes) > 2 and not votes.rules.any()
    weights = [np.ones(len(votes.unit)), *([shared_weights(votes)] if judged else [])]
    readings = [_weighed(votes, each, lift, judged) for each in weights]
    if judged and _copies_are_wrong(readings, lift, voted):
        readings = readings[1:]
    scores = np.array(readings) + fair
    best = np.where(voted, scores[0], -np.inf).argmax(axis=1)
    margin = (scores[:, rows, best] - scores[:, rows, chosen]).min(axis=0)
    chosen = np.where(judged & (margin > np.log(LEAST_ODDS)), best, chosen)
    return Probabilities(votes.first.relabel(chosen), softmax(scores, axis=2).mean(axis=0))


def _without_favour(votes: Votes, lift: Floats, top: Flags) -> Floats:
    """The text's lift, less what it grants to all of an annotator's tied votes.

    It sides with an annotator who reads the text as its own model does, right or wrong.
    """
    item, label, who = votes.item, votes.answers.classes, votes.annotator
    tied = top[item, label] & (top.sum(axis=1) > 1)[item] & ~votes.rules[who]
    favour = np.bincount(who, tied * lift[item, label]) / (np.bincount(who, tied) + PRIOR_VOTES)
    return lift - votes.tally(favour.clip(0)[who]) / votes.tally().clip(1)


def _weighed(votes: Votes, weights: Floats, lift: Floats, judged: bool) -> Floats:
    """(items, classes) log-probabilities from the votes, up to a constant.

    As in MACE (Hovy et al. 2013), an annotator either knows the class or answers from habit. Their
    skill is how much more often than chance they match the consensus. Unless they are `judged`,
    all share one skill and habit.
    """
    item, label, who = votes.item, votes.answers.classes, votes.annotator * judged
    chances = shares(votes.tally(weights))
    voted, counted = chances > 0, votes.overlap[item] > 1
    prior = class_shares(shares(votes.tally()))[0]
    usage = votes.usage if judged else votes.usage.sum(axis=0, keepdims=True)
    habit = shares(usage + PRIOR_VOTES * prior)[who, label]
    for _ in range(STEPS):
        luck = chances.mean(axis=0)[label]
        hits, most = (np.bincount(who, counted * (x - luck)) for x in (chances[item, label], 1))
        average = hits.sum() / (most.sum() + 1e-9)
        skill = ((hits + PRIOR_VOTES * average) / (most + PRIOR_VOTES)).clip(0.01, 0.95)[who]
        scores = np.log(prior) + votes.tally(weights * np.log1p(skill / (1 - skill) / habit))
        chances = softmax(np.where(voted, scores + lift, -np.inf), axis=1)
    return scores


def _copies_are_wrong(readings: list[Floats], lift: Floats, voted: Flags) -> bool:
    """Whether the text sides with the others, nearly as clearly as with labels that all agree on.

    A narrower gap is no proof: on hard items, it also sides with a weak model against people.
    """
    rows, agreed = np.arange(len(lift)), voted.sum(axis=1) == 1
    copies, others = (np.where(voted, each, -np.inf).argmax(axis=1) for each in readings)
    gaps = (lift[rows, others] - lift[rows, copies])[copies != others]
    if min(len(gaps), agreed.sum()) < LEAST_DISPUTES:
        return False
    unvoted = ~voted & voted.any(axis=0) & agreed[:, None]
    usual = lift[rows, copies][agreed].mean() - lift[unvoted].mean()
    return gaps.mean() > max(CLEAR_GAP * usual, 3 * gaps.std() / np.sqrt(len(gaps)), 0.1)
