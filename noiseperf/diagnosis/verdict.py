"""The findings of a diagnosis, in plain words."""

from typing import Any

from noiseperf.corpus.corpus_file import listing
from noiseperf.diagnosis.evidence import Evidence
from noiseperf.noise.spans import KINDS
from noiseperf.opinion.disagreement import CONSISTENT, FEEBLE
from noiseperf.report.page import shell_command

KIND_WORDS = {
    "missed": "missed entities",
    "spurious": "spurious entities",
    "type": "wrong types",
    "boundary": "wrong boundaries",
}
METHODS_FOR = {"missed": "missed,o-bias", "type": "forward,gce", "text": "gce,stgn,forward"}
GENERAL_METHODS = "gce,stgn"


def compare_command(evidence: Evidence, corpus: object, options: dict[str, Any]) -> str:
    kind = evidence.estimate.commonest if evidence.tagging else "text"
    methods = {"methods": METHODS_FOR.get(kind or "", GENERAL_METHODS), "out": "comparison"}
    return shell_command("noiseperf compare", corpus, methods | options)


def paragraphs(evidence: Evidence, suspects: int, not_estimable: list[str]) -> list[str]:
    said = [_finding(evidence), _grounds(evidence), _kinds(evidence), _cost(evidence)]
    said.append(
        f"The model disputes {suspects:,} {'spans' if evidence.tagging else 'labels'}. That is a "
        "list to check, not the number of errors: the model is wrong about some, and misses others."
    )
    if not_estimable:
        said.append(f"Not estimable, with too few examples to judge by: {listing(not_estimable)}.")
    return [paragraph for paragraph in said if paragraph]


def _finding(evidence: Evidence) -> str:
    found = evidence.estimate
    subject = "Entity noise" if evidence.tagging else "Label noise"
    unit = "(100 − span F1 against the true labels)" if evidence.tagging else "percent"
    if found.lower_bound and found.noise:
        text = f"{subject} is at least about {found.noise:.1f} {unit}, and may be much higher."
    elif found.lower_bound:
        return "No label noise shows, which does not mean that there is none."
    elif not (found.low or evidence.audit):
        return (
            f"{subject} cannot be told from none: it lies between 0 and {found.high:.1f} {unit}, "
            f"with a best guess of {found.noise:.1f}."
        )
    else:
        limits = f"{found.low:.1f} to {found.high:.1f}"
        sure = f"{100 * evidence.confidence:g}% interval" if evidence.audit else "roughly"
        text = f"{subject} is {found.noise:.1f} {unit}; {sure}: {limits}."
    if evidence.tagging:
        text += (
            f" That is {found.unit_noise:.1f}% of tokens, and an error in "
            f"{found.row_noise:.0f}% of sentences."
        )
    return text


def _grounds(evidence: Evidence) -> str:
    if evidence.audit:
        return f"Evidence: your audit of {len(evidence.audit[1]):,} {_rows(evidence)}."
    seen = evidence.folds.disagreement
    said = [f"Evidence: out of fold, the model scores {100 * seen.agreement:.1f} on these labels."]
    if evidence.test:
        said.append(f"On the clean file it scores {evidence.test.f1:.1f}.")
        if evidence.from_test is None:
            said.append("That file is too small or too hard to say more about the noise.")
    if seen.agreement < FEEBLE:
        said.append("So weak a model cannot tell its own errors from those of the labels.")
    elif evidence.tagging and evidence.estimate.low and (seen.consistency or 0) >= CONSISTENT:
        said.append("Errors go with the name, so the model has learned some and cannot show them.")
    elif not (evidence.tagging and evidence.from_test):
        said.append("Errors that are made every time would not show.")
    return " ".join([*said, "`noiseperf audit` gives a firm figure from 100 corrections."])


def _rows(evidence: Evidence) -> str:
    return "sentences" if evidence.tagging else "texts"


def _kinds(evidence: Evidence) -> str:
    found = evidence.estimate
    if not (evidence.tagging and found.commonest and found.low):
        return ""
    shares = dict(zip(KINDS, 100 * found.errors.sum(axis=0) / found.errors.sum(), strict=True))
    ranked = sorted(shares, key=lambda kind: -shares[kind])
    listed = ", ".join(f"{KIND_WORDS[kind]} {shares[kind]:.0f}%" for kind in ranked)
    return f"Kinds of error: {listed}."


def _cost(evidence: Evidence) -> str:
    if (cost := evidence.cost) is None:
        return "What the noise costs cannot be told without a large enough clean --test file."
    if not cost.low and cost.lost < 1:
        return f"No loss of F1 shows; it could be up to {cost.high:.0f} points."
    tested = evidence.test and evidence.from_test
    if evidence.estimate.lower_bound and not tested:
        lost = f"at least about {cost.lost:.0f} points"
    else:
        lost = f"about {cost.lost:.0f} points ({cost.low:.0f} to {cost.high:.0f})"
    tops = ", ".join(f"{top}%" for top in cost.gains)
    won = ", ".join(f"{points:.1f}" for points in cost.gains.values())
    return (
        f"The noise costs this model {lost} of F1, from about {cost.clean_f1:.0f} with clean "
        f"labels. Correcting the most suspect {tops} of {_rows(evidence)} "
        f"would win back about {won}."
    )
