"""The CoNLL-2003 curve of `realistic` noise, and the kinds of error that the family is set to.

To publish the curve, copy WORK/realistic/curves.csv to data/conll2003/realistic.csv.
"""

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


def realistic(options):
    print(f"realistic: {REALISTIC}")
    if not options.quick:  # the driver of the curves checks studies
        print(f"NoiseBench: {pooled_errors(options.corpora / 'noisebench')}")
        corpus, out = options.corpora / "conll2003", options.work / "realistic"
        print(nf.study(corpus, noise="realistic", levels="0:0.9:0.03", out=out))
