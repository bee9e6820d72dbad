"""What label noise costs, how much of it you have, and which trainer copes best.

Names load on first use, so that importing the package stays quick and never imports torch.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "study": "workflows.study",
    "forecast": "workflows.forecast",
    "compare": "workflows.compare",
    "diagnose": "workflows.diagnose",
    "audit": "workflows.audit",
    "corrupt": "workflows.corrupt",
    "score": "workflows.score",
    "estimate_noise": "estimation.inversion",
    "fit": "regression",
    "fit_curves": "regression",
    "load_fits": "regression",
    "save_fits": "regression",
    "Fit": "regression",
    "search": "regression.search",
    "symmetry_test": "regression.findings",
    "shared_formula_test": "regression.findings",
    "TransitionMatrix": "noise.matrix",
    "read_matrix": "noise.matrix_file",
    "load_corpus": "corpus.loading",
    "Corpus": "corpus.splits",
    "read_curves": "curves",
    "InputError": "errors",
    "NoiseperfWarning": "errors",
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'noiseperf' has no attribute {name!r}")
    return getattr(import_module(f"noiseperf.{_MODULE_OF[name]}"), name)
