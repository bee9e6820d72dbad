"""What training does to the right labels and to the wrong ones."""

from typing import Any

import numpy as np

import stgn
from noiseperf.corpus.scoring import percent
from noiseperf.corpus.splits import Indices
from noiseperf.training.loop import Method


class Watcher:
    """Notes the predictions of the training passes themselves, as the STGN paper's plots do."""

    def __init__(self, method: Method, given: Indices, true: Indices) -> None:
        self.criterion, self.given, self.wrong = method.criterion, given, given != true
        self.predicted = np.full(len(given), -1)
        self.watching = method.passes_over_all and self.wrong.any() and not self.wrong.all()
        if self.watching:
            self.criterion.register_forward_pre_hook(self._note)

    def _note(self, _: object, arguments: Any) -> None:
        logits, _, ids = (tensor.numpy(force=True) for tensor in arguments)
        self.predicted[ids] = logits.argmax(axis=1)

    def end_epoch(self) -> dict[str, float]:
        """Percent of right labels that were predicted, and of wrong ones, if any is known."""
        if not self.watching:
            return {}
        fitted, right, wrong = self.predicted == self.given, ~self.wrong, self.wrong
        figures = {
            "learned": percent(fitted[right].sum(), right.sum()),
            "memorised": percent(fitted[wrong].sum(), wrong.sum()),
        }
        if isinstance(self.criterion, stgn.STGN) and self.criterion.initial_sigma:
            sigma = self.criterion.sigma.numpy(force=True) / self.criterion.initial_sigma
            figures |= {
                "sigma_right": float(sigma[right].mean()),
                "sigma_wrong": float(sigma[wrong].mean()),
            }
            top = self.criterion.suspects().numpy(force=True)[: wrong.sum()]
            figures["suspect_precision"] = percent(wrong[top].sum(), len(top))
        return figures
