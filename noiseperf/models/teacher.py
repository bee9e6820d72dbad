"""A small tagger that judges each word without having seen its labels.

The model itself cannot say which entities the labels missed: it learns which names the annotation
knew, and agrees with its gaps. So a teacher is three small networks over a window of five words,
and each is kept from the labels of a third of the words.
"""

import zlib
from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from noiseperf.corpus.splits import Indices, TaggedSplit
from noiseperf.models.adam import Adam
from noiseperf.models.lexicon import FLAG_SCALE, PADDING, Features, Lexicon, WordInputs
from noiseperf.models.model import Model
from noiseperf.models.vectors import fit_reduction
from noiseperf.models.word_shapes import casing_of, shapes_of

Chances = NDArray[np.float64]

NEIGHBOURS = (-2, -1, 1, 2)
WORD_DIMENSIONS, NEIGHBOUR_DIMENSIONS = 176, 32
FOLDS, UNITS = 3, 32
STEM = 5  # letters: the inflected forms of a name share a fold
STEPS, BATCH, RATE, BETAS = 60, 512, 0.02, (0.7, 0.99)
PREDICTION_BATCH = 2048


class Verdict(NamedTuple):
    """Each is (tokens, classes)."""

    blind: Chances  # from the network that did not see the word's labels
    pooled: Chances  # half from that one, half from all three


class Teachers:
    """They read the model's word vectors, whatever the model, and run on the CPU."""

    def __init__(self, model: Model, split: TaggedSplit) -> None:
        lexicon = getattr(model.architecture, "lexicon", None) or _encoder_lexicon(model, split)
        words = lexicon.encode(split)[0]
        self.lexicons = [
            _narrowed(lexicon, words, size) for size in (WORD_DIMENSIONS, NEIGHBOUR_DIMENSIONS)
        ]
        self.windows = torch.from_numpy(_windows(words, split))
        stems = (word.lower()[:STEM].encode(errors="replace") for word in ["", *lexicon.rows])
        self.stems = np.unique(list(map(zlib.crc32, stems)), return_inverse=True)[1][words]
        self.mentions = np.bincount(words)[words]  # of each token's word

    def train(self, targets: Chances, rng: np.random.Generator) -> Verdict:
        """A fresh teacher, with fresh folds. `targets` are (tokens, classes)."""
        network = _Networks(*self.lexicons, targets.mean(axis=0))
        optimizer = Adam(list(network.parameters()), BETAS)
        folds = rng.integers(FOLDS, size=self.stems.max() + 1)[self.stems]
        # Entities may be rare, so they are drawn more often, and weighed down to match.
        entity = 1 - targets[:, 0]
        draws = (entity / entity.mean() + 1) / 2
        batches = rng.choice(len(draws), (STEPS, BATCH), p=draws / draws.sum())
        for step, ids in enumerate(batches):
            weights = (folds[ids] != np.arange(FOLDS)[:, None]) / draws[ids] / BATCH
            wanted = torch.from_numpy(weights[:, None] * targets[ids].T).float()
            (-wanted * network(self.windows[ids])).sum().backward()
            optimizer.step(RATE * (1 - step / STEPS))
        with torch.no_grad():
            parts = map(network, self.windows.split(PREDICTION_BATCH))
            found = torch.cat(list(parts), dim=2).exp().double().numpy()
        blind = found[folds, :, np.arange(len(folds))]
        return Verdict(blind, (blind + found.mean(axis=0).T) / 2)


class _Networks(nn.Module):
    """Side by side, so that they share each step's products."""

    def __init__(self, word: Lexicon, neighbour: Lexicon, shares: Chances) -> None:
        super().__init__()
        self.word, self.neighbour = WordInputs(word), WordInputs(neighbour)
        width = self.word.width + len(NEIGHBOURS) * self.neighbour.width
        self.hidden = nn.Linear(width, FOLDS * UNITS)
        self.heads = nn.Parameter((2 * torch.rand(FOLDS, len(shares), UNITS) - 1) / UNITS**0.5)
        self.bias = nn.Parameter(torch.tensor(shares + 1e-4).log().float().repeat(FOLDS, 1))

    def forward(self, windows: Tensor) -> Tensor:
        """Log-probabilities: (networks, classes, tokens)."""
        inputs = self.word(windows[:, 0]), self.neighbour(windows[:, 1:]).flatten(1)
        hidden = self.hidden(torch.cat(inputs, dim=1)).relu().T.unflatten(0, (FOLDS, UNITS))
        return torch.baddbmm(self.bias[..., None], self.heads, hidden).log_softmax(1)


def _windows(words: Indices, split: TaggedSplit) -> Indices:
    """Rows of a word and its neighbours in the sentence."""
    reach = max(NEIGHBOURS)
    places = np.arange(len(words)) + reach * (split.sentence_of_token + 1)
    spaced = np.full(places[-1] + reach + 1, PADDING)
    spaced[places] = words
    return spaced[places[:, None] + np.array([0, *NEIGHBOURS])]


def _narrowed(lexicon: Lexicon, words: Indices, dimensions: int) -> Lexicon:
    """With the first principal components of the vectors, and how each word is written."""
    if (reduction := lexicon.features.reduction) is None:  # the teacher learns its own vectors
        return lexicon
    vectors, flags = np.hsplit(lexicon.vectors, [reduction.axes.shape[1]])
    if not flags.size:
        shapes = shapes_of(["", *lexicon.rows], lexicon.features.casing)
        flags = FLAG_SCALE * (shapes - shapes[words].mean(axis=0))
    return replace(lexicon, vectors=np.hstack([vectors[:, :dimensions], flags]))


@torch.no_grad()
def _encoder_lexicon(model: Any, split: TaggedSplit) -> Lexicon:
    """A word's vector is the mean of its pieces' rows in the encoder's embedding table."""
    counts, encoder = Counter(split.tokens), model.network.encoder
    spaced = [f" {word}" for word in counts]  # as in `Pieces`
    pieces = model.architecture.tokenizer(spaced, add_special_tokens=False)["input_ids"]
    used = torch.tensor(list(chain.from_iterable(pieces)), device=encoder.device)
    lengths = torch.tensor(list(map(len, pieces)))
    sums = torch.segment_reduce(encoder.get_input_embeddings()(used).cpu(), "sum", lengths=lengths)
    vectors = nn.functional.normalize(sums).numpy()
    reduction = fit_reduction(vectors, np.array(list(counts.values())), WORD_DIMENSIONS)
    rows = {word: row for row, word in enumerate(counts, 1)}
    features = Features(casing_of(split.tokens, split.offsets), reduction)
    return Lexicon(rows, np.pad(reduction(vectors), ((1, 0), (0, 0))), features)
