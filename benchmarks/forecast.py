"""Forecasts against really trained curves of matrices that played no part in calibration."""

import argparse
import time
from pathlib import Path

import numpy as np

import noiseperf as nf

RESULTS = Path(__file__).parent / "results" / "conll2003"


def report(name, corpus, measured, **recipe):
    errors = {}
    for noise, trials in measured.groupby("noise", sort=False):
        points = nf.forecast(corpus, noise, levels=trials["level"], **recipe).points
        forecast = np.interp(trials["level"], points["level"], points["f1"])
        errors[noise] = forecast - trials["f1"].to_numpy()
    started = time.process_time()
    nf.forecast(corpus, "uni", **recipe)
    seconds = time.process_time() - started
    print(f"{name}: RMSE {rms(np.concatenate(list(errors.values()))):.2f}, {len(measured)} trials")
    print({noise: round(rms(error), 1) for noise, error in errors.items()})
    print(f"one curve of 21 levels, calibration cached: {seconds:.2f} core-seconds")


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def conll2003(options):
    corpus = nf.load_corpus(options.corpora / "conll2003")
    report("CoNLL-2003", corpus, nf.read_curves(RESULTS / "fresh.csv"))


def noisyner(options):
    corpus = nf.load_corpus(options.corpora / "noisyner" / "clean")
    recipe = {"vectors": "FacebookAI/xlm-roberta-base", "jobs": options.jobs}
    measured = nf.study(corpus, levels="0.05:0.95:0.1", out=options.work, **recipe).curves
    report("NoisyNER, clean labels", corpus, measured, **recipe)


def main():
    parts = {"conll2003": conll2003, "noisyner": noisyner}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds conll2003/ and noisyner/")
    parser.add_argument("work", help="a folder for the journal")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
