"""How much F1 varies between test sets, beside what `--test-size` assumes.

python benchmarks/score_sampling.py CORPORA

Test sets of about 500 entities are drawn from CoNLL-2003's, by whole sentences.
"""

import sys
from pathlib import Path

import numpy as np

import noiseperf as nf
from noiseperf.corpus.metrics import count
from noiseperf.curves.formulas.bands import sampling_deviation
from noiseperf.models.learner import Learner
from noiseperf.models.recipes import choose_recipe
from noiseperf.noise.families import parse_noise

SENTENCES, DRAWS = 300, 1000


def main():
    corpus, rng = nf.load_corpus(Path(sys.argv[1], "conll2003")), np.random.default_rng(0)
    learner, test = Learner(corpus, choose_recipe(corpus)), corpus.splits["test"]
    size = len(test.spans()) * SENTENCES / len(test)
    for name, level in (("f12", 0.0), ("f12", 0.5), ("cs", 0.45)):
        noisy = parse_noise(name, corpus.labels).corrupt(corpus.train, level, rng)
        predicted = learner.train(noisy, seed=0).label(test)
        draws = rng.integers(len(test), size=(DRAWS, SENTENCES))
        scores = [count(test.select(rows), predicted.select(rows)).f1 for rows in draws]
        assumed = sampling_deviation(np.mean(scores), size)
        print(
            f"{name} at {level}: F1 {np.mean(scores):.1f}, "
            f"standard deviation {np.std(scores):.2f}, assumed {assumed:.2f}"
        )


if __name__ == "__main__":
    main()
