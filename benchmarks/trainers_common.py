"""What the trainer benchmarks share: their arguments, and running a plan or reading it back."""

import argparse
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "data" / "trainers"


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpora", type=Path)
    arguments.add_argument("work", type=Path, help="for the journal; run again to resume")
    arguments.add_argument("--finished", action="store_true", help="train nothing; report what is")
    return arguments


def measure(runner, trials, finished=False):
    if finished:
        done = runner.journal.read()
        trials = [trial for trial in trials if runner.key(trial) in done]
    return runner.run(trials)


def write_table(table, name):
    RESULTS.mkdir(exist_ok=True)
    table = table.assign(format_version=1)[["format_version", *table.columns]]
    table.to_csv(RESULTS / name, index=False, float_format="%.5g")
