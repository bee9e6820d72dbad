"""What a diagnosis costs, in trials on the same corpus and in memory. One process, in CPU time."""

import argparse
import os
import resource
import tempfile
import time

import numpy as np

import noiseperf as nf
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial


def core_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a noisy corpus, such as noisebench/crowd")
    parser.add_argument("test", help="its clean test file")
    parser.add_argument("--vectors")
    options = parser.parse_args()
    training = {"vectors": options.vectors, "jobs": 1}
    with Runner(nf.load_corpus(options.corpus, test=options.test), **training) as runner:
        runner.learner.train(runner.corpus.train.select(np.arange(50)))  # loads parts of torch
        trial = core_seconds(lambda: runner.run([Trial(None, seed=seed) for seed in (0, 1)])) / 2
    print(f"one trial: {trial:.1f} core-seconds")
    for seed, (name, test) in enumerate([("alone", None), ("with the test file", options.test)]):
        with tempfile.TemporaryDirectory() as out:
            arguments = {"test": test, "out": out, "seed": seed, **training}  # so no fold is reused
            seconds = core_seconds(lambda: nf.diagnose(options.corpus, **arguments))  # noqa: B023
        print(f"{name}, files and report included: {seconds / trial:.1f} trials")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NOISEPERF_CACHE"]:
        main()
