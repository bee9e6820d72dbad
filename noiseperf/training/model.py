"""A trained model: it labels new text, and can be saved and loaded."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from noiseperf.corpus.items import Indices, Sentences, Texts
from noiseperf.corpus.labels import ClassLabels, Labels, SpanLabels, concatenate
from noiseperf.errors import InputError
from noiseperf.formats.offsets import Bounds
from noiseperf.formats.source_file import listing
from noiseperf.formats.tags import MAX_SENTENCE_TOKENS, item_labels
from noiseperf.models.portable import Portable, portable_class
from noiseperf.store.files import PathLike
from noiseperf.training.folder import open_folder, write_folder
from noiseperf.training.tokens import cut, spans_of, tokens_of

TOKENS_AT_ONCE = 50_000
CHARACTERS_A_TOKEN = 4
ITEMS = {"tagging": "sentence", "classification": "text", "choice": "question"}
WANTED = {
    "tagging": "a text or a list of tokens",
    "classification": "a text or a list of tokens",
    "choice": "a pair of a prompt and its {} answers",
}

Item = Any  # a sentence's tokens, a text, or a prompt and its answers
Context = TypeVar("Context")


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """`labels` are the classes; a tagger's are O and the entity types."""

    task: str
    labels: tuple[str, ...]
    recipe: str
    method: str
    joiners: str  # the signs that stay inside a token when plain text is cut
    network: Portable

    def __repr__(self) -> str:
        return f"<{self.task} model of {listing(self.labels)}; {self.recipe}; {self.method}>"

    def predict(self, items: Iterable[Any]) -> list[Any]:
        """A label for each text or, from a tagger, IOB2 tags for each list of tokens.

        A tagger cuts a text with `tokenize`. For multiple choice, an item is (prompt, answers).
        """
        checked = ((self._item(item, n), None) for n, item in enumerate(_listed(items), 1))
        return [label for _, label in self.stream(checked)]

    def entities(self, texts: Iterable[str]) -> list[list[dict[str, Any]]]:
        """Each text's entities: `start` and `end` in characters, `label` and `text`."""
        texts = list(_listed(texts))
        if self.task != "tagging" or not all(isinstance(text, str) for text in texts):
            raise InputError("entities needs a tagger and a list of texts; use predict otherwise")
        pairs = zip(texts, self.predict(texts), strict=True)
        return [spans_of(text, self.bounds(text), tags) for text, tags in pairs]

    def tokenize(self, text: str) -> list[str]:
        """The tokens that a tagger gives tags to, cut as its training text was."""
        return tokens_of(text, self.joiners)

    def bounds(self, text: str) -> Bounds:
        return cut(text, self.joiners)

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write safetensors and JSON. Only `force` replaces files that are not a saved model's."""
        description = {
            "kind": self.network.kind,
            **{name: getattr(self, name) for name in ("task", "labels", "recipe", "method")},
            "joiners": self.joiners,
        }
        write_folder(Path(folder), description, self.network.save, force=force)

    def stream(self, entries: Iterable[tuple[Item, Context]]) -> Iterator[tuple[Context, Any]]:
        """Each entry's context with its item's labels. It holds a few entries at a time."""
        for chunk in _chunks(entries):
            items = [item for item, _ in chunk if item != []]
            labels = iter(item_labels(self._labelled(items)) if items else [])
            for item, context in chunk:
                yield context, [] if item == [] else next(labels)

    def label(self, split: Labels) -> Labels:
        """A split's text with the model's labels."""
        items = split.sentences() if isinstance(split, SpanLabels) else _texts(split)
        chunks = _chunks((item, None) for item in items)
        parts = [self._labelled([item for item, _ in chunk]) for chunk in chunks]
        return concatenate(parts)

    def tag(self, tokens: list[str], offsets: Indices) -> SpanLabels:
        """Sentences that lie end to end, all at once."""
        blank = np.zeros(len(tokens), np.int64)
        tagged = self.network.label(
            SpanLabels(self.labels, Sentences(tokens, offsets), blank, blank > 0)
        )
        assert isinstance(tagged, SpanLabels)
        return tagged

    def _labelled(self, items: list[Item]) -> Labels:
        if self.task == "tagging":
            return self.tag(list(chain.from_iterable(items)), np.cumsum([0, *map(len, items)]))
        texts, choices = items, None
        if self.task == "choice":
            texts, choices = map(list, zip(*items, strict=True))
        blank = np.zeros(len(items), np.int64)
        return self.network.label(ClassLabels(self.labels, Texts(texts, choices), blank))

    def _item(self, item: Any, number: int) -> Item:
        if self.task == "choice":
            paired = isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)
            if paired and len(_strings(item[1]) or []) == len(self.labels):
                return item[0], tuple(item[1])
        elif isinstance(item, str):
            return self.tokenize(item) if self.task == "tagging" else item
        elif (tokens := _strings(item)) is not None:
            return tokens if self.task == "tagging" else " ".join(tokens)
        wanted = WANTED[self.task].format(len(self.labels))
        raise InputError(f"item {number} is {repr(item)[:60]}; give {wanted}")


def load_model(folder: PathLike, *, device: str | None = None) -> TrainedModel:
    """A model that `train` saved. Nothing is downloaded, and no code in the folder is run.

    `device` is where an encoder runs: cpu, or by default cuda where there is one.
    """
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"cannot load a {type(folder).__name__}; give a saved model's folder")
    found = open_folder(Path(folder))
    task, labels = found["task"], tuple(found["labels"])
    network = portable_class(found["kind"]).load(Path(folder), task, labels, device)
    return TrainedModel(task, labels, found["recipe"], found["method"], found["joiners"], network)


def counted(count: int, task: str) -> str:
    return f"{count:,} {ITEMS[task]}{'s' * (count != 1)}"


def _listed(items: Any) -> Iterable[Any]:
    """Text and tables can be iterated too, but their letters and column names are no items."""
    table = hasattr(items, "columns") or hasattr(items, "column_names")
    if table or isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        kind = type(items).__name__
        raise InputError(f"cannot label a {kind}; give a list of items, or a table's one column")
    return items


def _strings(value: Any) -> list[str] | None:
    listed = isinstance(value, list | tuple | np.ndarray)
    return list(value) if listed and all(map(isinstance, value, repeat(str))) else None


def _texts(split: Labels) -> list[Item]:
    return list(zip(split.texts, split.choices, strict=True)) if split.choices else split.texts


def _chunks(entries: Iterable[tuple[Item, Context]]) -> Iterator[list[tuple[Item, Context]]]:
    chunk, size = [], 0
    for item, context in entries:
        tokens = len(item) if isinstance(item, list) else len(str(item)) // CHARACTERS_A_TOKEN
        if tokens > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the item that starts {str(item[:8] if isinstance(item, list) else item)[:40]!r} "
                f"is over the limit of about {MAX_SENTENCE_TOKENS:,} tokens; cut it up"
            )
        chunk.append((item, context))
        if (size := size + tokens + 1) >= TOKENS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
