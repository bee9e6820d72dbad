"""The findings of a diagnosis, in plain words."""

import math
from dataclasses import dataclass

from noiseperf.formats.source_file import listing
from noiseperf.noise.spans import KINDS
from noiseperf.quality.crossfit.voted import expected_wrong
from noiseperf.quality.diagnosis.evidence import Evidence
from noiseperf.quality.diagnosis.gate import Gate
from noiseperf.quality.diagnosis.steps import Step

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
    evidence: Evidence, suspects: int, unknown: list[str] | None, gate: Gate | None, step: Step
) -> Verdict:
    """`unknown` are the classes that cannot be estimated; None where no kind of error can be."""
    details = [_scores(evidence), _copies(evidence), _votes(evidence), _cost(evidence)]
    details += [_remedies(evidence) or _gains(evidence), _suspects(evidence, suspects)]
    if unknown is not None:
        details = [_other_units(evidence), _kinds(evidence), *details]
    if unknown:
        details.append(f"Not estimable, with too few examples to judge by: {listing(unknown)}.")
    return Verdict(
        _joined(_alarm(evidence), _finding(evidence)),
        _joined(_sureness(evidence), _gate(evidence, gate) if gate else ""),
        [sentence for sentence in details if sentence],
        step.sentence,
        step.command,
    )


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _alarm(evidence: Evidence) -> str:
    if evidence.audit or not evidence.folds.disagreement.unlearnable:
        return ""
    return (
        "Alarm: the model could not learn these labels at all. They may be random, or out of step "
        f"with their {'tokens' if evidence.tagging else 'texts'}."
    )


def _finding(evidence: Evidence) -> str:
    found = evidence.estimate
    if found.cannot_tell:
        return f"How noisy the labels are cannot be told from {_sources(evidence)}."
    figure = f"{found.noise:.1f}" if evidence.audit else f"{found.noise:.0f}"
    amount = f"{'at least ' * found.lower_bound}about {figure}"
    if evidence.tagging:
        return f"Entity noise is {amount} (100 − span F1 against the true labels)."
    return f"Label noise is {amount}% (the share of texts whose label is wrong)."


def _sources(evidence: Evidence) -> str:
    return "the corpus and its test file" if evidence.test else "the corpus alone"


def _sureness(evidence: Evidence) -> str:
    found, unit = evidence.estimate, "" if evidence.tagging else "%"
    if evidence.audit:
        audit = f"your review of {evidence.reviewed:,} {evidence.rows}"
        if found.low == found.high:
            return f"This is exact: {audit} covers the whole corpus."
        limits = f"{found.low:.1f} to {found.high:.1f}{unit}"
        return f"The {100 * evidence.confidence:g}% interval is {limits}, from {audit}."
    limits = f"{math.floor(found.low)} to {math.ceil(found.high)}{unit}"
    if found.cannot_tell:
        return f"The noise could be anything from {limits}. {_obstacle(evidence)}"
    rough = f"This is a rough figure from {_sources(evidence)}: the noise could be {limits}."
    if found.lower_bound:
        return f"{rough} Errors that are made every time do not show."
    return _joined(
        rough, "A wrong rule that is followed throughout would not show." * (not evidence.from_test)
    )


def _obstacle(evidence: Evidence) -> str:
    if evidence.folds.disagreement.unlearnable:
        return "Right labels would look the same if the task or language is beyond the model."
    return (
        "The model's own errors could explain its disagreement with the labels, and errors that "
        "are made every time would not show."
    )


def _gate(evidence: Evidence, gate: Gate) -> str:
    limit = f"the limit of {gate.limit:g}"
    if gate.outcome == "pass":
        return f"The gate passes: none of that is above {limit}."
    if gate.outcome == "fail":
        return f"The gate fails: all of that is above {limit}."
    undecided = f"The gate is undecided: {limit} lies in that range."
    if not gate.more:
        return undecided
    return (
        f"{undecided} About {gate.more:,} more {evidence.rows} would decide, if the figure holds."
    )


def _other_units(evidence: Evidence) -> str:
    found = evidence.estimate
    if not (evidence.tagging and found.errors.any()):
        return ""
    return (
        f"About {found.unit_noise:.1f}% of tokens have the wrong class, and "
        f"{found.row_noise:.0f}% of sentences hold an error{', or more' * found.lower_bound}."
    )


def _kinds(evidence: Evidence) -> str:
    found = evidence.estimate
    if not (evidence.tagging and found.commonest and found.low):
        return ""
    shares = dict(zip(KINDS, 100 * found.errors.sum(axis=0) / found.errors.sum(), strict=True))
    ranked = sorted(shares, key=lambda kind: -shares[kind])
    listed = ", ".join(f"{KIND_WORDS[kind]} {shares[kind]:.0f}%" for kind in ranked)
    return f"Kinds of error{' that show' * (not evidence.audit)}: {listed}."


def _scores(evidence: Evidence) -> str:
    seen, metric = evidence.folds.disagreement, evidence.metric
    unit = "" if evidence.tagging else "%"
    said = f"Out of fold, the model's {metric} against these labels is "
    said += f"{100 * seen.agreement:.1f}{unit}"
    if not evidence.tagging:
        said += f", where guessing would get {100 * seen.chance:.1f}%"
    if not evidence.test:
        return f"{said}."
    said += f". Trained on them, its {metric} on the clean file is {evidence.test.f1:.1f}{unit}."
    if evidence.from_test is None and not evidence.audit:
        said += " That file is too small or too hard to say more about the noise."
    return said


def _copies(evidence: Evidence) -> str:
    found, rows = evidence.folds.disagreement.conflicts, evidence.rows
    if not found.rows or evidence.audit or evidence.estimate.cannot_tell:
        return ""
    return f"{found.rows:,} {rows} have an exact copy whose labels differ."


def _votes(evidence: Evidence) -> str:
    if evidence.votes is None or evidence.audit or evidence.estimate.cannot_tell:
        return ""
    expected = expected_wrong(evidence.folds.given, evidence.votes)
    return (
        f"The annotators' disagreement by itself suggests that {expected:.0f}% of the merged "
        f"{'spans' if evidence.tagging else 'labels'} are wrong; errors that they share add to it."
    )


def _cost(evidence: Evidence) -> str:
    metric = evidence.metric
    if (cost := evidence.cost) is None:
        if evidence.estimate.cannot_tell:
            return ""
        if evidence.folds.disagreement.unlearnable or evidence.outlook:
            return "What the noise costs cannot be told, for the model learned nothing."
        audit = "an audit or " * (not evidence.audit)
        return (
            f"What the noise costs cannot be told without {audit}a large enough clean --test file."
        )
    if not cost.low and cost.lost < 1:
        most = max(1, math.ceil(cost.high))
        return f"No loss of {metric} shows; it could be up to {most} point{'s' * (most > 1)}."
    if evidence.estimate.lower_bound and not evidence.from_test:
        lost = f"at least about {cost.lost:.0f} points"
    else:
        lost = f"about {cost.lost:.0f} points ({cost.low:.0f} to {cost.high:.0f})"
    said = f"The noise costs this model {lost} of {metric}"
    if evidence.outlook and not (evidence.test or evidence.known_clean_f1):
        return f"{said}."  # without true labels to score on, only differences are sound
    return f"{said}, from about {cost.clean_f1:.0f} with clean labels."


def _remedies(evidence: Evidence) -> str:
    if not (evidence.outlook and evidence.cost):
        return ""
    if not (best := evidence.outlook.best):
        return "No remedy is shown to help: each gain is small, or could be chance."
    *others, last = (each.in_words(evidence.reviewed, evidence.rows) for each in best)
    points = f"about {max(each.gain for each in best):.0f} points of {evidence.metric}"
    if others:
        return f"The best remedy is a tie, at {points}, between {', '.join(others)} and {last}."
    return f"The remedy that would win most, {points}, is {last}."


def _gains(evidence: Evidence) -> str:
    if (cost := evidence.cost) is None or cost.lost < 1:
        return ""
    tops = ", ".join(f"{top}%" for top in cost.gains)
    won = ", ".join(f"{points:.1f}" for points in cost.gains.values())
    return (
        f"Correcting the most suspect {tops} of {evidence.rows} would win back about {won} points "
        f"of {evidence.metric}."
    )


def _suspects(evidence: Evidence, suspects: int) -> str:
    if evidence.folds.disagreement.unlearnable:
        return "A model that learned nothing cannot point to errors, so disregard its suspects."
    among = " that you have not reviewed" * bool(evidence.audit)
    if not suspects:
        return f"The model disputes no label{among}."
    if evidence.estimate.cannot_tell:
        return "The labels that the model disputes are still the ones to check first."
    items = ("span" if evidence.tagging else "label") + "s" * (suspects > 1)
    return (
        f"The model disputes {suspects:,} {items}{among}. That is a list to check, not "
        "the number of errors: the model is wrong about some, and misses others."
    )
