"""The unit of every speed figure: one training epoch of the published window model."""

import time

import torch
from torch import nn

CONLL_TRAINING_TOKENS = 203_621


def core_seconds(function, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        function()
    return (time.process_time() - started) / repeats


def window_epoch_seconds(batches=40):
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
    return core_seconds(step, batches) * CONLL_TRAINING_TOKENS / 100


def peak_flops():
    """The best rate of a large float32 matrix product on one core."""
    torch.set_num_threads(1)
    matrix = torch.randn(1024, 1024)
    return 2 * 1024**3 / min(core_seconds(lambda: matrix @ matrix) for _ in range(10))
