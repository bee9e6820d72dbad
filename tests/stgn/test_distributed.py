import torch
from torch import nn
from torch.utils.data import DistributedSampler

import stgn

SAMPLES, EPOCHS = 11, 3  # an odd number, so the sampler repeats one


def counting():
    """σ rises by a tenth at each update."""
    return stgn.STGN(SAMPLES, 0.3, 1.0, use_loss=False, forgetting_threshold=0)


def train(criterion, batch_size, ignored=()):
    torch.manual_seed(0)
    inputs, labels = torch.randn(SAMPLES, 4), torch.randint(3, (SAMPLES,))
    labels[list(ignored)] = -100
    model = nn.parallel.DistributedDataParallel(nn.Linear(4, 3))
    optimiser, sampler = torch.optim.SGD(model.parameters(), 0.1), DistributedSampler(labels)
    for epoch in range(EPOCHS):
        sampler.set_epoch(epoch)
        for ids in torch.tensor(list(sampler)).split(batch_size):
            optimiser.zero_grad()
            criterion(model(inputs[ids]), labels[ids], ids).backward()
            criterion.after_backward(model.parameters())
            optimiser.step()
    return {**criterion.state_dict(), "weight": model.module.weight.data}


def work(folder):
    runs = {
        "repeat_in_a_later_step": train(counting(), 2),
        "repeat_in_the_same_step": train(counting(), 6),
        "empty_batches": train(stgn.STGN(SAMPLES, 0.3), 1, ignored=range(5)),
        "gnmp": train(stgn.GNMP(), 2),
    }
    return {f"{run}.{key}": value for run, state in runs.items() for key, value in state.items()}


def test_ranks_agree_and_a_repeat_counts_once(two_ranks):
    first, second = two_ranks
    torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)
    for run in ("repeat_in_a_later_step", "repeat_in_the_same_step"):
        torch.testing.assert_close(first[f"{run}.sigma"], torch.full((SAMPLES,), 1 + EPOCHS / 10))
    assert (first["empty_batches.recent_loss"] > 0).tolist() == [False] * 5 + [True] * 6
