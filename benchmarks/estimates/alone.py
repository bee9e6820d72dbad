"""The estimate from the corpus alone, on every real label set and its clean twin.

Each set is scored with constants that were fitted without any set of its text. With too few
sets to fit them, as under --only, the shipped ones serve.
"""

from dataclasses import asdict, replace

import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks import label_sets
from benchmarks.estimates import show, weights
from noiseperf.quality.crossfit.alone import (
    SHIPPED,
    Calibration,
    beyond_doubt,
    estimate_alone,
    worst_model_error,
)

TOP, CONFIDENCE = 200, 0.9


def blur(clean):
    """The median and the largest."""
    ratios = [
        e.folds.disagreement.raw / worst_model_error(e.folds.disagreement) ** 2 for e in clean
    ]
    return tuple(
        np.quantile(ratios, [0.5, 1], weights=weights(clean), method="inverted_cdf").tolist()
    )


def powers(noisy):
    """Their mean, between the ends of the spread that Student's t allows so few texts."""
    values = [
        np.log1p(-e.noise / 100) / np.log(e.folds.disagreement.blind_agreement) for e in noisy
    ]
    mean, texts = np.average(values, weights=weights(noisy)), len({e.text for e in noisy})
    deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights(noisy)))
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, texts - 1) * deviation
    return max(0.0, float(mean - reach)), float(mean), float(mean + reach)


def calibrated(sets, without=None):
    """Injected noise calibrates nothing."""
    sets = [e for e in sets if e.text != without and not (e.group == "control" and e.noise)]
    tagged, texts = ([e for e in sets if e.folds.disagreement.tagging == t] for t in (True, False))
    spans, labels = (blur([each for each in some if not each.noise]) for some in (tagged, texts))
    noisy = [each for each in tagged if each.noise]
    showing = [e for e in noisy if beyond_doubt(e.folds.disagreement, spans[1], CONFIDENCE)]
    hidden = max(np.log1p(-e.noise / 100) / np.log1p(-e.folds.disagreement.raw) for e in noisy)
    return Calibration(spans, labels, powers(showing), float(hidden))


def scored(labels, folds, calibration):
    found = estimate_alone(folds.disagreement, CONFIDENCE, calibration)
    figure = np.nan if found.status == "cannot_tell" else found.value
    limits = {"low": found.low, "high": found.high}
    return {"true": labels.noise, "status": found.status, "figure": figure} | limits


def summary(table):
    noisy, clean = table[table["true"] > 0], table[table["true"] == 0]
    told = noisy.dropna()
    holds = table["true"].between(table["low"], table["high"])
    return {
        "ranges that hold the truth": f"{holds.sum()} of {len(table)}",
        "noisy sets with a figure": f"{len(told)} of {len(noisy)}",
        "their mean error": f"{(told['figure'] - told['true']).abs().mean():.1f}",
        "their median width": f"{(told['high'] - told['low']).median():.1f}",
        "highest low of a clean set": f"{clean['low'].max():.1f}",
    }


def wrong_at_the_top(labels):
    """cleanlab's recipe, on the same embeddings: a logistic regression in five folds."""
    from cleanlab.rank import get_label_quality_scores

    given, vectors = labels.given.classes, labels.runner.backbone.features(labels.given.items)
    chances = cross_val_predict(LogisticRegression(), vectors, given, method="predict_proba")
    rankings = {"ours": labels.folds.issues.ranking}
    for method in ("self_confidence", "normalized_margin"):
        rankings[method] = np.argsort(get_label_quality_scores(given, chances, method=method))
    wrong = given != labels.true.classes
    return {name: wrong[ranking[:TOP]].sum() for name, ranking in rankings.items()}


def _sets(options):
    return label_sets.chosen(options), label_sets.controls(options)


def fit(options):
    real, controls = _sets(options)
    return asdict(SHIPPED if options.quick else calibrated(real + controls))


def alone(options):
    real, controls = _sets(options)
    sets = real + controls
    texts, whole = {each.text for each in sets}, not (options.quick or options.only)
    fitted = {text: calibrated(sets, without=text) if whole else SHIPPED for text in texts}
    rows = {each.title: scored(each, each.folds, fitted[each.text]) for each in real}
    print(summary(show("Real label sets", rows)))
    show("Controls", {each.name: scored(each, each.folds, fitted[each.text]) for each in controls})
    tagged = [each for each in real if each.given.task == "tagging"]
    rows = {e.title: scored(e, replace(e.folds, name_blind=None), fitted[e.text]) for e in tagged}
    print(summary(show("Folds of passages only, as with a tagger of one's own", rows)))


def suspects(options):
    texts = [x for x in label_sets.chosen(options) if x.noise and x.folds.of_truth is not None]
    show(f"Wrong labels in the top {TOP}", {each.title: wrong_at_the_top(each) for each in texts})
