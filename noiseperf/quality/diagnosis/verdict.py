"""The findings of a diagnosis, in plain words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from noiseperf.corpus.metrics import entity_noise
from noiseperf.formats.source_file import listing
from noiseperf.noise.spans import KINDS
from noiseperf.quality.audit.reviews import Reviews
from noiseperf.quality.crossfit.alone import expected_wrong
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.steps import Gate, Step

KIND_WORDS = {
    "missed": "missed entities",
    "spurious": "spurious entities",
    "type": "wrong types",
    "boundary": "wrong boundaries",
}


@dataclass(frozen=True)
class Verdict:
    """A diagnosis in words, part by part."""

    finding: str
    sureness: str
    details: list[str]
    next_step: str  # what `command` is for
    command: str  # for a POSIX shell


def word_verdict(
    evidence: Evidence,
    reviews: Reviews | None,
    suspects: int,
    unknown: list[str],
    gate: Gate | None,
    step: Step,
) -> Verdict:
    """`reviews` need not be confirmed. `unknown` are the classes that cannot be estimated."""
    details = list(evidence.reviews.lines()) if evidence.reviews else []
    if evidence.knows_kinds:
        details += [_other_units(evidence), _kinds(evidence)]
    details += [_scores(evidence), _copies(evidence), _votes(evidence), *_labellings(evidence)]
    details += [_cost(evidence), _remedies(evidence) or _gains(evidence)]
    details.append(_suspects(evidence, suspects))
    if evidence.reviews and unknown:
        details.append(f"Not estimable, since no reviewed label is one: {listing(unknown)}.")
    elif evidence.knows_kinds and not evidence.reviews and evidence.noise.low:
        details.append("To count the errors of each class takes an audit.")
    return Verdict(
        _joined(reviews.unconfirmed if reviews else None, _alarm(evidence), _finding(evidence)),
        _joined(_sureness(evidence), gate.reason if gate else None),
        [sentence for sentence in details if sentence],
        step.sentence,
        step.command,
    )


def score_name(evidence: Evidence) -> str:
    return "span F1" if evidence.tagging else "accuracy"


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _alarm(evidence: Evidence) -> str:
    if evidence.reviews or not evidence.seen.unlearnable:
        return ""
    return (
        "Alarm: the model could not learn these labels at all. They may be random, or out of step "
        f"with their {evidence.given.items.unit_noun}s."
    )


def _finding(evidence: Evidence) -> str:
    found = evidence.noise
    if evidence.cannot_tell:
        return f"How noisy the labels are cannot be told from {_sources(evidence)}."
    amount = f"about {found.value:.{1 if evidence.reviews else 0}f}"
    if found.status == "lower_bound":
        amount = f"at least {math.floor(found.low)}"
    if evidence.tagging:
        return f"Entity noise is {amount} (100 − span F1 against the true labels)."
    return f"Label noise is {amount}% (the share of texts whose label is wrong)."


def _sources(evidence: Evidence) -> str:
    return "the corpus and its test file" if evidence.test else "the corpus alone"


def _sureness(evidence: Evidence) -> str:
    found, unit = evidence.noise, evidence.given.noise_sign
    if evidence.reviews:
        audit = f"your review of {evidence.reviewed:,} {evidence.given.items.nouns}"
        if found.low == found.high:
            return f"This is exact: {audit} covers the whole corpus."
        limits = f"{found.low:.1f} to {found.high:.1f}{unit}"
        return f"The {100 * evidence.confidence:g}% interval is {limits}, from {audit}."
    limits = f"{math.floor(found.low)} to {math.ceil(found.high)}{unit}"
    if evidence.cannot_tell:
        return f"The noise could be anything from {limits}. {_obstacle(evidence)}"
    if found.status == "lower_bound":
        return (
            f"This is a lower bound from {_sources(evidence)}. The noise may be far higher, since "
            "errors that are made every time do not show."
        )
    rough = f"This is a rough figure from {_sources(evidence)}: the noise could be {limits}."
    return _joined(
        rough, "A wrong rule that is followed throughout would not show." * (not evidence.from_test)
    )


def _obstacle(evidence: Evidence) -> str:
    if evidence.seen.unlearnable:
        return "Right labels would look the same if the task or language is beyond the model."
    return (
        "The model's own errors could explain its disagreement with the labels, and errors that "
        "are made every time would not show."
    )


def _other_units(evidence: Evidence) -> str:
    found = evidence.breakdown
    if not (evidence.tagging and found.errors.any() and evidence.noise.status == "ok"):
        return ""
    return (
        f"About {found.unit_noise:.1f}% of tokens have the wrong class, and "
        f"{found.row_noise:.0f}% of sentences hold an error."
    )


def _kinds(evidence: Evidence) -> str:
    found = evidence.breakdown
    if not (evidence.tagging and found.commonest and evidence.noise.low):
        return ""
    shares = dict(zip(KINDS, 100 * found.errors.sum(axis=0) / found.errors.sum(), strict=True))
    ranked = sorted(shares, key=lambda kind: -shares[kind])
    listed = ", ".join(f"{KIND_WORDS[kind]} {shares[kind]:.0f}%" for kind in ranked)
    return f"Kinds of error{' that show' * (not evidence.reviews)}: {listed}."


def _scores(evidence: Evidence) -> str:
    seen, metric = evidence.seen, score_name(evidence)
    unit = evidence.given.noise_sign
    said = f"Out of fold, the model's {metric} against these labels is "
    said += f"{100 * seen.agreement:.1f}{unit}"
    if not evidence.tagging:
        said += f", where guessing would get {100 * seen.chance:.1f}%"
    if not evidence.test:
        return f"{said}."
    said += f". Trained on them, its {metric} on the clean file is {evidence.test.f1:.1f}{unit}."
    if evidence.from_test is None and not evidence.reviews:
        said += " That file is too small or too hard to say more about the noise."
    return said


def _copies(evidence: Evidence) -> str:
    found, rows = evidence.seen.conflicts, evidence.given.items.nouns
    if not found.rows or evidence.reviews or evidence.cannot_tell:
        return ""
    return f"{found.rows:,} {rows} have an exact copy whose labels differ."


def _votes(evidence: Evidence) -> str:
    if evidence.corpus.votes is None or evidence.reviews or evidence.cannot_tell:
        return ""
    return (
        "The annotators' disagreement by itself suggests that "
        f"{expected_wrong(evidence.corpus.votes):.0f}% of the merged {evidence.given.span_nouns} "
        "are wrong; errors that they share add to it."
    )


def _labellings(evidence: Evidence) -> Iterator[str]:
    given = evidence.given
    for name, other in evidence.corpus.labellings.items():
        rows = np.flatnonzero(other.known)
        agreement = 100 - entity_noise(given.select(rows), other.select(rows))
        part = f", on the {len(rows):,} {given.items.nouns} that it has" * (len(rows) < len(given))
        yield (
            f"The {score_name(evidence)} of {name} against these labels is "
            f"{agreement:.1f}{given.noise_sign}{part}."
        )


def _cost(evidence: Evidence) -> str:
    metric = score_name(evidence)
    if (cost := evidence.lost) is None:
        if evidence.cannot_tell:
            return ""
        if evidence.seen.unlearnable or evidence.outlook:
            return "What the noise costs cannot be told, for the model learned nothing."
        audit = "an audit or " * (not evidence.reviews)
        return (
            f"What the noise costs cannot be told without {audit}a large enough clean --test file."
        )
    if not cost.low and cost.value < 1:
        most = max(1, math.ceil(cost.high))
        return f"No loss of {metric} shows; it could be up to {most} point{'s' * (most > 1)}."
    lost = f"about {cost.value:.0f} points ({cost.low:.0f} to {cost.high:.0f})"
    if evidence.noise.status == "lower_bound" and not evidence.from_test:
        if cost.low < 1:
            return "What the noise costs cannot be told without an audit or a clean --test file."
        lost = f"at least {math.floor(cost.low)} point{'s' * (cost.low >= 2)}"
    clean = f", from about {evidence.clean_f1:.0f} with clean labels" if evidence.clean_f1 else ""
    return f"The noise costs this model {lost} of {metric}{clean}."


def _remedies(evidence: Evidence) -> str:
    if not (evidence.outlook and evidence.lost):
        return ""
    if not (best := evidence.outlook.best):
        return "No remedy is shown to help: each gain is small, or could be chance."
    *others, last = (each.description for each in best)
    points = f"about {max(each.gain.value for each in best):.0f} points of {score_name(evidence)}"
    if others:
        return f"The best remedy is a tie, at {points}, between {', '.join(others)} and {last}."
    return f"The remedy that would win most, {points}, is {last}."


def _gains(evidence: Evidence) -> str:
    if not (evidence.gains and evidence.lost) or evidence.lost.value < 1:
        return ""
    tops = ", ".join(f"{top}%" for top in evidence.gains)
    won = ", ".join(f"{points:.1f}" for points in evidence.gains.values())
    return (
        f"Correcting the most suspect {tops} of {evidence.given.items.nouns} would win back about "
        f"{won} points of {score_name(evidence)}."
    )


def _suspects(evidence: Evidence, suspects: int) -> str:
    if evidence.seen.unlearnable:
        return "A model that learned nothing cannot point to errors, so disregard its suspects."
    among = " that you have not reviewed" * bool(evidence.reviews)
    if not suspects:
        return f"The model disputes no label{among}."
    if evidence.cannot_tell:
        return "The labels that the model disputes are still the ones to check first."
    items = ("span" if evidence.tagging else "label") + "s" * (suspects > 1)
    return (
        f"The model disputes {suspects:,} {items}{among}. That is a list to check, not "
        "the number of errors: the model is wrong about some, and misses others."
    )
