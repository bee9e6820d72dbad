"""A corpus and a recipe, made ready to train any number of independent models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import psutil
import torch

from noiseperf.corpus.splits import Corpus, Split
from noiseperf.errors import InputError
from noiseperf.models import loop
from noiseperf.models.architecture import Architecture
from noiseperf.models.bilstm import SentenceModel
from noiseperf.models.lexicon import build_lexicon
from noiseperf.models.model import Model
from noiseperf.models.own.estimator import OwnModel, fit
from noiseperf.models.recipes import OwnRecipe, Recipe
from noiseperf.models.seeding import seeded
from noiseperf.models.window import WindowModel

LSTM_BYTES = 2**30
ENCODER_BYTES = 8 * 2**30


class Learner:
    def __init__(self, corpus: Corpus, recipe: Recipe, device: str | None = None) -> None:
        self.corpus = corpus
        self.recipe = recipe
        self.device = device  # None is settled where the training runs
        if not isinstance(recipe, OwnRecipe):
            self.architecture = _architecture(corpus, recipe)

    def train(
        self,
        split: Split,
        *,
        seed: int = 0,
        method: loop.Method | None = None,
        after_epoch: Callable[[Any], None] | None = None,
    ) -> Model | OwnModel:
        """A fresh model trained on `split`: any of the corpus's text, with any labels."""
        device = choose_device(self.device)
        with seeded(seed, device):
            if isinstance(self.recipe, OwnRecipe):
                own = (method or loop.Method()).fit_own(partial(fit, self.recipe.code), split, seed)
                if after_epoch:
                    after_epoch(own)
                return own
            network = self.architecture.build().to(device)
            model = Model(network, self.architecture, self.recipe.batch_size)
            rng = np.random.default_rng(seed)
            loop.train(model, split, self.recipe, method or loop.Method(), rng, after_epoch)
        return model


def choose_device(name: str | None) -> torch.device:
    gpus = torch.cuda.device_count()
    known = ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in range(gpus))]
    if name is not None and name not in known:
        raise InputError(f"there is no device {name!r} here; use {' or '.join(known)}")
    return torch.device(name or ("cuda" if gpus else "cpu"))


def _architecture(corpus: Corpus, recipe: Recipe) -> Architecture:
    if recipe.is_encoder:
        from noiseperf.models.encoders import EncoderModel

        return EncoderModel(corpus, recipe)
    lexicon = build_lexicon(corpus, recipe)
    if recipe.model == "window":
        return WindowModel(lexicon, recipe, len(corpus.labels))
    return SentenceModel(lexicon, recipe, corpus.task, len(corpus.labels))


def trials_that_fit(recipe: Recipe, device: str | None) -> int:
    """How many trials at once the memory holds, by a rough allowance for each.

    One small model cannot fill a GPU, so there too, several processes share it.
    """
    chosen = choose_device(device)
    on_gpu = chosen.type == "cuda"
    free = torch.cuda.mem_get_info(chosen)[0] if on_gpu else psutil.virtual_memory().available
    return max(1, free // (ENCODER_BYTES if recipe.is_encoder else LSTM_BYTES))
