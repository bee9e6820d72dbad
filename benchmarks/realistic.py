"""Measure the CoNLL-2003 curve of `realistic` noise that ships under data/. Run again to resume.

To publish it, copy curves.csv to data/conll2003/realistic.csv.

Also prints what the family is calibrated to: the kinds of error in NoiseBench's real label sets.
benchmarks/scorecard.py prints how the F1 that they cost compares with this curve.
"""

import argparse
from pathlib import Path

import noiseperf as nf
from noiseperf.noise.spans import KINDS, REALISTIC

SETS = ("expert", "crowdbest", "distant", "crowd", "weak", "llm")


def pooled_errors(folder):
    scores = [
        nf.score(folder / "clean" / name, folder / labels / name)
        for labels in SETS
        for name in ("train.tsv", "dev.tsv")
    ]
    counts = {kind: sum(score.errors[kind] for score in scores) for kind in KINDS}
    return {kind: round(100 * n / sum(counts.values())) for kind, n in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with conll2003/ and noisebench/")
    parser.add_argument("work", help="a folder for the journal")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    print(f"NoiseBench: {pooled_errors(options.corpora / 'noisebench')}; realistic: {REALISTIC}")
    corpus, levels = options.corpora / "conll2003", "0:0.9:0.03"
    study = nf.study(corpus, noise="realistic", levels=levels, out=options.work, jobs=options.jobs)
    print(study)


if __name__ == "__main__":
    main()
