"""What label noise costs, how much of it you have, and which trainer copes best.

Names load on first use, so that importing the package stays quick and never imports torch.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "InputError": "errors",
    "load_corpus": "corpus.loading",
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'noiseperf' has no attribute {name!r}")
    return getattr(import_module(f"noiseperf.{_MODULE_OF[name]}"), name)
