"""What the package raises and warns with."""

import sys
import warnings
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message is one line: where, what was found, and the remedy."""


class NoiseperfWarning(UserWarning):
    """The result stands, but the user should know this about it."""


def warn(message: str) -> None:
    """A NoiseperfWarning that points at the caller's own line, outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("noiseperf."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, NoiseperfWarning, stacklevel=level)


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
