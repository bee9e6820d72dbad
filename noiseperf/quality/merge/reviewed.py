"""What a reviewed sample adds to a merge: each annotator's true noise, and weights for the votes.

`true` holds the reviewers' labels of `sample.rows`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from noiseperf.corpus.arrays import Flags
from noiseperf.corpus.folds import cut_folds
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import unmatched
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.formats.annotators.votes import Votes
from noiseperf.options import Options
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.evaluation.scores import true_scores
from noiseperf.quality.merge.annotators import COVERAGE, judge_annotators
from noiseperf.quality.merge.consensus import item_confidence
from noiseperf.quality.merge.reliability import Reliability, posterior
from noiseperf.quality.merge.result import UNSURE, Merge
from noiseperf.quality.merge.text_model import TextModel, class_shares, text_model
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.intervals import IntervalEstimate, korn_graubard

FOLDS = 5
PRESUMED = 0.5  # what all the merged labels together are worth, beside the whole review
LEAST_Z = 0.5  # a gain in standard errors
LEAST_REVIEWED, FEW_REVIEWED = 5, 20  # of an annotator's items


def with_reviews(result: Merge, reviews: Reviews, options: Options | None) -> Merge:
    """`reviews` are of the merged corpus, with any documents in sentences."""
    text, answers = reviews.corpus.given, result._answers
    merged = replace(result._merged.over(text.labels), given=text)
    reviews = reviews.checked(item_confidence(merged) < UNSURE)
    if reviews.unconfirmed:
        return replace(result, _reviews=reviews)
    whole = replace(answers.votes, answers=answers.votes.answers.over(text.labels))
    votes, sample, true = whole.cut_like(text.items), reviews.sample, reviews.true
    better = reweighed(votes, merged, text_model(text, options), sample, true)
    labels, values = (
        (better or merged).given.put(sample.rows, true),
        (better or merged).values.copy(),
    )
    values[text.units_of(sample.rows)] = np.eye(len(text.labels))[true.classes]
    merged = Probabilities(labels.on(whole.first.items), values)
    annotators = judge_annotators(whole, merged.given)
    for number, count, score in reviewed_scores(votes, text, sample, true):
        low, high = reviews.widened(100 - score.high, 100 - score.low)
        noise = None if score.status == "cannot_tell" else 100 - score.value
        annotators[number] = replace(
            annotators[number], noise=noise, low=low, high=high, reviewed_items=count
        )
    return replace(
        result,
        annotators=annotators,
        reweighed=better is not None,
        _merged=merged,
        _answers=replace(answers, votes=whole),
        _reviews=reviews,
    )


def reviewed_scores(
    votes: Votes, merged: Labels, sample: Sample, true: Labels
) -> Iterator[tuple[int, int, IntervalEstimate]]:
    """An annotator, how many of their items were reviewed, and their true score on all of them."""
    place = np.full(len(merged), -1)
    place[sample.rows] = np.arange(len(sample.rows))
    for number in range(len(votes)):
        own = np.flatnonzero(votes.annotator == number)
        rows = np.flatnonzero(place[votes.item[own]] >= 0)
        if len(rows) >= LEAST_REVIEWED:
            drawn, given = place[votes.item[own[rows]]], merged.select(votes.item[own])
            part, systems = Sample(rows, sample.weights[drawn]), {"own": votes.answers.select(own)}
            scores = true_scores(given, systems, part, true.select(drawn), COVERAGE)
            score = scores.score("own")
            if len(rows) < FEW_REVIEWED:  # too few to check the estimator's model against
                low, high = korn_graubard(
                    score.value / 100, 0, len(rows), len(sample.rows), COVERAGE, 0
                )
                score = replace(
                    score, low=min(score.low, 100 * low), high=max(score.high, 100 * high)
                )
            yield number, len(rows), score


def reweighed(
    votes: Votes, merged: Probabilities, model: TextModel, sample: Sample, true: Labels
) -> Probabilities | None:
    """The votes weighed by the review, if that merges held-out reviewed items better.

    It is tried without the text and the merged labels too, since both may repeat an annotator's
    consistent errors.
    """
    reliability, text, rows = Reliability(votes), merged.given, sample.rows
    units, right = text.units_of(rows), np.eye(len(text.labels))[true.classes]
    weights = (sample.weights / sample.weights.mean())[true.items.unit_rows, None]
    folds = cut_folds(true.items.exact_groups, FOLDS)[true.items.unit_rows]
    was_wrong, had = unmatched(true, text.select(rows))
    noise = sample.weights @ was_wrong / max(float(sample.weights @ had), 1)

    def learned(seen: Flags, alone: bool) -> Probabilities:
        truth = merged.values * (0 if alone else PRESUMED * len(rows) / len(text))
        truth[units[seen]] = (weights * right)[seen]
        evidence, prior = reliability.evidence(truth), class_shares(truth)
        prior = prior if alone else model(posterior(prior, evidence))
        found = Probabilities(text, posterior(prior, evidence), merged.boundaries)
        return replace(found, given=found.likeliest)

    def clear_gain(alone: bool) -> float:
        held_out = true
        for fold in np.unique(folds):
            held_out = held_out.mixed(
                learned(folds != fold, alone).given.select(rows), folds == fold
            )
        is_wrong, has = unmatched(true, held_out)
        gains = sample.weights * (was_wrong - is_wrong - noise * (had - has))  # F1, linearised
        return float(gains.sum() - LEAST_Z * np.linalg.norm(gains))

    gain, alone = max((clear_gain(alone), alone) for alone in (False, True))
    return learned(folds >= 0, alone) if gain > 0 else None
