"""Raw vectors for a list of words, and a few facts on how well the source knows each."""

import gzip
import zlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from noiseperf.corpus.arrays import Vectors
from noiseperf.errors import InputError
from noiseperf.models.hub import model_file, open_tokenizer

TABLE_NAMES = (
    *("word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight"),
    *("tok_embeddings.weight", "word_embedding.weight"),  # ModernBERT and XLNet
)


@dataclass(frozen=True, eq=False)
class PieceTable:
    """A word's vector is the mean of its pieces' rows, each weighted by its length."""

    tokenizer: Tokenizer
    table: NDArray[np.floating]

    def __call__(self, words: list[str]) -> tuple[Vectors, Vectors]:
        forms = [[spell(word) for word in words] for spell in (str, str.title, str.lower)]
        pieces_of = self._pieces(list(dict.fromkeys(chain(*forms))))
        written, title, lower = ([pieces_of[word] for word in form] for form in forms)
        # Headlines are in capitals, which tokenizers cut into letters: take a better-known form.
        chosen = [
            min(spellings, key=len) if word.isupper() else spellings[0]
            for word, *spellings in zip(words, written, title, lower, strict=True)
        ]
        used, positions = np.unique(np.fromiter(chain(*chosen), np.int64), return_inverse=True)
        sizes = np.array([[len(word) for word in form] for form in (chosen, title, lower)]).T
        spelt = (self.tokenizer.id_to_token(piece) or "" for piece in used.tolist())
        weights = np.array([len(text.lstrip("#▁Ġ")) or 1 for text in spelt], np.float32)
        sums = torch.nn.functional.embedding_bag(
            torch.from_numpy(positions),
            torch.from_numpy(self.table[used]).float(),
            torch.from_numpy(sizes[:, 0].cumsum() - sizes[:, 0]),
            mode="sum",
            per_sample_weights=torch.from_numpy(weights[positions]),
        )
        facts = np.column_stack([sizes == 1, np.minimum(sizes[:, 0], 5) / 5])
        return torch.nn.functional.normalize(sums).numpy(), facts.astype(np.float32, order="C")

    def _pieces(self, words: list[str]) -> dict[str, list[int]]:
        # The space marks the start of a word for byte-level tokenizers; the others drop it.
        spaced = [f" {word}" for word in words]
        encodings = self.tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        return {word: encoding.ids for word, encoding in zip(words, encodings, strict=True)}


@dataclass(frozen=True, eq=False)
class WordTable:
    """A word that it lacks gets another casing's row, or zeros."""

    rows: dict[str, int]
    table: NDArray[np.floating]

    def __call__(self, words: list[str]) -> tuple[Vectors, Vectors]:
        rows = np.array([[self.rows.get(each, -1) for each in _casings(word)] for word in words])
        found = rows >= 0
        vectors = self.table[rows[np.arange(len(words)), found.argmax(axis=1)]].astype(np.float32)
        vectors[~found.any(axis=1)] = 0
        return vectors, found.astype(np.float32)


def _casings(word: str) -> tuple[str, str, str]:
    return word, word.title(), word.lower()


def open_source(source: str, words: list[str], first: int = 0) -> PieceTable | WordTable:
    """A hub model or its folder, or a GloVe or fastText text file.

    Of a file, only the rows of `words` are kept, and its `first` rows.
    """
    if not Path(source).is_file():
        table = _embedding_table(model_file(source, "model.safetensors"))
        return PieceTable(open_tokenizer(source), table)
    found = _read_vector_file(source, set(chain.from_iterable(map(_casings, words))), first)
    if not found:
        raise InputError(f"{source} has none of the corpus's words; use vectors for its language")
    return WordTable({word: row for row, word in enumerate(found)}, np.stack([*found.values()]))


def _embedding_table(path: str) -> Vectors:
    try:
        with safe_open(path, framework="pt") as weights:
            names = [name for name in weights.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
            if names:
                return weights.get_tensor(names[0]).float().numpy()
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}); delete it and fetch it again") from error
    raise InputError(f"{path} holds no word-embedding table; name a text model")


def _read_vector_file(path: str, wanted: set[str], first: int) -> dict[str, Vectors]:
    found: dict[str, Vectors] = {}
    width, number = 0, 0
    opener = gzip.open if path.endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007  (the error names it)
                line = line.replace("\t", " ").strip(" \n")
                if not line or (not width and all(map(str.isdecimal, line.split()))):
                    continue  # fastText starts with the numbers of words and dimensions
                width = width or len(line.split(" ")) - 1
                if line.count(" ") < max(width, 2):
                    raise ValueError(f"{line.count(' ')} numbers")
                if len(found) < first or line.partition(" ")[0] in wanted:
                    word, *numbers = line.rsplit(" ", width)  # a few GloVe words hold spaces
                    vector = np.array(numbers, dtype=np.float32)
                    if not np.isfinite(vector).all():
                        raise ValueError("a number that is not finite")
                    found.setdefault(word, vector)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path}, line {number or 1}: {error}; each line must be a word and its numbers, "
            "as in a GloVe .txt or fastText .vec file (UTF-8, not the binary form)"
        ) from error
    return found
