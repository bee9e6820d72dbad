"""How every command's result shows itself: as text, as JSON and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any


class Result(ABC):
    """A dataclass that extends this needs `repr=False`, or Python writes its own."""

    @abstractmethod
    def lines(self) -> Iterable[str | None]:
        """What the command prints. Lines that are None are left out."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""

    def __repr__(self) -> str:
        return "\n".join(line for line in self.lines() if line is not None)
