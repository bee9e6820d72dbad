"""What `prune` does for a scikit-learn pipeline, on real noisy labels and on injected noise.

python benchmarks/trainers_own.py CORPORA
"""

import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import noiseperf as nf

MODEL = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=300))


def main(corpora):
    for name in ("trec-rules", "semeval-mixtral", "mr-chatgpt"):
        folder = corpora / name
        for file, noise in (("noisy.csv", None), ("clean.csv", "uni")):
            options = {"test": folder / "test.csv", "noise": noise, "levels": noise and 0.3}
            plain, pruned = nf.compare(folder / file, model=MODEL, jobs=1, **options).methods
            gain = f"{pruned.gain:+.1f} [{pruned.low:+.1f}, {pruned.high:+.1f}]"
            print(f"{name}, {noise or 'real'} noise: accuracy {plain.score:.1f}, prune {gain}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
