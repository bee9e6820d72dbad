"""Estimates from a clean test file and from an audit, on real label sets. Run again to resume.

What is calibrated on NoiseBench is calibrated afresh without the set that is being scored.
Every other corpus gets the shipped constants.
"""

import argparse
import warnings
from pathlib import Path

import label_sets
import numpy as np
import pandas as pd
from cleanlab.token_classification.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score

import noiseperf as nf
from benchmarks.estimates.alone import calibrated
from noiseperf.corpus.metrics import entity_noise
from noiseperf.noise.error_kinds import errors_by_class, list_errors
from noiseperf.noise.families import parse_noise
from noiseperf.noise.spans import KINDS
from noiseperf.quality.audit.sampling import Frame
from noiseperf.quality.diagnosis.costs import HARSHER, realistic_curve
from noiseperf.quality.diagnosis.evidence import Evidence

AUDIT_SIZE = 100


def lost_shares(sets, clean):
    return np.array([1 - each.f1 / clean.f1 for each in sets])


def calibrated_harsher(others, clean):
    """The power of the shipped curve that fits the other sets best, by least squares in logs."""
    curves = [realistic_curve(1).for_errors(errors_by_class(e.true, e.given)) for e in others]
    curve = np.log([c.kept_at(each.noise) for c, each in zip(curves, others, strict=True)])
    return curve @ np.log1p(-lost_shares(others, clean)) / (curve @ curve)


def published_noise(labels, f1, clean_f1):
    """The entity noise that `uni` makes at the level where the paper's formula meets the score."""
    (found,) = nf.estimate_noise(f1, noise="uni", curves="published", clean_f1=clean_f1).estimates
    uni = parse_noise("uni", labels.true.labels)
    noisy = uni.corrupt(labels.true, found.level or 0, np.random.default_rng(0))
    return entity_noise(labels.true, noisy)


def tested(labels, clean, others, calibration):
    found = Evidence(labels.folds, labels.tested, curve=others.curve, calibration=calibration)
    row = {"true": labels.noise, "test F1": labels.f1}
    if found.tagging:
        kept = labels.f1 / clean.f1
        noises = np.array([each.noise for each in others])
        slope = noises @ lost_shares(others, others.clean) / (noises @ noises)
        row |= {
            "known": others.curve.for_errors(labels.folds.disagreement.errors).noise_at(kept),
            "curve": realistic_curve(1).noise_at(kept),
            "line": (1 - kept) / slope,
            "published": published_noise(labels, labels.f1, clean.f1),
        }
    estimate = found.estimate
    unknown = {"estimate": estimate.noise, "low": estimate.low, "high": estimate.high}
    return row | unknown | {"clean F1": found.cost and found.cost.clean_f1}


def audited(labels, clean, curve, draws):
    rng, true, given = np.random.default_rng(0), labels.true, labels.given
    commonest = KINDS[errors_by_class(true, given).sum(axis=0).argmax()]
    lost, rows = clean.f1 - labels.f1, []
    for _ in range(draws):
        sample = Frame(labels.folds.issues).draw(AUDIT_SIZE, rng)
        found = Evidence(labels.folds, audit=(sample, true.select(sample.rows)), curve=curve)
        plain = rng.choice(len(true), AUDIT_SIZE, replace=False)
        estimate, cost = found.estimate, found.cost
        row = {
            "error": abs(estimate.noise - labels.noise),
            "random": abs(entity_noise(true.select(plain), given.select(plain)) - labels.noise),
            "covers": 100 * (estimate.low <= labels.noise <= estimate.high),
            "width": estimate.high - estimate.low,
            "length": len(true.units_of(sample.rows)) / len(true.units_of(plain)),
        }
        if cost:
            row["kind right"] = 100 * (estimate.commonest == commonest)
            row |= {"lost": lost, "predicted": cost.lost, "lost error": abs(cost.lost - lost)}
            row |= {f"gain {top}": won for top, won in cost.gains.items()}
        rows.append(row)
    return pd.DataFrame(rows).mean().to_dict()


def ranked(labels):
    given, probabilities = labels.given, labels.folds.pooled
    faulty = np.isin(np.arange(len(given)), given.rows_of(list_errors(labels.true, given)[:, 0]))
    ends = getattr(given, "offsets", np.arange(len(given) + 1))[1:-1]
    by_row = [part.tolist() for part in np.split(given.classes, ends)]
    quality = get_label_quality_scores(by_row, np.split(probabilities, ends))[0]
    scores = {"ours": labels.folds.issues.surprises, "cleanlab": -quality}
    return {name: 100 * average_precision_score(faulty, score) for name, score in scores.items()}


class Calibration(list):
    """NoiseBench's noisy sets, but for one."""

    def __init__(self, noisebench, without):
        super().__init__(each for each in noisebench[1:] if each is not without)
        self.clean, self.curve = noisebench[0], realistic_curve()
        if without in noisebench:
            self.curve = realistic_curve(calibrated_harsher(self, self.clean))


def show(title, rows, errors_of=()):
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.round(1).to_string()}")
    if errors_of:
        errors = table[[c for c in errors_of if c in table]].sub(table["true"], axis=0).abs()
        print("mean absolute error:", errors.mean().round(2).to_dict())
    else:
        print("mean:", table.mean().round(2).to_dict())


def score_group(sets, noisebench, calibration, draws):
    name, clean = sets[0].group, sets[0]
    others = {each: Calibration(noisebench, each) for each in sets}
    rows = {each.name: tested(each, clean, others[each], calibration) for each in sets}
    show(f"{name}: a clean test file, on clean labels", {clean.name: rows.pop(clean.name)})
    show(f"{name}: a clean test file", rows, ["known", "curve", "line", "published", "estimate"])
    rows = {each.name: audited(each, clean, others[each].curve, draws) for each in sets[1:]}
    show(f"{name}: {draws} audits of {AUDIT_SIZE}", rows)
    show(f"{name}: average precision", {each.name: ranked(each) for each in sets[1:]})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, help="the folder that holds noisebench/ and the rest")
    parser.add_argument("work", type=Path, help="a folder for cached predictions")
    parser.add_argument("--only", nargs="+", choices=["noisebench", "noisyner", "topics"])
    parser.add_argument("--draws", type=int, default=400)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    where = options.corpora, options.work
    noisebench = label_sets.tagged_sets(*where, "noisebench", label_sets.NOISEBENCH)
    topics = label_sets.topic_sets(*where)
    groups = {
        "noisebench": [noisebench],
        "noisyner": [
            label_sets.tagged_sets(*where, "noisyner", label_sets.NOISYNER, label_sets.MULTILINGUAL)
        ],
        "topics": [topics[:2], topics[2:]],
    }
    every = label_sets.real_sets(*where) + label_sets.controls(*where)
    for name in options.only or groups:
        for sets in groups[name]:
            score_group(sets, noisebench, calibrated(every, without=sets[0].text), options.draws)
    if "noisebench" in (options.only or groups):
        clean, *noisy = noisebench
        rows = {each.name: np.array(each.corrected_f1()) - each.f1 for each in noisy}
        show("noisebench: F1 really won by correcting the top 5, 10 and 25%", rows)
        print(f"\nOn all six: harsher {calibrated_harsher(noisy, clean):.2f} (shipped: {HARSHER})")


if __name__ == "__main__":
    main()
