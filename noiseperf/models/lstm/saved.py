"""A trained bi-LSTM or window model that labels any text, and its files.

Training knows only its corpus's words. To make the input of any word, this keeps the source's whole
table of vectors, and what was fitted on the training text. Of that text's own words it knows only
the common ones, by their digests and in no order, so that its files can be passed on.
"""

import json
import threading
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from safetensors import numpy as arrays_file
from safetensors import torch as weights_file
from tokenizers import Tokenizer
from torch import nn

from noiseperf.corpus.arrays import Vectors
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.probabilities import Probabilities
from noiseperf.models.devices import choose_device
from noiseperf.models.learner import lstm_architecture
from noiseperf.models.lstm.bilstm import SentenceModel
from noiseperf.models.lstm.context import Context, ContextModel
from noiseperf.models.lstm.window import WindowModel
from noiseperf.models.model import Model
from noiseperf.models.recipes import RECIPES, Recipe
from noiseperf.models.states import States
from noiseperf.models.words.lexicon import PADDING, Lexicon, Reduction, WordFeatures, words_of
from noiseperf.models.words.shapes import shapes_of
from noiseperf.models.words.sources import PieceTable, WordTable, open_source
from noiseperf.options import Options
from noiseperf.store.migrations.models import model_words
from noiseperf.store.privacy import common_words, short_digest

if TYPE_CHECKING:
    from noiseperf.models.encoders.frozen import FrozenEncoder

WEIGHTS, VECTORS, WORDS = "model.safetensors", "vectors.safetensors", "words.json"
LEARNED = "words.learned.weight"
WORDS_BATCH = 16_384  # the larger a batch, the more of its words are repeats
FILE_WORDS_KEPT = 400_000  # of a vector file, which lists the commonest first; all of GloVe 6B


@dataclass(frozen=True, eq=False)
class SavedLSTM:
    """The architecture's lexicon, and its casing, have digests in place of words."""

    kind: ClassVar[str] = "lstm"

    network: Any
    architecture: SentenceModel | WindowModel
    source: PieceTable | WordTable | None
    encoder: "FrozenEncoder | None" = None  # of a model that reads its states
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @staticmethod
    def files(recipe: Recipe) -> tuple[str, ...]:
        if recipe.context is None:
            return WEIGHTS, VECTORS, WORDS
        from noiseperf.models.encoders.frozen import FILES

        return WEIGHTS, VECTORS, WORDS, *FILES

    @classmethod
    def of(cls, model: Model, train: Labels) -> Self:
        architecture = model.architecture
        assert isinstance(architecture, SentenceModel | WindowModel)
        whole, source = architecture.lexicon, None
        if whole.features.reduction is not None:
            source = open_source(str(architecture.recipe.vectors), [], FILE_WORDS_KEPT)
            # Half precision halves the folder. Rounded now, it labels the same once loaded.
            source = replace(source, table=source.table.astype(np.float16))
        words, offsets = words_of(train)
        common = common_words(words[start:end] for start, end in pairwise(offsets.tolist()))
        kept, casing = _by_digest(whole.rows, common), _by_digest(whole.features.casing, common)
        rows, learned = np.array([PADDING, *kept.values()]), None
        weights = {name: value.cpu() for name, value in model.network.state_dict().items()}
        if whole.learned_rows is not None:  # its table is in the order of the text
            learned, weights[LEARNED] = (
                np.arange(len(rows)),
                weights[LEARNED][whole.learned_rows[rows]],
            )
        features = replace(whole.features, casing=casing)
        lexicon = Lexicon(_numbered([*kept], 1), whole.vectors[rows], features, learned)
        architecture = replace(architecture, lexicon=lexicon)
        encoder = None
        if isinstance(architecture, ContextModel):
            from noiseperf.models.encoders.frozen import FrozenEncoder, load_frozen

            parts = load_frozen(str(architecture.recipe.context), train.tagging)
            encoder = FrozenEncoder(
                *parts, str(next(model.network.parameters()).device), hasty=False
            )
            architecture = architecture.reading_with(encoder.read)
        return cls(_network(architecture, weights), architecture, source, encoder)

    def through_cache(self, options: Options) -> Self:
        """The same model, but for rounding. Text that it reads is kept for later runs."""
        if not isinstance(model := self.architecture, ContextModel):
            return self
        reader = partial(States(str(model.recipe.context)).read, options=options)
        return replace(self, architecture=model.reading_with(reader))

    @property
    def is_window(self) -> bool:
        return isinstance(self.architecture, WindowModel)

    def predict(self, split: Labels) -> Probabilities:
        lexicon = self._lexicon_of(list(dict.fromkeys(words_of(split)[0])))
        architecture = replace(self.architecture, lexicon=lexicon)
        with self._turn:  # the network reads one lexicon at a time
            self.network.words.read(lexicon)
            by_word = type(architecture) is SentenceModel
            size = WORDS_BATCH if by_word else architecture.recipe.batch_size
            return Model(self.network, architecture, size).predict(split)

    def _lexicon_of(self, words: list[str]) -> Lexicon:
        """Of these words alone, so that memory does not grow with the text that has passed."""
        known = self.architecture.lexicon
        rows = np.array([PADDING, *(known.rows.get(short_digest(x), PADDING) for x in words)])
        vectors = known.vectors[rows]
        if unseen := np.flatnonzero(rows[1:] == PADDING).tolist():
            vectors[1:][unseen] = self._inputs([words[index] for index in unseen])
        learned = None if known.learned_rows is None else known.learned_rows[rows]
        return Lexicon(_numbered(words, 1), vectors, known.features, learned)

    def _inputs(self, words: list[str]) -> Vectors:
        features = self.architecture.lexicon.features
        casing = {x: features.casing.get(short_digest(x), [0, 0]) for x in map(str.lower, words)}
        shapes = shapes_of(words, casing)
        if self.source is None or features.reduction is None:
            return shapes
        raw, facts = self.source(words)
        return features.inputs(shapes, features.reduction(raw), facts)

    def save(self, folder: Path) -> None:
        lexicon, recipe, source = self.architecture.lexicon, self.architecture.recipe, self.source
        features = lexicon.features
        arrays = {
            "inputs": lexicon.vectors,
            "learned_rows": lexicon.learned_rows,
            "usual_flags": features.usual_flags,
            **(features.reduction._asdict() if features.reduction else {}),
            "table": source and source.table,
        }
        if self.encoder:
            self.encoder.save(folder)
            if source and np.array_equal(source.table, self.encoder.table):
                del arrays["table"]  # the largest of either's weights
        words = {
            "network": {"model": recipe.model, "units": recipe.units},
            "digests": list(lexicon.rows),
            "casing": features.casing,
            "tokenizer": source.tokenizer.to_str() if isinstance(source, PieceTable) else None,
            "table_words": list(source.rows) if isinstance(source, WordTable) else None,
        }
        present = {name: np.ascontiguousarray(a) for name, a in arrays.items() if a is not None}
        (folder / VECTORS).write_bytes(arrays_file.save(present))
        (folder / WEIGHTS).write_bytes(weights_file.save(self.network.state_dict()))
        (folder / WORDS).write_text(json.dumps(words), encoding="ascii")

    @classmethod
    def load(cls, folder: Path, task: str, labels: tuple[str, ...], device: str | None) -> Self:
        """Only an encoder runs on `device`. Looking up words takes longer than the LSTM does."""
        choose_device(device)  # refuses a wrong name
        arrays = arrays_file.load((folder / VECTORS).read_bytes())
        words = model_words(json.loads((folder / WORDS).read_bytes()))
        # Read, not mapped: the folder may be written again while this model is in use.
        weights = weights_file.load((folder / WEIGHTS).read_bytes())
        source: PieceTable | WordTable | None = None
        reduction = encoder = context = None
        if "centre" in weights:
            from noiseperf.models.encoders.frozen import FrozenEncoder

            encoder = FrozenEncoder.load(folder, device)
            context = Context(encoder.read, weights["centre"], weights["scale"])
        if "axes" in arrays:
            table = encoder.table if encoder and "table" not in arrays else arrays["table"]
            reduction = Reduction(arrays["centre"], arrays["axes"])
            if words["tokenizer"]:
                source = PieceTable(Tokenizer.from_str(words["tokenizer"]), table)
            else:
                source = WordTable(_numbered(words["table_words"], 0), table)
        features = WordFeatures(words["casing"], reduction, arrays.get("usual_flags"))
        rows = _numbered(words["digests"], 1)
        lexicon = Lexicon(rows, arrays["inputs"], features, arrays.get("learned_rows"))
        sizes = words["network"]
        recipe = replace(RECIPES[sizes["model"]], units=sizes["units"])
        architecture = lstm_architecture(lexicon, recipe, task, len(labels), context)
        return cls(_network(architecture, weights), architecture, source, encoder)


def _network(architecture: SentenceModel | WindowModel, weights: dict[str, Any]) -> nn.Module:
    with torch.random.fork_rng([]):  # first weights are drawn, but not from the caller's numbers
        network = architecture.build()
    network.load_state_dict(weights)
    return network


def _by_digest(by_word: dict[str, Any], common: set[str]) -> dict[str, Any]:
    return dict(sorted((short_digest(x), by_word[x]) for x in by_word if x.lower() in common))


def _numbered(words: list[str], first: int) -> dict[str, int]:
    return {word: row for row, word in enumerate(words, first)}
