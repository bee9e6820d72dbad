"""F1 lost and the remedies, from an audit of 100 with no test file, against really doing them.

The truth is scored on the clean test file. The ranges of each set are made with a spread that was
fitted without any set of its text.
"""

from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from benchmarks import label_sets
from benchmarks.estimates import AUDIT_SIZE, family
from benchmarks.repair import after_round, audited
from noiseperf.corpus.folds import cut_folds
from noiseperf.models.trials.runner import Runner
from noiseperf.quality.audit.estimate import Left
from noiseperf.quality.correction.held_out import epochs_for
from noiseperf.quality.diagnosis.costs import NormalEstimate
from noiseperf.quality.diagnosis.remedies import (
    SPREAD,
    TIE,
    Outlook,
    Trainings,
    look_ahead,
    robust_trainer,
)

HOLDS = 0.91  # on the texts that it is fitted to, so that about 90% hold on new ones
TRIED = np.arange(0, 0.5, 0.02).tolist()


@dataclass(frozen=True, eq=False)
class Case:
    """One audit of one label set."""

    labels: label_sets.LabelSet
    outlook: Outlook
    true: dict[str, float]  # the F1 lost and, for the first audit, each remedy's gain

    def rows(self, spread):
        outlook = replace(self.outlook, spread=spread)
        said = {"lost": outlook.lost} | {each.name: each.gain for each in outlook.remedies}
        return [
            {"set": self.labels.title, "family": family(self.labels), "text": self.labels.text}
            | {"what": name, "true": true}
            | {"estimate": said[name].value, "low": said[name].low, "high": said[name].high}
            for name, true in self.true.items()
        ]


class Player:
    """Diagnoses a label set from audits by its true labels, and then applies each remedy."""

    def __init__(self, labels, clean):
        self.labels, self.clean, self.reviewed = labels, clean, cache(self._reviewed)

    def case(self, draw):
        labels = self.labels
        trained, lefts = labels.remembered(f"draw-{draw}", partial(self._diagnosed, draw))
        trained["gains"] = {name: NormalEstimate(*x) for name, x in trained["gains"].items()}
        outlook = Outlook(Trainings(**trained), {size: Left(**x) for size, x in lefts}, "items")
        true = {"lost": max(self.clean.f1 - labels.f1, 0)}
        for name in (each.name for each in outlook.remedies if draw == 0):
            true[name] = labels.remembered(name, partial(self._gain, name))
        return Case(labels, outlook, true)

    @cached_property
    def _unreviewed(self):
        return audited(self.labels)

    @cached_property
    def _runner(self):
        """With no test file."""
        return Runner(self._unreviewed.corpus, None, self.labels.runner.backbone.options)

    def _reviewed(self, draw):
        return after_round(replace(self._unreviewed, seed=draw), AUDIT_SIZE, self.labels.true)

    def _diagnosed(self, draw):
        found = look_ahead(self._runner, self.reviewed(draw), None if draw == 0 else ())
        return asdict(found.trained), [(size, asdict(x)) for size, x in found.lefts.items()]

    def _gain(self, name):
        """No corpus has more data to add, so the last doubling stands in for the next."""
        labels, given, found = self.labels, self.labels.given, self.reviewed(0)
        if name == "double_data":
            passages = 24 * given.tagging
            halves = cut_folds(given.items.groups, 2, passages=passages)
            parts = (given.select(np.flatnonzero(halves == half)) for half in (0, 1))
            return labels.f1 - np.mean(list(map(labels.score, parts)))
        if name == "robust_trainer":
            method = robust_trainer(labels.runner)
            return labels.score(given, method=method) - labels.f1
        if name == "reviewed_only":
            true = found.reviews.true
            return labels.score(true, epochs=epochs_for(true, labels.runner)) - labels.f1
        if more := int(name.removeprefix("review_")) - AUDIT_SIZE:
            found = after_round(found, more, labels.true)
        return labels.score(found.repaired) - labels.f1


def cases_of(options):
    """Draw 0 also tries and applies each remedy. With --measured, only what --work holds counts."""
    cases, draws = [], range(options.draws or (1 if options.quick else 2))
    for labels, clean in label_sets.with_twins(options)[: 1 if options.quick else None]:
        wanted = [x for x in draws if not options.measured or labels.path(f"draw-{x}").exists()]
        cases += map(Player(labels, clean).case, wanted)
    return cases


def table_of(cases, spread):
    return pd.DataFrame(row for case in cases for row in case.rows(spread))


def tried(cases):
    """For each spread and each text: how often the ranges hold, and their width."""
    table = pd.concat(table_of(cases, each).assign(spread=at) for at, each in enumerate(TRIED))
    table = table.eval("holds = low <= true <= high").eval("width = high - low")
    return table.groupby(["spread", "text"])[["holds", "width"]].mean()


def narrowest(scores):
    """The least spread whose ranges hold as often as HOLDS, or come nearest to that."""
    means = scores.groupby("spread").mean()
    means["short"] = (HOLDS - means["holds"]).clip(0).round(9)
    return TRIED[means.sort_values(["short", "width"]).index[0]]


def fit(options):
    return {"spread": narrowest(tried(cases_of(options)))}


def is_verdict_right(case):
    gains = {name: gain for name, gain in case.true.items() if name != "lost"}
    named = [gains[each.name] for each in case.outlook.best]
    return max(gains.values()) - max(named, default=0) < TIE


def cost(options):
    cases = cases_of(options)
    scores, tables = tried(cases), []
    for case in cases:
        others = scores.drop(case.labels.text, level="text")
        tables.append(table_of([case], narrowest(others) if len(others) else SPREAD))
    table = pd.concat(tables, ignore_index=True).eval("width = high - low")
    table["error"] = (table["estimate"] - table["true"]).abs()
    table["holds"] = 100 * table["true"].between(table["low"], table["high"])
    lost, columns = table["what"] == "lost", ["true", "estimate", "error", "holds", "width"]
    for part, by in ((lost, "set"), (lost, "family"), (~lost, "what")):
        groups = table[part].groupby(by, sort=False)
        print(groups[columns].mean().round(1).assign(count=groups.size()).to_string(), "\n")
    right = [is_verdict_right(case) for case in cases if len(case.true) > 1]
    print(f"A remedy that is named wins within {TIE} of the best: {sum(right)} of {len(right)}")
