"""What the trainer benchmarks share: their arguments, and running a plan or reading it back."""

import argparse
from pathlib import Path


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpora", type=Path)
    arguments.add_argument(
        "work", type=Path, help="for the journal and tables; run again to resume"
    )
    arguments.add_argument("--finished", action="store_true", help="train nothing; report what is")
    return arguments


def measure(runner, trials, finished=False):
    if finished:
        done = runner.journal.read()
        trials = [trial for trial in trials if runner.key(trial) in done]
    return runner.run(trials)
