"""A small tagger that judges each word without having seen its labels.

The model itself cannot say which entities the labels missed: it learns which names the annotation
knew, and agrees with its gaps. So a teacher is three small networks over a window of five words,
and each is kept from the labels of a third of the words.
"""

from collections import Counter
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from noiseperf.corpus.arrays import Floats, Indices, Vectors, numbered
from noiseperf.corpus.labels import SpanLabels
from noiseperf.models.adam import Adam
from noiseperf.models.model import Model
from noiseperf.models.words.lexicon import FLAG_SCALE, reduce
from noiseperf.models.words.shapes import word_shapes

NEIGHBOURS = (-2, -1, 1, 2)
WORD_DIMENSIONS, NEIGHBOUR_DIMENSIONS = 176, 32
FOLDS, UNITS = 3, 32
STEM = 5  # letters: the inflected forms of a name share a fold
STEPS, BATCH, RATE, BETAS = 60, 512, 0.02, (0.7, 0.99)
OTHER_MENTIONS = 0.4  # their weight in the verdict on a token
PREDICTION_BATCH, COMMON_WORDS = 2048, 100


class TeacherScores(NamedTuple):
    """Each is (tokens, classes)."""

    blind: Floats  # from the network that did not see the word's labels
    pooled: Floats  # half from that one, half from all three


class Teachers:
    """They read the model's word vectors, whatever the model, and run on the CPU."""

    def __init__(self, model: Model, split: SpanLabels) -> None:
        self.words = words = numbered(split.tokens)
        self.stems = numbered(word.lower()[:STEM] for word in dict.fromkeys(split.tokens))[words]
        self.windows = torch.from_numpy(_windows(words + 1, split))
        vectors, flags = describe_words(model, split, WORD_DIMENSIONS)
        word, neighbour = (
            torch.from_numpy(np.pad(np.hstack([vectors[:, :size], flags]), ((1, 0), (0, 0))))
            for size in (WORD_DIMENSIONS, NEIGHBOUR_DIMENSIONS)
        )
        self.tables = [word, *[neighbour] * len(NEIGHBOURS)]

    def train(self, entity: Floats, types: Floats, rng: np.random.Generator) -> TeacherScores:
        """A fresh teacher, with fresh folds, from each token's chance of an entity and its type."""
        targets = np.column_stack([1 - entity, entity[:, None] * types])
        network = _Networks(self.tables, targets.mean(axis=0), rng)
        optimizer = Adam(list(network.parameters()), BETAS)
        folds = rng.integers(FOLDS, size=self.stems.max() + 1)[self.stems]
        # Entities may be rare, so they are drawn more often, and weighed down to match.
        draws = (entity / entity.mean() + 1) / 2
        batches = rng.choice(len(draws), (STEPS, BATCH), p=draws / draws.sum())
        for step, ids in enumerate(batches):
            weights = (folds[ids] != np.arange(FOLDS)[:, None]) / draws[ids] / BATCH
            wanted = torch.from_numpy(weights[:, None] * targets[ids].T).float()
            (-wanted * network(self.windows[ids])).sum().backward()
            optimizer.step(RATE * (1 - step / STEPS))
        chances = network.read_all(self.windows).exp().numpy()
        blind = chances[folds, :, np.arange(len(folds))].T
        pooled = (blind + chances.mean(axis=0)) / 2
        return TeacherScores(self._with_other_mentions(blind), self._with_other_mentions(pooled))

    def _with_other_mentions(self, chances: Floats) -> Floats:
        """A window says little, and a word's other windows say more. Takes (classes, tokens)."""
        logs, mentions = np.log(chances + 1e-6), np.bincount(self.words)
        usual = np.array([(np.bincount(self.words, each) / mentions)[self.words] for each in logs])
        mixed = np.exp(logs + OTHER_MENTIONS * (usual - logs))
        return (mixed / mixed.sum(axis=0)).T


class _Networks(nn.Module):
    """Side by side, so that they share each step's products. A table for each place in the window.

    They draw nothing from torch's generator, which the model's dropout uses.
    """

    def __init__(self, tables: list[Tensor], shares: Floats, rng: np.random.Generator) -> None:
        def uniform(*shape: int) -> nn.Parameter:
            drawn = rng.uniform(-1, 1, shape) / shape[-1] ** 0.5
            return nn.Parameter(torch.from_numpy(drawn).float())

        super().__init__()
        self.tables, self.widths = tables, [table.shape[1] for table in tables]
        self.hidden = uniform(FOLDS * UNITS, sum(self.widths))
        self.hidden_bias = nn.Parameter(torch.zeros(FOLDS * UNITS))
        self.heads = uniform(FOLDS, len(shares), UNITS)
        self.bias = nn.Parameter(torch.tensor(shares + 1e-4).log().float().repeat(FOLDS, 1))

    def forward(self, windows: Tensor) -> Tensor:
        """Log-probabilities: (networks, classes, tokens)."""
        inputs = list(map(nn.functional.embedding, windows.T, self.tables))
        return self._classify(torch.cat(inputs, dim=1) @ self.hidden.T)

    @torch.no_grad()
    def read_all(self, windows: Tensor) -> Tensor:
        """As `forward`, but a word is multiplied out only once for each place."""
        weights = self.hidden.T.split(self.widths)
        products = torch.cat(list(map(torch.matmul, self.tables, weights)))
        rows = windows + len(self.tables[0]) * torch.arange(len(self.tables))
        parts = (
            self._classify(nn.functional.embedding_bag(part, products, mode="sum"))
            for part in rows.split(PREDICTION_BATCH)
        )
        return torch.cat(list(parts), dim=2)

    def _classify(self, sums: Tensor) -> Tensor:
        hidden = (sums + self.hidden_bias).relu().T.unflatten(0, (FOLDS, UNITS))
        return torch.baddbmm(self.bias[..., None], self.heads, hidden).log_softmax(1)


def _windows(words: Indices, split: SpanLabels) -> Indices:
    """Rows of a word and its neighbours in the sentence, with 0 beyond its ends."""
    reach = max(NEIGHBOURS)
    places = np.arange(len(words)) + reach * (split.items.unit_rows + 1)
    spaced = np.zeros(places[-1] + reach + 1, np.int64)
    spaced[places] = words
    return spaced[places[:, None] + np.array([0, *NEIGHBOURS])]


def describe_words(model: Model, split: SpanLabels, dimensions: int) -> tuple[Vectors, Vectors]:
    """Principal components, largest first, and flags. Words are in order of first appearance."""
    mentions = Counter(split.tokens)
    words, counts = list(mentions), np.array(list(mentions.values()))
    lexicon = getattr(model.architecture, "lexicon", None)
    if lexicon is None:
        vectors = reduce(_mean_of_pieces(model, words), counts, dimensions)
    elif lexicon.features.reduction is None:  # vectors from scratch are random as yet
        vectors = reduce(_company(numbered(split.tokens), counts), counts, dimensions)
    else:
        inputs = lexicon.vectors[[lexicon.rows[word] for word in words]]
        vectors, flags = np.hsplit(inputs, [lexicon.features.reduction.axes.shape[1]])
        if flags.size:
            return vectors, flags
    shapes = word_shapes(words, split.tokens, split.offsets)
    usual = np.average(shapes, axis=0, weights=counts).astype(np.float32)
    return vectors, FLAG_SCALE * (shapes - usual)


@torch.no_grad()
def _mean_of_pieces(model: Any, words: list[str]) -> Vectors:
    """From an encoder's embedding table, at a length of 1."""
    encoder, spaced = model.network.encoder, [f" {word}" for word in words]  # as in `Pieces`
    pieces = model.architecture.tokenizer(spaced, add_special_tokens=False)["input_ids"]
    used = torch.tensor(list(chain.from_iterable(pieces)), device=encoder.device)
    rows, lengths = encoder.get_input_embeddings()(used).cpu(), torch.tensor([*map(len, pieces)])
    return torch.nn.functional.normalize(torch.segment_reduce(rows, "sum", lengths=lengths)).numpy()


def _company(tokens: Indices, counts: Indices) -> Vectors:
    """How often each of the commonest words, or any other, stands before a word and after it."""
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), COMMON_WORDS)[tokens]
    width = COMMON_WORDS + 1
    before, after = (
        np.bincount(word * width + other, minlength=len(counts) * width).reshape(-1, width)
        for word, other in ((tokens[1:], ranks[:-1]), (tokens[:-1], ranks[1:]))
    )
    return np.sqrt(np.hstack([before, after]) / counts[:, None], dtype=np.float32)
