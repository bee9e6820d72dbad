"""Two small tables: multiple choice on CODAH, and estimated against true noise on the sample.

python benchmarks/trainers_small.py CORPORA WORK
"""

import sys
from pathlib import Path

from noiseperf.curves.comparison.compare import compare

ENCODER = "google/bert_uncased_L-2_H-128_A-2"


def codah(corpora, work, **options):
    recipe = {"model": ENCODER, "epochs": 10, "learning_rate": 3e-4, "batch_size": 16}
    noise = {"noise": "uni", "levels": 0.2, "seeds": 1}
    print(compare(corpora / "codah", methods="stgn", out=work, **noise, **recipe, **options))


def estimated_against_true(work, **options):
    noise = {"noise": "uni,cs", "levels": 0.4, "seeds": 1, "epochs": 10}
    for told in (None, "auto"):
        known = {"noise_rate": told, "matrix": told}
        print(compare("sample", methods="stgn,forward", out=work, **noise, **known, **options))


if __name__ == "__main__":
    codah(Path(sys.argv[1]), Path(sys.argv[2]) / "codah")
    estimated_against_true(Path(sys.argv[2]) / "auto")
