"""What a trial and a study cost, as ratios within this run. Run it on an idle machine."""

import argparse
import os
import resource
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import baselines
import numpy as np
import pandas as pd
from yardstick import core_seconds, peak_flops, window_epoch_seconds

import noiseperf as nf
from noiseperf.corpus.splits import concatenate
from noiseperf.models.learner import Learner
from noiseperf.noise.families import parse_noise
from noiseperf.trials.runner import Runner
from noiseperf.trials.trial import Trial

TARGET_F1 = 82.5


def warmed(runner):
    """The first training in a process also loads parts of torch."""
    runner.learner.train(runner.corpus.train.select(np.arange(50)))
    return runner


def clean_trials(corpus, model):
    with Runner(corpus, model=model, jobs=1, device="cpu") as runner:
        noise = parse_noise("uni", corpus.labels)
        return runner, pd.DataFrame(warmed(runner).run([Trial(noise, 0, s) for s in range(3)]))


def trial(corpus, epoch):
    runner, table = clean_trials(corpus, "bilstm")
    seconds = table["seconds"].mean()
    print(f"test F1 {table['f1'].mean():.2f} (seeds 0-2: {table['f1'].round(2).tolist()})")
    print(f"a trial: {seconds:.2f} core-seconds, 1/{epoch / seconds:.0f} of a window epoch")
    inputs, units = runner.learner.architecture.lexicon.vectors.shape[1], runner.recipe.units
    # A multiply and an add, two directions, four gates; frozen inputs need no gradient.
    training = 16 * units * (2 * inputs + 3 * units) * len(corpus.train.tokens)
    scoring = 16 * units * (inputs + units) * len(corpus.test.tokens)
    peak = peak_flops()
    share = (runner.recipe.epochs * training + scoring) / seconds / peak
    print(f"share of the matrix-multiply peak ({peak / 1e9:.0f} GFLOP/s): {share:.0%}")


def uncompiled(corpus, epoch):
    """The same trial as an install without a C compiler runs it."""
    with mock.patch("noiseperf.models.recurrence.KERNEL", None), Runner(corpus, jobs=1) as runner:
        (record,) = warmed(runner).run([Trial(None)])
    print(f"test F1 {record['f1']:.1f} at 1/{epoch / record['seconds']:.0f} of a window epoch")


def large(corpus, epoch):
    _, table = clean_trials(corpus, "bilstm-large")
    print(f"test F1 {table['f1'].mean():.2f} (seeds 0-2: {table['f1'].round(2).tolist()})")
    print(f"a trial: 1/{epoch / table['seconds'].mean():.1f} of a window epoch")


def others(corpus, epoch):
    learner = warmed(Runner(corpus)).learner
    for baseline in (baselines.plain_pytorch, baselines.crfsuite):
        for setting, seconds, f1 in baseline(learner):
            print(f"{baseline.__name__}, {setting}: F1 {f1:.1f} at 1/{epoch / seconds:.1f}")
            if f1 >= TARGET_F1:
                break


def worker_memory(learner):
    Trial(None)(learner)
    # Unlike getrusage, this starts afresh in a new program.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**20


def workers(corpus, epoch):
    seconds = {}
    for jobs in (1, 2):
        with Runner(corpus, jobs=jobs, device="cpu") as runner:
            memory = max(runner.map([worker_memory] * jobs))
            started = time.perf_counter()
            runner.run([Trial(None, seed=seed) for seed in range(10)])
            seconds[jobs] = time.perf_counter() - started
    print(f"two workers: {seconds[1] / seconds[2]:.2f} × one; a worker's peak: {memory:.2f} GB")


def study(corpus, epoch):
    """The default study with a new seed and an empty cache, against the shipped 99 levels."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NOISEPERF_CACHE"] = folder
        before = all_core_seconds()
        result = nf.study(corpus, seed=1, out=Path(folder) / "study", device="cpu")
        spent = all_core_seconds() - before
        del os.environ["NOISEPERF_CACHE"]
    full, grid = nf.fit_curves("conll2003"), np.arange(1, 100) / 100
    gaps = {
        fit.noise: float(np.sqrt(np.mean((fit.predict(grid) - full[fit.noise].predict(grid)) ** 2)))
        for fit in result.fits
    }
    print(f"trials a curve: {result.curves.groupby('noise').size().to_dict()}")
    print(f"cost: {spent / epoch:.2f} window epochs ({spent:.0f} core-seconds)")
    print(f"RMS from the 99-level formulas: mean {np.mean(list(gaps.values())):.2f}")
    print({noise: round(gap, 2) for noise, gap in gaps.items()})


def all_core_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def growth(corpus, epoch):
    """Each copy of the training split gets words of its own, the worst case for memory."""
    recipe = warmed(Runner(corpus, epochs=1)).recipe
    costs = []
    for copies in (1, 10):
        tracemalloc.start()
        train = concatenate([renamed(corpus.train, copy) for copy in range(copies)])
        learner = Learner(replace(corpus, train=train, dev=None, test=None), recipe, "cpu")
        memory = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        # Equal work at both sizes: a single short epoch is timed too roughly.
        costs.append((core_seconds(partial(learner.train, train), 10 // copies), memory))
    seconds, memory = np.divide(costs[1], costs[0])
    print(f"at ten times the size: {seconds:.1f} × the time an epoch, {memory:.1f} × the memory")


def renamed(split, copy):
    names = {word: f"{word}{copy}" for word in set(split.tokens)}
    return replace(split, tokens=[names[word] for word in split.tokens])


PARTS = {part.__name__: part for part in (trial, uncompiled, large, others, workers, study, growth)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds conll2003/")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default, all")
    options = parser.parse_args()
    corpus = nf.load_corpus(options.corpora / "conll2003")
    epoch = window_epoch_seconds()
    print(f"one window epoch: {epoch:.0f} core-seconds")
    for name in options.parts or PARTS:
        print(f"\n{name}")
        PARTS[name](corpus, epoch)


if __name__ == "__main__":
    main()
