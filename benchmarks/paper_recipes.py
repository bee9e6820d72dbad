"""How near three recipes come to Khoo et al.'s formulas, over all ten matrices. It resumes.

python benchmarks/paper_recipes.py CORPORA WORK
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from paper_curves import BILSTM

import noiseperf as nf

LEVELS = "0.15:0.9:0.15"
CANDIDATES = {
    "default": BILSTM,
    "constant": "bilstm-constant",
    "five epochs": replace(BILSTM, epochs=5),
}


def distances(corpus, recipe, out):
    curves = nf.study(corpus, model=recipe, levels=LEVELS, out=out, jobs=1).curves
    published = nf.load_fits("published")
    return {
        noise: np.sqrt(np.mean((published[noise].predict(rows["level"]) - rows["f1"]) ** 2))
        for noise, rows in curves.groupby("noise")
    }


def main(corpora, work):
    corpus = nf.load_corpus(corpora / "conll2003")
    table = pd.DataFrame({n: distances(corpus, r, work / n) for n, r in CANDIDATES.items()}).T
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
