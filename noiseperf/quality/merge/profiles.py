"""Each annotator's noise and typical errors, on the items that someone else labelled too."""

from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.items import Indices
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.formats.annotators.votes import Floats, incidence
from noiseperf.noise.error_kinds import confusion, errors_by_class
from noiseperf.noise.spans import KINDS
from noiseperf.quality.merge.agreement import closest_others, given_items, pairwise_f1
from noiseperf.quality.merge.consensus import Consensus

COVERAGE = 0.9
TRUTHS = 30  # labellings drawn from the consensus
RESAMPLES = 20  # of the items, for each
SHOWN_ERRORS = 3
LEAST_DISPUTED = 20
TWIN_PERCENT = 95


@dataclass(frozen=True)
class TypicalError:
    """`kind` is missed, spurious, type or boundary; for texts, it is the label given instead."""

    label: str  # the merged one, or that of a spurious entity
    kind: str
    count: int


@dataclass(frozen=True)
class Annotator:
    """Figures are on 0-100, and None where nobody else labelled any of their items."""

    annotator: str
    items: int
    shared_items: int
    noise: float | None
    low: float | None
    high: float | None
    agreement: float | None  # span F1 against the others' answers, or the percent that are equal
    errors: tuple[TypicalError, ...]
    twin: str | None  # who answers nearly always alike, even where the annotators differ


def profile_annotators(consensus: Consensus) -> list[Annotator]:
    votes, merged = consensus.votes, consensus.labels
    shared = votes.overlap[votes.item] > 1
    draws, agreements = _noise_draws(consensus), pairwise_f1(votes)[1]
    closest, profiles = closest_others(votes, LEAST_DISPUTED), []
    lows, highs = np.quantile(draws, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=0)
    # Errors that the annotators share are in the merged labels too, and count against nobody.
    # Allow for as many of those as the best annotator seems to make.
    highs += highs.min() * (1 - highs / 100)
    for number, name in enumerate(votes.names):
        own = votes.annotator == number
        rows, noise, near = np.flatnonzero(own & shared), draws[:, number], closest[number]
        low, high = float(lows[number]), float(highs[number])
        told = agreements[number] is not None
        profiles.append(
            Annotator(
                name,
                int(own.sum()),
                len(rows),
                float(np.median(noise)) if told else None,
                low if told else None,
                high if told else None,
                agreements[number],
                _typical(merged.select(votes.item[rows]), votes.answers.select(rows)),
                votes.names[near[0]] if near and near[1] >= TWIN_PERCENT else None,
            )
        )
    return profiles


def _noise_draws(consensus: Consensus) -> Floats:
    """(draws, annotators): noise against labellings that may be true, on resampled items."""
    votes, rng = consensus.votes, np.random.default_rng(0)
    text, shared = votes.text, votes.overlap[votes.item] > 1
    found, answer = given_items(votes)
    given = np.bincount(answer, minlength=len(shared))
    row = text.rows_of(np.arange(len(text.classes)))
    draws = []
    # The chances allow for annotators who err together. Independent ones leave less doubt.
    for doubt in np.linspace(0, 1, TRUTHS):
        # One throw for a whole sentence, so that the words of a name share their fate.
        throws = rng.gumbel(scale=doubt, size=(len(text), len(text.labels)))
        thrown = np.log(consensus.chances + 1e-12) + throws[row]
        drawn = np.eye(len(text.labels))[thrown.argmax(axis=1)]
        true = Probabilities(text, drawn, consensus.boundaries).likeliest.spans()
        right = 2 * np.bincount(answer, _among(found, true, len(row)), len(shared))
        size = given + np.bincount(row[true[:, 0]], minlength=len(text))[votes.item]
        weights = rng.exponential(size=(len(text), RESAMPLES))
        # Half an item of each sort, so that a few flawless answers do not prove perfection.
        good, bad = (
            incidence(votes.annotator, votes.item, 1.0 * counts * shared) @ weights
            + 2 * rng.gamma(0.5, size=(len(votes.names), RESAMPLES))
            for counts in (right, size - right)
        )
        draws.append(100 * bad / (good + bad))
    return np.hstack(draws).T


def _among(these: Indices, those: Indices, units: int) -> Floats:
    starting = np.full((units, 3), -1)
    starting[those[:, 0]] = those
    return (starting[these[:, 0]] == these).all(axis=1).astype(float)


def _typical(merged: Labels, given: Labels) -> tuple[TypicalError, ...]:
    if not len(given):
        return ()
    kinds: tuple[str, ...]
    if given.task == "tagging":
        table, kinds = errors_by_class(merged, given), KINDS
    else:
        table, kinds = confusion(merged, given), given.labels
        np.fill_diagonal(table, 0)
    most = np.argsort(-table, axis=None, kind="stable")[:SHOWN_ERRORS]
    return tuple(
        TypicalError(given.labels[label], kinds[kind], int(table[label, kind]))
        for label, kind in zip(*np.unravel_index(most, table.shape), strict=True)
        if table[label, kind]
    )
