"""Next month's batch: 200 of a set's first 2,000 items are reviewed, then 1,000 are added."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import label_sets
from benchmarks.common import remembered
from benchmarks.repair import after_round, audited
from noiseperf.corpus.metrics import entity_noise
from noiseperf.quality.audit.reviews import reviews_of


def first_rows(labels, size, name, given=None):
    rows = np.arange(size)
    given = labels.given if given is None else given
    return replace(labels, name=name, given=given.select(rows), true=labels.true.select(rows))


def removed(found, true, rows):
    """The percent of these rows' noise that the repair removes."""
    true, given, repaired = (x.select(rows) for x in (true, found.corpus.given, found.repaired))
    return 100 - 100 * entity_noise(true, repaired) / entity_noise(true, given)


def covers(found, true):
    rows, left = np.flatnonzero(found.reviews.covered), found.left()
    true, given, repaired = (x.select(rows) for x in (true, found.corpus.given, found.repaired))
    before = found.noise.low <= entity_noise(true, given) <= found.noise.high
    return 100 * bool(before), 100 * bool(left.low <= entity_noise(true, repaired) <= left.high)


def batch_draws(labels, draws, unit):
    old, new = np.arange(2 * unit), np.arange(2 * unit, 3 * unit)
    relabelled = labels.given.put(new, labels.true.select(new))
    before, after, other = (
        audited(first_rows(labels, size * unit, f"{labels.name}-{name}-{unit}", given))
        for size, name, given in ((2, "old", None), (3, "both", None), (3, "other", relabelled))
    )
    for draw in range(draws):
        found = replace(before, seed=draw)
        for size in (unit // 10, unit // 20, unit // 20):
            found = after_round(found, size, labels.true)
        # The rows of the old items are the same in the longer corpus.
        same, changed = (
            replace(each, seed=draw).given(reviews_of(each.corpus, found.reviews.rounds))
            for each in (after, other)
        )
        later, changed_later = (
            after_round(each, unit // 20, labels.true) for each in (same, changed)
        )
        unreviewed = np.setdiff1d(old, same.reviews.sample.rows)
        yield {
            "old": removed(same, labels.true, old),
            "old unreviewed": removed(same, labels.true, unreviewed),
            "new": removed(same, labels.true, new),
            "new, later": removed(later, labels.true, new),
            **dict(zip(("given holds", "left holds"), covers(same, labels.true), strict=True)),
            **dict(zip(("given, later", "left, later"), covers(later, labels.true), strict=True)),
            "false alarm": 100 * same.batch_differs,
            "false, later": 100 * later.batch_differs,
            "alarm": 100 * changed.batch_differs,
            "alarm, later": 100 * changed_later.batch_differs,
        }


def batch(options):
    """`later` is after a round of 50 new items. For `alarm`, the new labels are the true ones."""
    draws, unit, tables = *((1, 100) if options.quick else (options.draws or 10, 1000)), []
    for labels in label_sets.chosen(options):
        if labels.noise > 15 and len(labels.given) >= 3 * unit:
            path = options.work / "batch" / f"{labels.group}-{labels.name}-{draws}.json"
            found = remembered(path, lambda labels=labels: list(batch_draws(labels, draws, unit)))
            tables.append(pd.DataFrame(found).assign(set=labels.title))
    table = pd.concat(tables).groupby("set").mean()
    table.loc["mean"] = table.mean()
    print(table.round().to_string())
