import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import stgn

pytestmark = pytest.mark.filterwarnings("ignore:.*noise starts at")  # round numbers make a large σ


def step(criterion, margins, ids=None):
    """Two classes and label 0: a sample is right if its margin is positive."""
    logits = torch.tensor([[float(margin), 0.0] for margin in margins], requires_grad=True)
    ids = torch.arange(len(margins)) if ids is None else torch.tensor(ids)
    criterion(logits, torch.zeros(len(margins)).long(), ids).backward()
    return pytest.approx(criterion.sigma.tolist())


def noise_of(criterion, logits):
    labels, ids = torch.zeros(len(logits)).long(), torch.arange(len(logits))
    logits = logits.clone().requires_grad_()
    (plain,) = torch.autograd.grad(nn.functional.cross_entropy(logits, labels), logits)
    (noisy,) = torch.autograd.grad(criterion(logits, labels, ids), logits)
    return noisy - plain, plain


@pytest.mark.parametrize("divide", [True, False])
def test_the_noise_has_the_mean_and_deviation_of_theorem_1(divide):
    n, probabilities = 40_000, torch.tensor([0.6, 0.3, 0.1])
    criterion = stgn.STGN(n, 0.3, 0.02, use_loss=False, clip=None, divide_by_probability=divide)
    noise, _ = noise_of(criterion, probabilities.log().repeat(n, 1))
    deviation = 0.02 / (2 * math.sqrt(3) * (probabilities if divide else torch.ones(3)))
    torch.testing.assert_close(noise.std(0), deviation, rtol=0.01, atol=0)
    assert (noise.mean(0).abs() < 4 * deviation / math.sqrt(n)).all()


def test_the_noise_is_clipped_to_a_multiple_of_the_gradients_range():
    logits = torch.tensor([0.0, 1, 1]).repeat(200, 1)
    noise, plain = noise_of(stgn.STGN(200, 0.3, 5.0, clip=3), logits)
    torch.testing.assert_close([noise.min(), noise.max()], [3 * plain.min(), 3 * plain.max()])


def test_sigma_follows_a_worked_example():
    criterion = stgn.STGN(4, noise_rate=0.5, sigma=1.0, forgetting_threshold=1)
    # Nothing is forgotten yet, so the losses vote alone and at full weight.
    assert step(criterion, [3, 2, 1, -1]) == [0.9, 0.9, 1.1, 1.1]
    # Sample 1 is forgotten: both votes are up. Sample 3 was never learnt: its votes cancel.
    assert step(criterion, [3, -2, 1, -1]) == [0.8, 1.0, 1.0, 1.1]
    # Sample 1 is learnt again, and its forgetting event still counts.
    assert step(criterion, [3, 2, 1, -1]) == [0.7, 1.0, 1.0, 1.1]
    assert criterion.forgetting_events.tolist() == [0, 1, 0, 0]
    for _ in range(12):
        bounded = step(criterion, [3, -2, 1, -1])
    assert bounded == [0, 2, 0, 1.1]
    assert criterion.suspects().tolist() == [1, 3, 2, 0]


def test_a_guideline_can_be_switched_off_or_added():
    without_loss = stgn.STGN(2, 0.5, 1.0, use_loss=False, forgetting_threshold=1)
    assert step(without_loss, [1, 2]) == [1, 1]
    assert step(without_loss, [1, -2]) == [0.9, 1.1]
    without_forgetting = stgn.STGN(2, 0.5, 1.0, use_forgetting=False, forgetting_threshold=0)
    assert step(without_forgetting, [2, 1]) == [0.9, 1.1]
    own = stgn.STGN(2, 0.5, 1.0, guidelines=[lambda evidence: torch.ones(len(evidence.ids))])
    assert step(own, [2, 1]) == [1.0, 1.1]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(-3, 3), min_size=1, max_size=5), min_size=1, max_size=5),
    st.sampled_from([0, 0.25, 0.375, 0.5, 1]),
)
def test_the_loss_vote_is_the_sign_against_numpys_quantile(batches, rate):
    criterion, expected = stgn.STGN(sum(map(len, batches)), rate, 1.0, window=3), []
    for index, margins in enumerate(batches):
        window = np.concatenate(batches[max(index - 2, 0) : index + 1])
        threshold = np.quantile(np.logaddexp(0, -window), 1 - rate)
        step(criterion, margins, range(len(expected), len(expected) + len(margins)))
        expected += list(1 + 0.1 * np.sign(np.logaddexp(0, -np.array(margins)) - threshold))
    assert criterion.sigma.tolist() == pytest.approx(expected)


def test_the_window_empties_when_a_sample_comes_round_again():
    criterion = stgn.STGN(2, 0.5, 1.0)
    step(criterion, [-5, -6])
    assert step(criterion, [2, 1]) == [0.8, 1.2]


def test_a_repeat_that_fills_the_last_batch_counts_once():
    criterion = stgn.STGN(3, 0.5, 1.0, use_loss=False, forgetting_threshold=0)
    for _ in range(2):
        step(criterion, [1, 1], ids=[0, 1])
        sigma = step(criterion, [1, 1], ids=[2, 0])
    assert sigma == [1.2, 1.2, 1.2]


def test_an_overflowed_step_leaves_the_state_alone():
    assert step(stgn.STGN(2, 0.5, 1.0), [math.nan, 1]) == [1, 1]


def test_the_suspects_are_the_flipped_labels():
    torch.manual_seed(0)
    true = torch.arange(300) % 3
    inputs = 3 * nn.functional.one_hot(true) + 0.5 * torch.randn(300, 3)
    labels = torch.where(torch.arange(300) < 60, (true + 1) % 3, true)
    model, criterion = nn.Linear(3, 3), stgn.preset("sst5-20", 300)
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(12):
        for ids in torch.randperm(300).split(30):
            optimiser.zero_grad()
            criterion(model(inputs[ids]), labels[ids], ids).backward()
            optimiser.step()
    assert (criterion.suspects()[:60] < 60).sum() >= 52


def test_the_state_is_at_most_16_bytes_a_sample():
    small, large = (sum(b.nbytes for b in stgn.STGN(n, 0.3).buffers()) for n in (1000, 2000))
    assert large - small <= 16 * 1000


def test_a_preset_takes_changes():
    criterion = stgn.preset("sst5-gce-60", 5, clip=7)
    assert (criterion.base.q, criterion.initial_sigma, criterion.clip) == (0.4, 5e-3, 7)


@pytest.mark.parametrize("votes", [torch.tensor([True, False]), 1.0, torch.tensor([0, math.nan])])
def test_votes_that_would_spoil_sigma_are_refused(votes):
    with pytest.raises(ValueError, match="a guideline must return"):
        step(stgn.STGN(2, 0.5, guidelines=[lambda _: votes]), [1, 2])


def test_ids_that_were_never_seen_are_the_last_suspects():
    criterion = stgn.STGN(4, 0.5)
    step(criterion, [3, -1], ids=[1, 3])
    assert criterion.suspects().tolist() == [3, 1, 0, 2]


def test_the_warning_names_the_measured_ratio_of_noise_to_gradient(recwarn):
    noise_of(stgn.preset("sst5-40", 32), torch.zeros(32, 5))
    assert not recwarn
    noise, plain = noise_of(stgn.STGN(32, 0.2, clip=None), torch.zeros(32, 50))
    assert "at 16 times the gradient" in str(recwarn.pop().message)
    assert noise.norm() / plain.norm() == pytest.approx(16, rel=0.05)
