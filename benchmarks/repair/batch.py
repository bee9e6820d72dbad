"""Next month's batch: 200 of a set's first 2,000 items are reviewed, then 1,000 are added."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.common import remembered
from benchmarks.repair import after_round, audited, chosen_sets
from noiseperf.corpus.metrics import entity_noise
from noiseperf.quality.audit.reviews import reviews_of

# Whether the set is shuffled first, and the rounds of review, in thousandths of a batch.
SCENARIOS = {
    "shuffled, one audit": (True, [200]),
    "in order, one audit": (False, [200]),
    "in order, three rounds": (False, [100, 50, 50]),
}


def some_rows(labels, rows, name):
    given, true = labels.given.select(rows), labels.true.select(rows)
    return audited(replace(labels, name=f"{labels.name}-{name}", given=given, true=true))


def with_rounds(longer, shorter):
    """The old items have the same rows in the longer corpus."""
    return replace(longer, seed=shorter.seed).given(reviews_of(longer.corpus, shorter.read.rounds))


def removed(found, true, rows):
    """The percent of these rows' noise that the repair removes."""
    true, given, repaired = (x.select(rows) for x in (true, found.corpus.given, found.repaired))
    return 100 - 100 * entity_noise(true, repaired) / entity_noise(true, given)


def holds(interval, labels, found, true):
    """100 if the interval holds the noise of these labels, in the rows that the reviews cover."""
    rows = np.flatnonzero(found.reviews.covered)
    noise = entity_noise(true.select(rows), labels.select(rows))
    return 100 * bool(interval.low <= noise <= interval.high)


def batch_draws(labels, draws, unit, repairs, shuffled, sizes):
    rows = np.random.default_rng(0).permutation(len(labels.given)) if shuffled else range(3 * unit)
    rows, old, new = np.array(rows)[: 3 * unit], np.arange(2 * unit), np.arange(2 * unit, 3 * unit)
    name, true = f"{unit}{'-shuffled' * shuffled}", labels.true.select(rows)
    before, after = (
        some_rows(labels, rows[old], f"old-{name}"),
        some_rows(labels, rows, f"both-{name}"),
    )
    mended = replace(labels, given=labels.given.put(rows[new], true.select(new)))
    other = None if shuffled else some_rows(mended, rows, f"other-{name}")
    for draw in range(draws):
        found = replace(before, seed=draw)
        for size in sizes:
            found = after_round(found, size * unit // 1000, true)
        same = with_rounds(after, found)
        later = after_round(same, unit // 20, true)
        record = {
            "given holds": holds(same.noise, same.corpus.given, same, true),
            "given, later": holds(later.noise, later.corpus.given, later, true),
            "false alarm": 100 * same.batch_differs,
            "false, later": 100 * later.batch_differs,
        }
        if other:
            changed = with_rounds(other, found)
            record["alarm"] = 100 * changed.batch_differs
            record["alarm, later"] = 100 * after_round(changed, unit // 20, true).batch_differs
        yield record | (repaired(same, later, true, old, new) if repairs else {})


def repaired(same, later, true, old, new):
    return {
        "old": removed(same, true, old),
        "old unreviewed": removed(same, true, np.setdiff1d(old, same.reviews.sample.rows)),
        "new": removed(same, true, new),
        "new, later": removed(later, true, new),
        "left holds": holds(same.left(), same.repaired, same, true),
        "left, later": holds(later.left(), later.repaired, later, true),
    }


def batch(options):
    """`later` is after a round of 50 new items. For `alarm`, the new labels are the true ones."""
    report(options, list(SCENARIOS)[-1 * options.quick :], options.draws or 4, repairs=True)


def batch_intervals(options):
    """Without the repairs, which allows many more draws."""
    report(options, ["in order, one audit"], options.draws or 50, repairs=False)


def report(options, scenarios, draws, repairs):
    draws, unit, tables = *((1, 100) if options.quick else (draws, 1000)), []
    for labels, name in product(chosen_sets(options), scenarios):
        if labels.noise > 15 and len(labels.given) >= 3 * unit:
            path = options.work / ("batch" if repairs else "batch-intervals")
            path /= f"{labels.group}-{labels.name}-{name}-{draws}.json"
            simulation = batch_draws(labels, draws, unit, repairs, *SCENARIOS[name])
            found = pd.DataFrame(remembered(path, partial(list, simulation)))
            tables.append(found.assign(scenario=name, set=labels.title))
    table = pd.concat(tables).set_index(["scenario", "set"])
    print(table.groupby(level=[0, 1]).mean().round().to_string())
    print(f"\nAll sets\n{table.groupby(level=0).mean().round().to_string()}")
