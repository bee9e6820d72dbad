"""From a model fresh from training to one that labels any text and can be saved. Loads lazily."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

from noiseperf.corpus.labels import Labels

if TYPE_CHECKING:
    from noiseperf.models.model import Model

LSTM, ENCODER = "lstm", "encoder"


class Portable(Protocol):
    kind: ClassVar[str]
    files: ClassVar[tuple[str, ...]]  # that `save` writes; an encoder's tokenizer may add some

    @classmethod
    def of(cls, model: "Model", labels: tuple[str, ...]) -> Self: ...

    @classmethod
    def load(cls, folder: Path, task: str, labels: tuple[str, ...], device: str | None) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def label(self, split: Labels) -> Labels: ...


def portable_class(kind: str) -> type[Portable]:
    """transformers takes seconds to import, so only an encoder does."""
    if kind == ENCODER:
        from noiseperf.models.encoders.saved import PortableEncoder

        return PortableEncoder
    from noiseperf.models.lstm.saved import PortableLSTM

    return PortableLSTM
