"""Raw vectors for a list of words."""

import gzip
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from noiseperf.errors import InputError

TABLE_NAMES = ("word_embeddings.weight", "wte.weight", "embed_tokens.weight", "shared.weight")


def hub_vectors(model: str, words: list[str]) -> NDArray[np.float32]:
    """A word's vector is a mean of its pieces' rows, weighted toward the first piece."""
    tokenizer = Tokenizer.from_file(_model_file(model, "tokenizer.json"))
    tokenizer.no_padding()
    table = _embedding_table(_model_file(model, "model.safetensors"))
    # The space marks the start of a word for byte-level tokenizers; the others drop it.
    encodings = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    lengths = torch.tensor([len(encoding.ids) for encoding in encodings])
    pieces = torch.tensor([piece for encoding in encodings for piece in encoding.ids])
    starts = lengths.cumsum(0) - lengths
    weights = 1 / (1 + torch.arange(len(pieces)) - starts.repeat_interleave(lengths))
    sums = torch.nn.functional.embedding_bag(
        pieces, table, starts, mode="sum", per_sample_weights=weights
    )
    return torch.nn.functional.normalize(sums).numpy()


def _model_file(model: str, name: str) -> str:
    remedy = "give --vectors another hub model, a GloVe or fastText text file, or scratch"
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise InputError(f"{model} holds no {name}; {remedy}")
        return str(Path(model) / name)
    try:
        return hf_hub_download(model, name)
    except Exception as error:  # the hub's client raises many unrelated types
        raise InputError(
            f"{model} is no file here, and the hub did not give its {name} "
            f"({type(error).__name__}); check the name and your connection, or {remedy}"
        ) from error


def _embedding_table(path: str) -> torch.Tensor:
    try:
        with safe_open(path, framework="pt") as weights:
            names = [name for name in weights.keys() if name.endswith(TABLE_NAMES)]  # noqa: SIM118
            if names:
                return weights.get_tensor(names[0]).float()
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}); delete it and fetch it again") from error
    raise InputError(f"{path} holds no word-embedding table; name a text model")


def file_vectors(path: str, words: list[str]) -> NDArray[np.float32]:
    """From a GloVe or fastText text file. A word it lacks gets its lower-case form's, or zeros."""
    found = _read_vector_file(path, {*words, *(word.lower() for word in words)})
    if not found:
        raise InputError(f"{path} has none of the corpus's words; use vectors for its language")
    zeros = np.zeros_like(next(iter(found.values())))
    return np.stack([found.get(word, found.get(word.lower(), zeros)) for word in words])


def _read_vector_file(path: str, wanted: set[str]) -> dict[str, NDArray[np.float32]]:
    found: dict[str, NDArray[np.float32]] = {}
    width, number = 0, 0
    opener = gzip.open if path.endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                line = line.replace("\t", " ").strip(" \n")
                if not line or (not width and all(map(str.isdecimal, line.split()))):
                    continue  # fastText starts with the numbers of words and dimensions
                width = width or len(line.split(" ")) - 1
                if line.count(" ") < max(width, 2):
                    raise ValueError(f"{line.count(' ')} numbers")
                if line.partition(" ")[0] in wanted:
                    word, *numbers = line.rsplit(" ", width)  # a few GloVe words hold spaces
                    vector = np.array(numbers, dtype=np.float32)
                    if not np.isfinite(vector).all():
                        raise ValueError("a number that is not finite")
                    found.setdefault(word, vector)
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path}, line {number or 1}: {error}; each line must be a word and its numbers, "
            "as in a GloVe .txt or fastText .vec file (UTF-8, not the binary form)"
        ) from error
    return found
