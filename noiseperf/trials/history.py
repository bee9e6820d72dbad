"""Scores after every epoch, so that an epoch can be picked afterwards."""

from typing import Any

from noiseperf.corpus.scoring import count
from noiseperf.corpus.splits import Corpus, Split
from noiseperf.training.loop import Method
from noiseperf.training.model import Model


class History:
    def __init__(self, corpus: Corpus, noisy: dict[str, Split], method: Method) -> None:
        self.corpus, self.noisy, self.method = corpus, noisy, method
        self.epochs: list[dict[str, float]] = []

    def __call__(self, model: Model) -> None:
        test = self.corpus.splits["test"]
        scores = {"f1": count(test, model.predict(test).split).f1}
        if (dev := self.corpus.dev) is not None:
            predicted = model.predict(dev).split
            scores["dev_f1"] = count(dev, predicted).f1
            scores["noisy_dev_f1"] = count(self.noisy["dev"], predicted).f1
        self.epochs.append(scores)

    def record(self) -> dict[str, Any]:
        return {"epochs": self.epochs}
