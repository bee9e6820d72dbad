"""Three small tables: multiple choice, estimated against true noise, and the cost of STGN."""

import time

import numpy as np
import torch

import noiseperf as nf
from benchmarks.trainers.runs import corpus_of
from benchmarks.trainers.sst5 import SMALL
from noiseperf.models.adam import Adam
from noiseperf.models.learner import Learner
from noiseperf.models.loop import Pass, PassLoss
from noiseperf.models.methods.setting import Setting, build_method
from noiseperf.models.recipes import choose_recipe

CASES = [("conll2003", "bilstm", 1200), ("sst5", SMALL, 120)]  # and the steps to time
WARM_UP = 20  # steps, which also fill the loss window


def codah(options):
    recipe = {"model": SMALL, "epochs": 10, "learning_rate": 3e-4, "batch_size": 16}
    recipe = {"epochs": 1, "jobs": 1} if options.quick else recipe
    corpus, out = corpus_of(options, "codah", "sample-topics"), options.work / "codah"
    noise = {"noise": "uni", "levels": 0.2, "seeds": 1}
    print(nf.compare(corpus, methods="stgn", out=None if options.quick else out, **noise, **recipe))


def estimated(options):
    plan = {"methods": "stgn,forward", "noise": "uni,cs", "levels": 0.4, "seeds": 1, "epochs": 10}
    corpus, plan["out"] = "sample", options.work / "auto"
    if options.quick:
        corpus = corpus_of(options, "sample")
        plan |= {"noise": "uni", "epochs": 1, "jobs": 1, "out": None}
    for told in (None, "auto"):
        print(nf.compare(corpus, noise_rate=told, matrix=told, **plan))


def stepper(learner, name):
    split = learner.corpus.train
    setting = Setting(split, None, None, learner.recipe, 0)
    criterion = build_method(name, {"noise_rate": 0.3}, setting).criterion
    loss, network = PassLoss(Pass(split, criterion), "cpu"), learner.architecture.build().train()
    optimizer = Adam(list(network.parameters()), learner.recipe.betas)

    def step(batch):
        started = time.process_time()
        loss(network(*batch.inputs), batch.ids).backward()
        optimizer.step(learner.recipe.learning_rate)
        return time.process_time() - started

    return step


def overhead(options):
    """Cross-entropy and STGN take turns on the same batches, so other load touches both alike."""
    torch.set_num_threads(1)
    for name, model, count in [("sample", "bilstm", 25)] if options.quick else CASES:
        corpus = corpus_of(options, name)
        learner = Learner(corpus, choose_recipe(corpus, model=model), "cpu")
        steps = [stepper(learner, method) for method in ("ce", "stgn")]
        batches, rng = [], np.random.default_rng(0)
        while len(batches) < count:
            batches += learner.architecture.batches(corpus.train, learner.recipe.batch_size, rng)
        seconds = np.array([[step(batch) for step in steps] for batch in batches[:count]])
        plain, noisy = 1000 * seconds[WARM_UP:].mean(axis=0)
        print(f"{model}: {plain:.2f} ms, with STGN {noisy:.2f} ms: {noisy / plain - 1:+.1%}")
