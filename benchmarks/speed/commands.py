"""What a diagnosis costs in trials, and start-up and a trial beside another checkout."""

import os
import resource
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import noiseperf as nf
from benchmarks.common import core_seconds
from benchmarks.speed.training import warmed
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial
from noiseperf.store.files import shipped

ROOT = Path(__file__).parents[2]
# Public names only, so that it runs on any release. It waits for a line before each study.
TRIALS = """
import sys, noiseperf as nf
corpus = nf.load_corpus(sys.argv[1])
print("ready", flush=True)
for line in sys.stdin:
    options = {"noise": "uni", "levels": [0.2], "jobs": 1, "device": "cpu"}
    print(nf.study(corpus, seed=int(line), **options).curves["seconds"].sum(), flush=True)
"""


def diagnosis(options):
    """On NoiseBench's crowd labels, with its files and report."""
    if options.quick:
        noisy, test = shipped("sample/dev.conll"), shipped("sample/test.conll")
    else:
        folder = options.corpora / "noisebench"
        noisy, test = folder / "crowd", folder / "clean" / "test.tsv"
    training = {"jobs": 1, "epochs": 1 if options.quick else None}
    with warmed(Runner(nf.load_corpus(noisy, test=test), **training)) as runner:
        trial = core_seconds(lambda: runner.run([Trial(None, seed=seed) for seed in (0, 1)])) / 2
    print(f"one trial: {trial:.1f} core-seconds")
    cases = {"alone": None} | ({} if options.quick else {"with the test file": test})
    for name, clean in cases.items():
        seed = int.from_bytes(os.urandom(2))  # so that no cached fold is used
        out = options.work / f"diagnosis-{seed}"
        seconds = core_seconds(
            partial(nf.diagnose, noisy, test=clean, out=out, seed=seed, **training)
        )
        print(f"{name}: {seconds / trial:.1f} trials")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


def versus(options):
    """Core-seconds of this checkout and the other, in turns. The first round is not counted."""
    if options.against is None:
        print("left out: give --against")
        return
    checkouts, turns = (ROOT, options.against), range(options.rounds + 1)
    for arguments in (["--help"], ["study", "--help"], ["estimate-noise", "--f1", "60"]):
        rounds = [[_start_up(each, arguments) for each in checkouts] for _ in turns]
        _compare(f"noiseperf {' '.join(arguments)}", rounds[1:])
    children = [python(each, "-c", TRIALS, options.corpora / "conll2003") for each in checkouts]
    for child in children:
        child.stdout.readline()
    rounds = [[_trial(child, seed) for child in children] for seed in turns]
    for child in children:
        child.communicate()
    _compare("a trial", rounds[1:])


def _compare(name, rounds):
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {ours:.2f} core-seconds; the other {theirs:.2f}; {ours / theirs:.2f} ×")


def _trial(child, seed):
    print(seed, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def _start_up(checkout, arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    child = python(checkout, "-m", "noiseperf", *arguments)
    child.communicate()
    assert child.returncode == 0, arguments
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def python(checkout, *arguments):
    """A process that runs the code of this checkout."""
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=checkout, env=environment, **pipes)


PARTS = (diagnosis, versus)
