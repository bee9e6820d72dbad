"""One method and seed on some labels: how long to train, the training, and its calibration."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels
from noiseperf.models.methods.names import MethodName
from noiseperf.models.trials.trial import Trial
from noiseperf.noise.families import parse_noise
from noiseperf.options import Progress
from noiseperf.training.calibration import Calibrator, calibrate
from noiseperf.training.model import TrainedModel

if TYPE_CHECKING:
    from noiseperf.models.learner import Learner
    from noiseperf.models.loop import Method

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRun:
    """`given` is text of the learner's corpus. `told` is the method's side information."""

    learner: "Learner"
    given: Labels
    method: MethodName
    told: dict[str, Any]
    seed: int

    @property
    def training_seed(self) -> int:
        """That of a study's trial at level 0, which so has the same first weights and batches."""
        return Trial(parse_noise("uni", self.given.labels), 0, self.seed).training_seed

    def method_for(self, labels: Labels) -> "Method":
        from noiseperf.models.methods.setting import Setting, build_method

        setting = Setting(labels, None, None, self.learner.recipe, self.training_seed)
        return build_method(self.method, self.told, setting)

    def stopped_in_time(self) -> "TrainingRun":
        """With the epochs that held-out items choose."""
        from noiseperf.models.stopping import chosen_epochs, plainly

        most, kind = self.learner.recipe.epochs, self.method.kind
        method_for = plainly if kind.departs else self.method_for
        epochs = max(
            chosen_epochs(self.learner, self.given, method_for, self.seed), kind.min_epochs
        )
        return replace(self, learner=self.learner.with_epochs(min(epochs, most)))

    def fit(self, progress: Progress | None = None) -> Any:
        epochs = self.learner.recipe.epochs
        done = iter(range(epochs + 1))

        def report(_: object = None) -> None:
            if progress:
                progress(next(done), epochs)

        report()
        method, seed = self.method_for(self.given), self.training_seed
        return self.learner.train(self.given, seed=seed, method=method, after_epoch=report)

    def calibration(self, model: TrainedModel, corpus: Corpus) -> Calibrator | None:
        """On the corpus's dev split or, where a training is cheap, on folds."""
        from noiseperf.models.stopping import held_out_probabilities

        departs, held_out = self.method.kind.departs, []
        if corpus.dev is not None and ("dev" in corpus.clean or not departs):
            dev, start = within(corpus.dev, model.labels), 0
            for part in model.probabilities(dev):
                rows = np.arange(start, start := start + len(part.given))
                held_out.append(replace(part, given=dev.select(rows)))
        elif self.learner.recipe.model.startswith("bilstm") and not departs:
            held_out = held_out_probabilities(self.learner, self.given, self.method_for, self.seed)
        if (found := calibrate(held_out)) is None:
            logger.info("The model's probabilities are not calibrated; --dev FILE serves for that")
        return found


def within(split: Labels, labels: tuple[str, ...]) -> Labels:
    """The items that have no other labels than these, over just these."""
    numbers = np.array([labels.index(each) if each in labels else -1 for each in split.labels])
    kept = np.flatnonzero(split.by_row(np.flatnonzero(numbers[split.classes] < 0)) == 0)
    return replace(split, labels=labels, classes=numbers[split.classes]).select(kept)
