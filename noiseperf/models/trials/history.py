"""After every epoch: the scores, and what training did to the right labels and the wrong ones."""

from typing import Any

import numpy as np
import torch

import stgn
from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count, percent
from noiseperf.models.loop import Method
from noiseperf.models.model import Model
from noiseperf.models.own.estimator import OwnModel


class History:
    def __init__(self, corpus: Corpus, noisy: dict[str, Labels], method: Method) -> None:
        self.corpus, self.noisy = corpus, noisy
        self.watcher = Watcher(method, noisy["train"].classes, corpus.train.classes)
        self.epochs: list[dict[str, float]] = []
        self.confidence: list[float | None] = [None] * len(corpus.labels)

    def __call__(self, model: Model | OwnModel) -> None:
        test = self.corpus.splits["test"]
        predicted, values = _labels_and_probabilities(model, test)
        counts = count(test, predicted)
        scores = {"f1": counts.f1, "precision": counts.precision, "recall": counts.recall}
        if values is not None:
            self.confidence = np.sort(values).mean(axis=0)[::-1].tolist()
        if (dev := self.corpus.dev) is not None:
            predicted, values = _labels_and_probabilities(model, dev)
            scores["dev_f1"] = count(dev, predicted).f1
            scores["noisy_dev_f1"] = count(self.noisy["dev"], predicted).f1
            scores |= self.watcher.noisy_likelihood(values, self.noisy["dev"].classes)
        self.epochs.append(scores | self.watcher.end_epoch())

    def record(self) -> dict[str, Any]:
        """`confidence` is the last epoch's mean largest probability, second largest, and so on."""
        return {"epochs": self.epochs, "confidence": self.confidence}


def _labels_and_probabilities(model: Model | OwnModel, split: Labels) -> tuple[Labels, Any]:
    if not model.gives_probabilities:
        return model.label(split), None
    found = model.predict(split)
    return found.likeliest, found.values


class Watcher:
    """Notes the predictions of the training passes themselves, as the STGN paper's plots do."""

    def __init__(self, method: Method, given: Indices, true: Indices) -> None:
        self.criterion = getattr(method.criterion, "inner", method.criterion)  # of a user's loss
        self.given, self.wrong = given, given != true
        self.predicted = np.full(len(given), -1)
        self.watching = method.passes_over_all and self.wrong.any() and not self.wrong.all()
        if self.watching:
            method.criterion.register_forward_pre_hook(self._note)

    def _note(self, _: object, arguments: Any) -> None:
        logits, _, ids = (tensor.numpy(force=True) for tensor in arguments)
        self.predicted[ids] = logits.argmax(axis=1)

    def noisy_likelihood(self, probabilities: Any, given: Indices) -> dict[str, float]:
        """The mean log-likelihood of noisy labels through the method's matrix.

        Only where that matrix makes a wrong label a class's commonest: there right predictions
        lower the score against noisy labels, which therefore cannot pick an epoch.
        """
        if not isinstance(self.criterion, stgn.ForwardCorrection):
            return {}
        matrix = self.criterion.matrix
        if (matrix.diagonal() >= matrix.amax(dim=1)).all():
            return {}
        logits = torch.from_numpy(probabilities).log()
        losses = self.criterion.losses(logits, torch.tensor(given))
        return {"noisy_dev_likelihood": -float(losses.mean())}

    def end_epoch(self) -> dict[str, float]:
        """Percent of right labels that were predicted, and of wrong ones, if any is known."""
        if (self.predicted < 0).all():  # not watching, or the user's model never called it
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
