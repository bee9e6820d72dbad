"""STGN on NoisyNER's set 4 with the window model, division, batches of 100 and raw vectors.

`tuning` picks settings on test labels, to show what that reports. Nothing may be chosen by it.
"""

from dataclasses import replace

import pandas as pd
import torch

import stgn
from benchmarks.trainers.noisyner import RECIPE, label_set
from benchmarks.trainers.runs import corpus_of, epochs_of, recipe_of
from noiseperf.formats.table_writing import write_table
from noiseperf.models.learner import Learner
from noiseperf.models.recipes import RAW, RECIPES
from noiseperf.models.trials.trial import Trial

# The narrowest table here that knows Estonian: raw vectors cost in proportion to their width.
WINDOW = replace(
    RECIPES["window"],
    vectors="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    dimensions=RAW,
    units=32,
    max_gradient_norm=3.0,
)


def tailored(divide=1, sigma=5e-4):
    """The authors did not release their clip: 20 is theirs for SST-5."""
    return f"stgn:forgetting=10:noise_rate=0.3:divide={divide}:clip=20:sigma={sigma}"


PUBLISHED = [("ce", 0), (tailored(), 0)]
SETTINGS = ((1, 5e-4), (1, 5e-6), (0, 1e-4), (0, 5e-4), (0, 1e-3), (0, 5e-3))
GRID = [(tailored(*setting), 0) for setting in SETTINGS]
# As many tries of a "method" that is cross-entropy with another seed.
PLACEBO = [("ce", seed) for seed in range(len(GRID))]
TOKENS, SIZES = 2**15, (32, 100, 300, 1024, 4096)
PUBLISHED_STRENGTH = 5e-4 * 100  # σ₀ × batch size


def as_published(options):
    by_epoch(options, "published", PUBLISHED, options.epochs or 10)


def tuning(options):
    by_epoch(options, "tuning", GRID + PLACEBO, options.epochs or 5)


def by_epoch(options, experiment, plan, epochs):
    learner = Learner(corpus_of(options, "noisyner/clean"), recipe_of(options, WINDOW), "cpu")
    labels, work, epochs = label_set(options, 4), options.work, min(epochs, learner.recipe.epochs)
    for until in range(1, epochs + 1):
        table = pd.DataFrame(
            {"method": method, "seed": seed} | row
            for method, seed in plan
            for row in epochs_of(Trial(labels, 0.0, seed, method), learner, work, until)[:until]
        )
        write_table(table, work / f"noisyner-{experiment}.csv", digits=4)
    runs = table.groupby(["method", "seed"])
    picks = {
        "best on test": runs["f1"].max(),
        "best on dev": table.loc[runs["dev_f1"].idxmax()].set_index(["method", "seed"])["f1"],
        "last epoch": runs["f1"].last(),
    }
    print(pd.DataFrame(picks).round(2).to_string())


def token_gradients(criterion, logits, labels, size):
    """Times the batch's size, so that cross-entropy's entries lie between −1 and 1."""
    rows = []
    for ids in torch.arange(len(labels)).split(size):
        batch = logits[ids].requires_grad_()
        rows.append(torch.autograd.grad(criterion(batch, labels[ids], ids), batch)[0] * len(ids))
    return torch.cat(rows)


def noise_mean(options):
    """The mean of STGN's noise by batch size, at the logits of a tagger trained on set 4."""
    corpus = label_set(options, 4).corpus
    recipe = recipe_of(options, replace(RECIPE, dimensions=96, units=16, epochs=3))
    learner = Learner(corpus, recipe, "cpu")
    prediction = learner.train(corpus.train).predict(corpus.train)
    drawn = torch.randperm(len(corpus.train.classes), generator=torch.manual_seed(0))[:TOKENS]
    logits = torch.from_numpy(prediction.values).log()[drawn]
    labels = torch.tensor(corpus.train.classes)[drawn]
    plain = token_gradients(stgn.CrossEntropy(), logits, labels, TOKENS)
    print(f"cross-entropy's mean size on an entity's logit: {plain[:, 1:].abs().mean():.4f}")
    fixed = {"use_loss": False, "use_forgetting": False, "warn": False}  # σ stays at σ₀
    rows = []
    for divide in (False, True):
        for size in (size for size in SIZES if size < len(labels)):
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
