"""Any transformers encoder, by name or folder, for tagging, classification and multiple choice."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from noiseperf.corpus.splits import Corpus, Split, TaggedSplit, TextSplit
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.models.architecture import Batch
from noiseperf.models.dropout import QuickDropout
from noiseperf.models.recipes import RECIPES, Recipe

MAX_PIECES = 512
HEADS = {
    "tagging": "AutoModelForTokenClassification",
    "classification": "AutoModelForSequenceClassification",
    "choice": "AutoModelForMultipleChoice",
}
READS_FIRST_POSITION = ("bert", "roberta", "xlm-roberta", "electra")


@dataclass(frozen=True)
class Row:
    """One line of a batch: a text, a question, or a run of a sentence's words."""

    pieces: Tensor  # (length, sequences, 3): piece ids, attention mask and segment ids
    word_starts: list[int] | None = None  # in tagging, where each word's first piece lies


class EncoderModel:
    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        self.name, self.task = recipe.model, corpus.task
        self.outputs = len(corpus.labels) + (self.task == "tagging")
        config = _load("AutoConfig", self.name)
        self.tokenizer = _load("AutoTokenizer", self.name)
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
        rows = [row for split in corpus.splits.values() for row in self._encode(split)]
        used = torch.cat([row.pieces[..., 0].flatten() for row in rows])
        self.used_pieces = torch.cat([used, torch.tensor(self.tokenizer.all_special_ids)]).unique()
        if self.task != "tagging" and (cut := sum(len(row.pieces) == self.limit for row in rows)):
            message = f"{cut:,} texts reach {self.name}'s limit and are cut at {self.limit} pieces"
            warnings.warn(message, NoiseperfWarning, stacklevel=2)

    def __getstate__(self) -> dict[str, Any]:
        """Tokenising again is quicker than sending thousands of small tensors to a worker."""
        return self.__dict__ | {"_rows": {}}

    def build(self) -> nn.Module:
        encoder = _load(
            HEADS[self.task],
            self.name,
            num_labels=self.outputs,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
        encoder.set_input_embeddings(UsedRows(encoder.get_input_embeddings(), self.used_pieces))
        if self.task != "tagging" and encoder.config.model_type in READS_FIRST_POSITION:
            # The head reads one position, so after the last attention the others are wasted work.
            after_attention = encoder.base_model.encoder.layer[-1].attention.output
            after_attention.register_forward_pre_hook(lambda _, xs: tuple(x[:, :1] for x in xs))
        for name, module in list(encoder.named_modules()):
            if type(module) is nn.Dropout:
                encoder.set_submodule(name, QuickDropout(module.p))
        return EncoderNetwork(encoder, self.task, self.segments)

    def batches(self, split: Split, size: int, rng: np.random.Generator | None) -> list[Batch]:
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

    def _encode(self, split: Split) -> list[Row]:
        keys: list[Any]
        if isinstance(split, TaggedSplit):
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


class EncoderNetwork(nn.Module):
    def __init__(self, encoder: Any, task: str, segments: bool) -> None:
        super().__init__()
        self.encoder, self.task, self.segments = encoder, task, segments

    def forward(self, pieces: Tensor, mask: Tensor, segments: Tensor, starts: Tensor) -> Tensor:
        inputs = {"input_ids": pieces, "attention_mask": mask}
        if self.segments:
            inputs["token_type_ids"] = segments
        if self.task != "choice":
            inputs = {name: value[:, 0] for name, value in inputs.items()}
        device = self.encoder.device
        logits = self.encoder(**{name: value.to(device) for name, value in inputs.items()}).logits
        return logits.flatten(0, 1)[starts.to(device)] if self.task == "tagging" else logits


class UsedRows(nn.Module):
    """An embedding table cut to the pieces that the corpus holds.

    Adam never moves the other rows, yet in a small encoder they would take most of a step.
    """

    row_of_piece: Tensor

    def __init__(self, table: nn.Embedding, pieces: Tensor) -> None:
        super().__init__()
        self.register_buffer("row_of_piece", torch.zeros(table.num_embeddings, dtype=torch.int64))
        self.row_of_piece[pieces] = torch.arange(len(pieces))
        table.weight = nn.Parameter(table.weight.data[pieces])
        table.padding_idx = table.padding_idx and int(self.row_of_piece[table.padding_idx])
        self.table = table

    def forward(self, pieces: Tensor) -> Tensor:
        return self.table(self.row_of_piece[pieces])


def _texts(split: TextSplit) -> list[tuple[str, ...]]:
    choices = split.choices or [()] * len(split)
    return [(text, *answers) for text, answers in zip(split.texts, choices, strict=True)]


def _load(loader: str, name: str, **options: Any) -> Any:
    try:
        with _quiet():
            return getattr(transformers, loader).from_pretrained(
                name, trust_remote_code=False, **options
            )
    except Exception as error:  # the hub's client and the loaders raise many unrelated types
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"the model {name} did not load ({cause}); give {', '.join(RECIPES)}, "
            "or a transformers encoder's hub name or folder"
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Every trial would otherwise print that its head is new."""
    log = transformers.utils.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
