"""Any transformers encoder, by name or folder, for tagging, classification and multiple choice."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from noiseperf.corpus.corpus import Corpus
from noiseperf.errors import InputError, warn
from noiseperf.formats.source_file import listing
from noiseperf.models.encoders.pieces import Pieces
from noiseperf.models.model import QuickDropout, output_layer
from noiseperf.models.recipes import RECIPES, Recipe

logger = logging.getLogger(__name__)

HEADS = {
    "tagging": "AutoModelForTokenClassification",
    "classification": "AutoModelForSequenceClassification",
    "choice": "AutoModelForMultipleChoice",
}
READS_FIRST_POSITION = ("bert", "roberta", "xlm-roberta", "electra")


class EncoderModel(Pieces):
    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        config = load_part("AutoConfig", recipe.model)
        tokenizer = load_part("AutoTokenizer", recipe.model)
        super().__init__(recipe.model, corpus.task, config, tokenizer)
        self.outputs = len(corpus.labels) + (self.task == "tagging")
        self.foreign_head = self._has_foreign_head(config, corpus.labels)
        rows = [row for split in corpus.splits.values() for row in self._encode(split)]
        used = torch.cat([row.pieces[..., 0].flatten() for row in rows])
        self.used_pieces = torch.cat([used, torch.tensor(self.tokenizer.all_special_ids)]).unique()
        if cut := self.texts_cut():
            message = f"{cut:,} texts reach {self.name}'s limit and are cut at {self.limit} pieces"
            warn(message)

    def _has_foreign_head(self, config: Any, labels: tuple[str, ...]) -> bool:
        """transformers keeps a fine-tuned head whose width fits, whatever its labels meant."""
        tuned = any(name.endswith("Classification") for name in config.architectures or [])
        if not tuned or self.task == "choice" or config.num_labels != self.outputs:
            return False
        theirs = tuple(config.id2label[index] for index in range(config.num_labels))
        fate = "training starts from it" if theirs == labels else "a new one takes its place"
        logger.info("%s has a head for %s; %s", self.name, listing(theirs), fate)
        return theirs != labels

    def build(self) -> nn.Module:
        encoder = load_part(
            HEADS[self.task],
            self.name,
            num_labels=self.outputs,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
        if self.foreign_head:
            output_layer(encoder).reset_parameters()
        encoder.set_input_embeddings(UsedRows(encoder.get_input_embeddings(), self.used_pieces))
        if self.task != "tagging" and encoder.config.model_type in READS_FIRST_POSITION:
            # The head reads one position, so after the last attention the others are wasted work.
            after_attention = encoder.base_model.encoder.layer[-1].attention.output
            after_attention.register_forward_pre_hook(lambda _, xs: tuple(x[:, :1] for x in xs))
        for name, module in list(encoder.named_modules()):
            if type(module) is nn.Dropout:
                encoder.set_submodule(name, QuickDropout(module.p))
        return EncoderNetwork(encoder, self.task, self.segments)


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


def load_part(loader: str, name: str, **options: Any) -> Any:
    try:
        with quiet():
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
def quiet() -> Iterator[None]:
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
