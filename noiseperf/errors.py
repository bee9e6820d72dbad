"""What the package raises and warns with."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message is one line: where, what was found, and the remedy."""


class NoiseperfWarning(UserWarning):
    """The result stands, but the user should know this about it."""


def require_extra(module: str, extra: str) -> None:
    """Name the install command if an optional dependency is absent, without importing it."""
    if find_spec(module) is None:
        raise InputError(
            f"{module} is not installed; in the noiseperf folder, run: pip install '.[{extra}]'"
        )
