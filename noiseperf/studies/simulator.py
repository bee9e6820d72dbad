"""The score under any matrix, simulated from a few models' probabilities.

A model that does not memorise learns p·T, the clean class probabilities p passed through the
matrix T, and predicts its argmax. Finite data blurs that in two ways, both calibrated on probes
(trainings under five fixed random matrices):

- p itself drifts, most between classes whose rows of T overlap. The drift is measured, not
  modelled: it is the first probe's output with its matrix undone, less the clean model's.
- The noisy frequencies are estimated with an error, larger where the labels vary more and the
  class is rarer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from noiseperf.corpus.decoding import likeliest
from noiseperf.corpus.scoring import count, count_by_class
from noiseperf.corpus.splits import Flags, Split, TaggedSplit
from noiseperf.noise.matrix import TransitionMatrix

Floats = NDArray[np.floating]

# A probe: how far each true label leads its likeliest wrong one, how evenly the wrong ones are
# spread (a Dirichlet concentration), and whether the first label (O) is left alone.
PROBES = (
    (0.2, 20, False),
    (0.06, 20, False),
    (0.3, 0.2, False),
    (0.1, 0.2, False),
    (0.05, 2, True),
)

# The constants: the weight of the drift, then the log size of the error and its two powers.
FIRST_GUESS = np.array([1.0, -2.0, 0.4, 0.5])
BOUNDS = np.array([[0, -6, 0, 0], [2, 1, 1.5, 2]])
TYPICAL_SHARE = 0.05


def probe_matrices(labels: tuple[str, ...]) -> list[TransitionMatrix]:
    rng = np.random.default_rng(0)
    matrices = []
    for lead, evenness, keep_first in PROBES:
        mixed = np.arange(int(keep_first and len(labels) > 2), len(labels))
        values = np.eye(len(labels))
        for true in mixed:
            wrong = rng.dirichlet(np.full(len(mixed) - 1, evenness))
            rate = (1 - lead) / (1 + wrong.max())
            values[true, true], values[true, mixed[mixed != true]] = 1 - rate, rate * wrong
        matrices.append(TransitionMatrix(labels, values))
    return matrices


@dataclass(frozen=True)
class Simulator:
    test: Split
    clean: Floats  # (units, classes), from the model trained on clean labels
    first_probe: Floats  # the same from the first probe
    boundaries: Flags

    def f1(self, matrix: TransitionMatrix, constants: Floats) -> float:
        return count(self.test, self.predict(matrix, constants)).f1

    def predict(self, matrix: TransitionMatrix, constants: Floats) -> Split:
        """What a model trained under `matrix` would make of the test split."""
        drift_weight, log_size, rarity_power, separation_power = map(float, constants)
        rows = matrix.probabilities.astype(np.float32)
        overlap = _overlap(rows)
        drift = self._drift * (drift_weight * np.sqrt(overlap))[self._likeliest]
        drift[np.arange(len(drift)), self._likeliest] = -np.einsum("uc->u", drift)
        separation = np.sqrt((1 - overlap).sum(axis=1) / (len(rows) - 1))
        size = np.exp(log_size + rarity_power * self._log_rarity)
        size *= (separation**separation_power)[self._likeliest]
        error = size[:, None] * self._draws * np.sqrt(self.clean @ (rows * (1 - rows)))
        learned = np.maximum((self.clean + drift) @ rows + error, 1e-4)
        return likeliest(self.test, learned, self.boundaries)

    def calibrate(self, probe_predictions: Sequence[Split]) -> Floats:
        """The constants under which the simulated probes score most like the trained ones."""
        matrices = probe_matrices(self.test.labels)
        observed = np.concatenate([self._summary(split) for split in probe_predictions])
        # Scores move in steps, so slopes need wide differences; scipy's are relative to x.
        origin = FIRST_GUESS - 5

        def residuals(shifted: Floats) -> Floats:
            simulated = [self._summary(self.predict(each, shifted + origin)) for each in matrices]
            return np.concatenate(simulated) - observed

        found = least_squares(
            residuals, FIRST_GUESS - origin, bounds=BOUNDS - origin, diff_step=0.01, max_nfev=12
        )
        return found.x + origin

    def _summary(self, predicted: Split) -> Floats:
        """F1, counted double, and each class's predictions and hits, in percent of all items."""
        whole = count(self.test, predicted)
        classes = count_by_class(self.test, predicted).values()
        tallies = np.array([(each.predicted, each.correct) for each in classes])
        return np.append(2 * whole.f1, 100 * tallies / max(whole.gold, 1))

    @cached_property
    def _likeliest(self) -> NDArray[np.intp]:
        return self.clean.argmax(axis=1)

    @cached_property
    def _drift(self) -> Floats:
        """Toward each class but the likeliest, for rows of T that overlap fully."""
        rows = probe_matrices(self.test.labels)[0].probabilities
        drift = self.first_probe @ np.linalg.inv(rows) - self.clean
        drift[np.arange(len(drift)), self._likeliest] = 0
        usual_overlap = _overlap(rows)[~np.eye(len(rows), dtype=bool)].mean()
        return (drift / np.sqrt(usual_overlap)).astype(np.float32)

    @cached_property
    def _log_rarity(self) -> Floats:
        return np.log(TYPICAL_SHARE / (self.clean @ self.clean.mean(axis=0)))

    @cached_property
    def _draws(self) -> Floats:
        """Fixed, so that a curve is smooth. Mentions of one word share half of their error."""
        own, by_word = np.random.default_rng(0).standard_normal((2, *self.clean.shape), np.float32)
        if not isinstance(self.test, TaggedSplit):
            return own
        first_mention: dict[str, int] = {}
        rows = [first_mention.setdefault(word, at) for at, word in enumerate(self.test.tokens)]
        return (own + by_word[rows]) * 0.5**0.5


def _overlap(rows: Floats) -> Floats:
    """Bhattacharyya's coefficient: 0 for classes that share no noisy label, 1 for equal rows."""
    return np.minimum(np.sqrt(rows) @ np.sqrt(rows).T, 1)
