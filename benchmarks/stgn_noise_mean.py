"""The mean of STGN's noise by batch size, at the logits of a tagger trained on NoisyNER's set 4.

python benchmarks/stgn_noise_mean.py CORPORA
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from trainers_noisyner import RECIPE

import stgn
from noiseperf.formats.loading import load_corpus
from noiseperf.models.learner import Learner

TOKENS = 2**15
SIZES = (32, 100, 300, 1024, 4096)
PUBLISHED_STRENGTH = 5e-4 * 100  # σ₀ × batch size


def token_gradients(criterion, logits, labels, size):
    """Times the batch's size, so that cross-entropy's entries lie between −1 and 1."""
    rows = []
    for ids in torch.arange(len(labels)).split(size):
        batch = logits[ids].requires_grad_()
        rows.append(torch.autograd.grad(criterion(batch, labels[ids], ids), batch)[0] * len(ids))
    return torch.cat(rows)


def main(corpora):
    corpus = load_corpus(corpora / "noisyner" / "set4")
    learner = Learner(corpus, replace(RECIPE, dimensions=96, units=16, epochs=3), "cpu")
    prediction = learner.train(corpus.train).predict(corpus.train)
    drawn = torch.randperm(len(corpus.train.classes), generator=torch.manual_seed(0))[:TOKENS]
    logits = torch.from_numpy(prediction.values).log()[drawn]
    labels = torch.tensor(corpus.train.classes)[drawn]
    plain = token_gradients(stgn.CrossEntropy(), logits, labels, TOKENS)
    print(f"cross-entropy's mean size on an entity's logit: {plain[:, 1:].abs().mean():.4f}")
    fixed = {"use_loss": False, "use_forgetting": False, "warn": False}  # σ stays at σ₀
    rows = []
    for divide in (False, True):
        for size in SIZES:
            sigma = PUBLISHED_STRENGTH / size
            criterion = stgn.STGN(TOKENS, 0, sigma, divide_by_probability=divide, **fixed)
            noise = token_gradients(criterion, logits, labels, size) - plain
            by_batch = torch.stack([part.mean() for part in noise[:, 1:].split(size)])
            figures = {
                "O": noise[:, 0].mean(),
                "entities": noise[:, 1:].mean(),
                "standard error": by_batch.std() / len(by_batch) ** 0.5,
                "deviation": noise[:, 1:].std(),
            }
            rows.append(
                {"divided": divide, "batch": size} | {k: float(v) for k, v in figures.items()}
            )
    print(pd.DataFrame(rows).round(4).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
