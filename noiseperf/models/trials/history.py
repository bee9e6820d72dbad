"""Scores after every epoch, so that an epoch can be picked afterwards."""

from typing import Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.metrics import count
from noiseperf.models.loop import Method
from noiseperf.models.model import Model
from noiseperf.models.own.estimator import OwnModel
from noiseperf.models.watcher import Watcher


class History:
    def __init__(self, corpus: Corpus, noisy: dict[str, Labels], method: Method) -> None:
        self.corpus, self.noisy = corpus, noisy
        self.watcher = Watcher(method, noisy["train"].classes, corpus.train.classes)
        self.epochs: list[dict[str, float]] = []
        self.confidence: list[float | None] = [None] * len(corpus.labels)

    def __call__(self, model: Model | OwnModel) -> None:
        test = self.corpus.splits["test"]
        prediction = model.predict(test)
        counts = count(test, prediction.split)
        scores = {"f1": counts.f1, "precision": counts.precision, "recall": counts.recall}
        if (dev := self.corpus.dev) is not None:
            on_dev = model.predict(dev)
            predicted = on_dev.split
            scores["dev_f1"] = count(dev, predicted).f1
            scores["noisy_dev_f1"] = count(self.noisy["dev"], predicted).f1
            scores |= self.watcher.noisy_likelihood(on_dev, self.noisy["dev"].classes)
        self.epochs.append(scores | self.watcher.end_epoch())
        if isinstance(model, Model) or model.gives_probabilities:
            self.confidence = np.sort(prediction.probabilities).mean(axis=0)[::-1].tolist()

    def record(self) -> dict[str, Any]:
        """`confidence` is the last epoch's mean largest probability, second largest, and so on."""
        return {"epochs": self.epochs, "confidence": self.confidence}
