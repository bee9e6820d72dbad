"""What the package raises and warns with."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

# The open `collecting_warnings` blocks, outermost first: each one's messages, and its `show`.
_Collector = tuple[list[str], Callable[[str], object] | None]
_collectors: ContextVar[tuple[_Collector, ...]] = ContextVar("collectors", default=())


class InputError(ValueError):
    """Bad input. The message is one line: where, what was found, and the remedy."""


class NoiseperfWarning(UserWarning):
    """The result stands, but the user should know this about it."""


def warn(message: str) -> None:
    """Add to the run's warnings, and issue a NoiseperfWarning that points at the user's line."""
    for messages, show in reversed(_collectors.get()):
        is_new = message not in messages
        if is_new:
            messages.append(message)
        if show:
            if is_new:
                show(message)
            return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("noiseperf."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, NoiseperfWarning, stacklevel=level)


@contextmanager
def collecting_warnings(show: Callable[[str], object] | None = None) -> Iterator[list[str]]:
    """Yield a list that gains each of the block's warnings, once.

    With `show`, they go to it and no further: neither to outer blocks nor to Python's warnings.
    """
    messages: list[str] = []
    token = _collectors.set((*_collectors.get(), (messages, show)))
    try:
        yield messages
    finally:
        _collectors.reset(token)


def holding_warnings() -> AbstractContextManager[list[str]]:
    """As `collecting_warnings`, but the list is all that hears of them."""
    return collecting_warnings(show=lambda message: None)


def warnings_so_far() -> list[str]:
    """Those of the run in progress, which is a command or a call of a public function."""
    return next((list(messages) for messages, _ in _collectors.get()), [])


def kind_of(value: object) -> str:
    """As in "found a DataFrame"."""
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


def require_extra(module: str, extra: str) -> None:
    """Name the install command if an optional dependency is absent, without importing it."""
    if find_spec(module) is None:
        raise InputError(
            f"{module} is not installed; in the noiseperf folder, run: pip install '.[{extra}]'"
        )
