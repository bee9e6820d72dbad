import numpy as np
import pytest


@pytest.fixture
def simulate():
    """Trials on a universal curve, f12's by default, scattered in both score and level."""

    def trials(count=99, constants=(7, 63, 19, 8, 4), floor=0.5, jitter=0.008, seed=0):
        rng, (alpha, beta, gamma, rate, kappa) = np.random.default_rng(seed), constants
        levels = np.linspace(0.01, 0.99, count)
        felt = levels + rng.normal(0, jitter, count)
        scores = -alpha * felt + beta - gamma * np.tanh(rate * felt - kappa)
        return levels, (scores + rng.normal(0, floor, count)).clip(0, 100)

    return trials
