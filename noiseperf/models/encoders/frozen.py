"""A pretrained encoder that is only read from, never trained."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from noiseperf.models.encoders.tuned import load_part
from noiseperf.models.learner import choose_device

TEXT_PIECES = 256  # what sentence encoders are trained on; the rest of a text is not read
BATCH_PIECES = 2048
WINDOW = 100  # tokens of a sentence that are read together


class FrozenEncoder:
    def __init__(self, name: str, device: str | None) -> None:
        self.device = choose_device(device)
        self.tokenizer = load_part(
            "AutoTokenizer", name, add_prefix_space=True, padding_side="right"
        )
        self.network = load_part("AutoModel", name, dtype=torch.float32).to(self.device).eval()
        positions = getattr(self.network.config, "max_position_embeddings", -1)
        self.limit = min(512, positions - 2) if positions > 0 else 512

    def texts(self, texts: list[str]) -> NDArray[np.float32]:
        encoded = self.tokenizer(texts, truncation=True, max_length=min(TEXT_PIECES, self.limit))
        vectors = {row: states.mean(dim=0) for row, states in self._read(encoded)}
        return _unit_rows([vectors[row][None] for row in range(len(texts))])

    def tokens(self, sentences: list[list[str]]) -> NDArray[np.float32]:
        """A token is the mean of its pieces; one that has none is zero."""
        windows = [
            words[at : at + WINDOW] for words in sentences for at in range(0, len(words), WINDOW)
        ]
        encoded = self.tokenizer(
            windows, is_split_into_words=True, truncation=True, max_length=self.limit
        )
        vectors = {}
        for row, states in self._read(encoded):
            size = len(windows[row])
            owners = torch.tensor([size if at is None else at for at in encoded.word_ids(row)])
            vectors[row] = torch.zeros(size + 1, states.shape[1]).index_add(0, owners, states)[:-1]
        return _unit_rows([vectors[row] for row in range(len(windows))])

    def _read(self, encoded: Any) -> Iterator[tuple[int, Tensor]]:
        """Each row's last layer. Rows of nearly one length go together, to save padding."""
        pieces = encoded["input_ids"]
        waiting = sorted(range(len(pieces)), key=lambda row: -len(pieces[row]))
        while waiting:
            size = max(1, BATCH_PIECES // len(pieces[waiting[0]]))
            rows, waiting = waiting[:size], waiting[size:]
            batch = self.tokenizer.pad({"input_ids": [pieces[row] for row in rows]})
            inputs = {key: torch.tensor(value, device=self.device) for key, value in batch.items()}
            with torch.no_grad():
                states = self.network(**inputs).last_hidden_state.cpu()
            yield from ((row, states[at, : len(pieces[row])]) for at, row in enumerate(rows))


def _unit_rows(blocks: list[Tensor]) -> NDArray[np.float32]:
    return torch.nn.functional.normalize(torch.cat(blocks)).numpy()
