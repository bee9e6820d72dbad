"""What a repair of NoiseBench's crowd labels costs, beside a diagnosis and a trial, on one core.

Each command runs in a process of its own. Cold ones start with an empty cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import concatenate
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import encode

REPAIRED = ("--out", "fixed.tsv", "--no-scores")


def run(work, cache, *arguments):
    """Core-seconds, and the peak memory in GB."""
    command = [sys.executable, "-W", "ignore", "-m", "noiseperf", *arguments, "--jobs", "1"]
    settings = os.environ | {"NOISEPERF_CACHE": str(work / cache), "OMP_NUM_THREADS": "1"}
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # else every start may compile the libraries
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=work, env=settings, **quiet).pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def write(split, path):
    tags = iter(encode(split))
    blocks = ("".join(f"{word}\t{next(tags)}\n" for word in words) for words in split.sentences())
    path.write_text("\n".join(blocks), encoding="utf-8")


def review(work, name, true):
    ids = json.loads((work / f"{name}.plan.json").read_text())["ids"]
    write(true.select(np.array([row % len(true) for _, row in ids])), work / name)


def first_repair(work, given, true):
    write(given, work / "noisy.tsv")
    np.save(work / "p.npy", 0.5 * np.eye(5)[given.classes] + 0.1)  # to draw without training
    run(work, "cold", "audit", "noisy.tsv", "--probabilities", "p.npy", "--out", "1.tsv")
    review(work, "1.tsv", true)
    return run(work, "cold", "repair", "noisy.tsv", "--audit", "1.tsv", *REPAIRED)


def last_round(work, true):
    """Drawing the fifth round, and repairing from all five."""
    for number in range(2, 6):
        after = [f"--after={earlier}.tsv" for earlier in range(1, number)]
        drawn = run(work, "cold", "audit", "noisy.tsv", *after, "--size=50", f"--out={number}.tsv")
        review(work, f"{number}.tsv", true)
    audits = [f"--audit={number}.tsv" for number in range(1, 6)]
    return drawn, run(work, "cold", "repair", "noisy.tsv", *audits, *REPAIRED)


def trial(given):
    from noiseperf.models.trials.runner import Runner

    learner, seconds = Runner(Corpus("crowd", given)).learner, []
    for seed in range(3):
        started = time.process_time()
        learner.train(given, seed=seed).predict(given.select(np.arange(3400)))
        seconds.append(time.process_time() - started)
    return np.median(seconds)


def speed(options):
    if options.quick:
        print("It takes minutes, and is left out of a quick run.")
        return
    folder = options.corpora / "noisebench"
    given, true = (
        concatenate([read_file(folder / name / part).split for part in ("train.tsv", "dev.tsv")])
        for name in ("crowd", "clean")
    )
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        first, memory = first_repair(Path(small), given, true)
        diagnosis, _ = run(Path(small), "other", "estimate-noise", "noisy.tsv")
        print(f"first repair: {first:.1f} s, {first / diagnosis:.2f} diagnoses, {memory:.2f} GB")
        (drawn, _), (repaired, _) = last_round(Path(small), true)
        tenfold, memory = first_repair(Path(large), concatenate([given] * 10), true)
    print(f"ten times the corpus: {tenfold / first:.1f} times as long, {memory:.2f} GB")
    one = trial(given)  # last, for a child's peak memory starts from its parent's
    print(f"a trial: {one:.1f} s; drawing round five: {drawn / one:.1f} trials, ", end="")
    print(f"repairing from it: {repaired / one:.1f} trials")
