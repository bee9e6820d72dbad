"""Text as an encoder reads it: batches of word pieces."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.errors import InputError
from noiseperf.models.model import Batch

MAX_PIECES = 512


@dataclass(frozen=True)
class Row:
    """One line of a batch: a text, a question, or a run of a sentence's words."""

    pieces: Tensor  # (length, sequences, 3): piece ids, attention mask and segment ids
    word_starts: list[int] | None = None  # in tagging, where each word's first piece lies


class Pieces:
    """It remembers the rows of all the text that it has seen."""

    def __init__(self, name: str, task: str, config: Any, tokenizer: Any) -> None:
        self.name, self.task, self.tokenizer = name, task, tokenizer
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(f"{self.name} holds no tokenizer; save it beside the model")
        if self.tokenizer.pad_token_id is None:
            raise InputError(f"{self.name} has no padding token; name an encoder such as BERT")
        self.limit = min(MAX_PIECES, self.tokenizer.model_max_length)
        if (positions := getattr(config, "max_position_embeddings", -1)) > 0:  # XLNet's is −1
            self.limit = min(self.limit, positions - 2)  # RoBERTa reserves two
        reads_last = self.task != "tagging" and getattr(config, "summary_type", None) == "last"
        self.padding_side = "left" if reads_last else "right"
        self.segments = getattr(config, "type_vocab_size", 0) > 1
        self._rows: dict[Any, list[Row]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Tokenising again is quicker than sending thousands of small tensors to a worker."""
        return self.__dict__ | {"_rows": {}}

    def texts_cut(self) -> int:
        """How many of the texts seen reach the limit. Sentences to tag are never cut."""
        rows = chain.from_iterable(self._rows.values())
        return sum(row.word_starts is None and len(row.pieces) == self.limit for row in rows)

    def batches(self, split: Labels, size: int, rng: np.random.Generator | None) -> list[Batch]:
        """Rows of nearly one length go together, as padding costs as much as text."""
        rows = self._encode(split)
        counts = [1 if row.word_starts is None else len(row.word_starts) for row in rows]
        units = torch.arange(sum(counts)).split(counts)
        order = np.arange(len(rows)) if rng is None else rng.permutation(len(rows))
        order = order[np.argsort([len(rows[index].pieces) for index in order], kind="stable")]
        groups = np.split(order, range(size, len(order), size))
        if rng is not None:
            groups = [groups[index] for index in rng.permutation(len(groups))]
        return [
            Batch(self._stack([rows[i] for i in group]), torch.cat([units[i] for i in group]))
            for group in groups
        ]

    def _stack(self, rows: list[Row]) -> tuple[Tensor, ...]:
        padded = pad_sequence([row.pieces for row in rows], True, padding_side=self.padding_side)
        pieces, mask, segments = padded.permute(3, 0, 2, 1).contiguous()
        pieces = pieces.masked_fill(mask == 0, self.tokenizer.pad_token_id)
        width = pieces.shape[-1]
        starts = [
            n * width + start for n, row in enumerate(rows) for start in row.word_starts or []
        ]
        return pieces, mask, segments, torch.tensor(starts, dtype=torch.int64)

    def _encode(self, split: Labels) -> list[Row]:
        keys: list[Any]
        if isinstance(split, SpanLabels):
            keys, encode = [tuple(words) for words in split.sentences()], self._sentence_rows
        else:
            keys, encode = _texts(split), self._text_rows
        for key in keys:
            if key not in self._rows:
                self._rows[key] = encode(key)
        return list(chain.from_iterable(self._rows[key] for key in keys))

    def _text_rows(self, key: tuple[str, ...]) -> list[Row]:
        text, *answers = key
        encoded = self.tokenizer(
            [text] * max(len(answers), 1),
            answers or None,
            padding=True,
            padding_side=self.padding_side,
            truncation=True,
            max_length=self.limit,
            return_token_type_ids=True,
            return_attention_mask=True,
        )
        fields = [encoded[name] for name in ("input_ids", "attention_mask", "token_type_ids")]
        return [Row(torch.tensor(fields).permute(2, 1, 0))]

    def _sentence_rows(self, key: tuple[str, ...]) -> list[Row]:
        """A sentence that is too long goes on in another row, so that every word gets a label."""
        frame = self.tokenizer("a", return_special_tokens_mask=True)
        special = frame["special_tokens_mask"]
        opening = frame["input_ids"][: special.index(0)]
        closing = frame["input_ids"][len(special) - special[::-1].index(0) :]
        room = self.limit - len(opening) - len(closing)
        # The space marks the start of a word for byte-level tokenizers; the others drop it.
        encoded = self.tokenizer([f" {word}" for word in key], add_special_tokens=False)
        runs: list[tuple[list[int], list[int]]] = [([], [])]
        for word in encoded["input_ids"]:
            pieces = word[:room] or [self.tokenizer.unk_token_id or self.tokenizer.pad_token_id]
            if len(runs[-1][0]) + len(pieces) > room:
                runs.append(([], []))
            run, starts = runs[-1]
            starts.append(len(opening) + len(run))
            run += pieces
        return [
            Row(torch.tensor([[[piece, 1, 0]] for piece in opening + run + closing]), starts)
            for run, starts in runs
        ]


def _texts(split: Labels) -> list[tuple[str, ...]]:
    choices = split.choices or [()] * len(split)
    return [(text, *answers) for text, answers in zip(split.texts, choices, strict=True)]
