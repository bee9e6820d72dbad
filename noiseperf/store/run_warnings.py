"""The warnings that a run has shown, so that its page can show them too."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from noiseperf.errors import NoiseperfWarning


class RunWarnings:
    """Hears each NoiseperfWarning that is shown from now on, for as long as it is kept."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        _listeners.add(self)
        if not isinstance(warnings.showwarning, _Tee):
            warnings.showwarning = _Tee(warnings.showwarning)
        with warnings.catch_warnings():  # makes Python forget what it showed in an earlier run
            pass

    @contextmanager
    def as_current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_listeners: WeakSet[RunWarnings] = WeakSet()
_current: ContextVar[RunWarnings | None] = ContextVar("run_warnings", default=None)


@dataclass(frozen=True)
class _Tee:
    """Stands in for `warnings.showwarning`, and passes everything on."""

    show: Callable[..., None]

    def __call__(self, message: object, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, NoiseperfWarning):
            for listener in _listeners:
                listener.messages.append(str(message))
        self.show(message, category, *rest, **named)


def listen() -> RunWarnings:
    """To the run in progress, such as a whole command; or else to one that starts here."""
    return _current.get() or RunWarnings()


def warnings_so_far() -> list[str]:
    """Of the run in progress, each once."""
    run = _current.get()
    return list(dict.fromkeys(run.messages)) if run else []
