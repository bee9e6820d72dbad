"""What STGN adds to a training step, in CPU time on one thread.

    python benchmarks/trainers_overhead.py CORPORA

Cross-entropy and STGN take turns on the same batches, so other load touches both alike.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from noiseperf.formats.loading import load_corpus
from noiseperf.models.learner import Learner
from noiseperf.models.loop import Pass, PassLoss
from noiseperf.models.methods.setting import Setting, build_method
from noiseperf.models.recipes import choose_recipe

CASES = [
    ("conll2003", "bilstm", 1200),
    ("sst5", "google/bert_uncased_L-2_H-128_A-2", 120),
]
WARM_UP = 20  # steps, which also fill the loss window


def stepper(learner, name):
    split = learner.corpus.train
    setting = Setting(split, None, None, learner.recipe, 0)
    criterion = build_method(name, {"noise_rate": 0.3}, setting).criterion
    loss, network = PassLoss(Pass(split, criterion), "cpu"), learner.architecture.build().train()
    optimizer = torch.optim.Adam(network.parameters(), learner.recipe.learning_rate, fused=True)

    def step(batch):
        started = time.process_time()
        optimizer.zero_grad()
        loss(network(*batch.inputs), batch.ids).backward()
        optimizer.step()
        return time.process_time() - started

    return step


def main(corpora):
    torch.set_num_threads(1)
    for name, model, count in CASES:
        corpus = load_corpus(corpora / name)
        learner = Learner(corpus, choose_recipe(corpus, model=model), "cpu")
        steps = [stepper(learner, method) for method in ("ce", "stgn")]
        batches, rng = [], np.random.default_rng(0)
        while len(batches) < count:
            batches += learner.architecture.batches(corpus.train, learner.recipe.batch_size, rng)
        seconds = np.array([[step(batch) for step in steps] for batch in batches[:count]])
        plain, noisy = 1000 * seconds[WARM_UP:].mean(axis=0)
        print(f"{model}: {plain:.2f} ms, with STGN {noisy:.2f} ms: {noisy / plain - 1:+.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
