"""A pretrained encoder that is only read from, never trained."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from noiseperf.corpus.items import Items, Texts
from noiseperf.models.devices import choose_device
from noiseperf.models.encoders.loading import load_part
from noiseperf.models.encoders.pieces import Pieces, Row

ROW_PIECES = 256  # what sentence encoders are trained on
BATCH_PIECES = 2048
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)")  # trained with a prefix on every text


class FrozenEncoder:
    def __init__(self, name: str, device: str | None) -> None:
        self.name, self.device = name, choose_device(device)
        self.tokenizer = load_part("AutoTokenizer", name)
        network = load_part("AutoModel", name, dtype=torch.float32)
        network = network.get_encoder() if network.config.is_encoder_decoder else network
        self.network = network.to(self.device).eval()

    def __call__(self, items: Items) -> NDArray[np.float32]:
        """(units, dimensions): the mean of each text's or token's pieces, at a length of 1."""
        prefix = "query: " if E5.match(Path(self.name).name) else ""
        pieces = Pieces(self.name, self.network.config, self.tokenizer, ROW_PIECES, prefix)
        by_item = pieces.rows(items)
        rows = [row for each in by_item for row in each]
        found = dict(self._sums(pieces, rows))
        sums = torch.cat([found[at] for at in range(len(rows))])
        if isinstance(items, Texts):
            sums = torch.segment_reduce(sums, "sum", lengths=torch.tensor([*map(len, by_item)]))
        return torch.nn.functional.normalize(sums).numpy()

    def _sums(self, pieces: Pieces, rows: list[Row]) -> Iterator[tuple[int, Tensor]]:
        """For each row, the sum of each word's states, or of all. Like lengths go together."""
        waiting = sorted(range(len(rows)), key=lambda at: -len(rows[at].pieces))
        while waiting:
            size = max(1, BATCH_PIECES // len(rows[waiting[0]].pieces))
            batch, waiting = waiting[:size], waiting[size:]
            ids, mask, _ = (x[:, 0].to(self.device) for x in pieces.stack([rows[i] for i in batch]))
            for at, states in zip(batch, self._states(ids, mask), strict=True):
                bounds = torch.tensor(rows[at].word_bounds or [0, len(rows[at].pieces)])
                inside = states[bounds[0] : bounds[-1]]
                yield at, torch.segment_reduce(inside, "sum", lengths=bounds.diff())

    @torch.no_grad()
    def _states(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The layer that is read, which is the last: (rows, length, dimensions)."""
        return self.network(input_ids=ids, attention_mask=mask).last_hidden_state.cpu()
