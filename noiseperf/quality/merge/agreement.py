"""How far the annotators agree. None means that it cannot be told."""

import numpy as np

from noiseperf.corpus.items import Indices, numbered
from noiseperf.formats.annotators.votes import Votes, incidence


def krippendorff_alpha(votes: Votes) -> float | None:
    """For nominal labels, over texts or tokens: 1 is full agreement, and 0 that of chance."""
    tally = votes.tally()
    tally = tally[tally.sum(axis=1) > 1]
    cast, totals = tally.sum(axis=1), tally.sum(axis=0)
    observed = np.sum((cast**2 - (tally**2).sum(axis=1)) / (cast - 1))
    expected = (totals.sum() ** 2 - np.sum(totals**2)) / (totals.sum() - 1)
    return float(1 - observed / expected) if expected else None


def pairwise_f1(votes: Votes) -> tuple[float | None, list[float | None]]:
    """Over every two answers to one item: for all annotators, and for each against the rest.

    It is span F1 on 0-100, pooled over the pairs. For texts, that is the percent that agree.
    """
    found, answer = given_items(votes)
    same = np.unique(found, axis=0, return_inverse=True)[1].ravel()
    agreed = np.bincount(votes.annotator[answer], np.bincount(same)[same] - 1, len(votes.names))
    own = np.bincount(answer, minlength=len(votes.item))
    others = np.bincount(votes.item, own)[votes.item] - own
    compared = np.bincount(votes.annotator, own * (votes.overlap[votes.item] - 1) + others)

    def f1(hits: float, size: float) -> float | None:
        return float(200 * hits / size) if size else None

    return f1(agreed.sum(), compared.sum()), list(map(f1, agreed, compared))


def closest_others(votes: Votes, least: int) -> list[tuple[int, float] | None]:
    """For each annotator, whose answers are most often the very same, and in what percent.

    Only pairs count that share `least` items on which the annotators are not all of one mind.
    """
    text = votes.answers
    codes = 2 * text.classes + getattr(text, "begins", 0)
    pieces = np.split(codes, np.flatnonzero(np.diff(votes.answer)) + 1)
    keys = zip(votes.item.tolist(), (piece.tobytes() for piece in pieces), strict=True)
    version = numbered(keys)
    disputed = (np.bincount(version)[version] < votes.overlap[votes.item]).astype(float)
    gave, saw = (incidence(votes.annotator, each, disputed) for each in (version, votes.item))
    same, shared = (gave @ gave.T).toarray(), (saw @ saw.T).toarray()
    np.fill_diagonal(shared, 0)
    share = np.where(shared >= least, 100 * same / shared.clip(1), -1)
    return [(int(row.argmax()), float(row.max())) if row.max() >= 0 else None for row in share]


def given_items(votes: Votes) -> tuple[Indices, Indices]:
    """Every entity (or text label) that anyone gave, in units of the text; and its answer."""
    starts, ends, classes = votes.answers.spans().T
    found = np.column_stack([votes.unit[starts], votes.unit[ends - 1] + 1, classes])
    return found, votes.answer[starts]
