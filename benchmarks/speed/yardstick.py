"""The unit of every speed figure: one training epoch of the published window model."""

import torch
from torch import nn

from benchmarks.common import core_seconds

CONLL_TRAINING_TOKENS = 203_621


class Yardstick:
    """Call it between the things to be timed, so that other load touches both alike."""

    def __init__(self, batches):
        self.step, self.batches = _window_step(), batches
        self.turns = []

    def __call__(self, *_):
        self.turns.append(core_seconds(self.step, self.batches))

    @property
    def epoch(self):
        return sum(self.turns) / len(self.turns) * CONLL_TRAINING_TOKENS / 100

    @property
    def spent(self):
        return sum(self.turns) * self.batches


def _window_step():
    """300-d input, 300 units a direction, 7 steps, the 100-unit head, Adam, batches of 100."""
    torch.set_num_threads(1)
    lstm = nn.LSTM(300, 300, batch_first=True, bidirectional=True)
    head = nn.Sequential(nn.Linear(600, 100), nn.ReLU(), nn.Linear(100, 5))
    optimizer = torch.optim.Adam([*lstm.parameters(), *head.parameters()])

    def step():
        windows, labels = torch.randn(100, 7, 300), torch.randint(5, (100,))
        optimizer.zero_grad()
        final = lstm(windows)[1][0]
        nn.functional.cross_entropy(head(torch.cat(list(final), dim=1)), labels).backward()
        optimizer.step()

    core_seconds(step, 3)
    return step


def peak_flops():
    """The best rate of a large float32 matrix product on one core."""
    torch.set_num_threads(1)
    matrix = torch.randn(1024, 1024)
    return 2 * 1024**3 / min(core_seconds(lambda: matrix @ matrix) for _ in range(10))
