import numpy as np
import pytest
import torch

from noiseperf.models.lstm import recurrence


@pytest.fixture(params=[16, 8, 4, "no compiler"], autouse=True)
def each_routine(request, monkeypatch):
    if request.param == "no compiler":
        monkeypatch.setattr(recurrence, "KERNEL", None)
    elif recurrence.KERNEL is None:
        pytest.skip("installed without a C compiler")
    else:
        monkeypatch.setattr(recurrence, "MOST_LANES", request.param)


@pytest.mark.parametrize("seed", range(8))
def test_outputs_and_gradients_equal_torchs_lstm_on_each_sentence(seed):
    torch.manual_seed(seed)
    lengths = torch.randint(1, 12, (1 + seed,))
    layer = recurrence.BiLSTM(7, 16 * (1 + seed % 3))
    scale = 300 if seed == 7 else 1  # saturates every gate
    inputs = (scale * torch.randn(int(lengths.sum()), 7)).requires_grad_()
    ours = layer.read(inputs, torch.tensor(np.cumsum([0, *lengths])))
    reference = torch.cat([layer(sentence)[0] for sentence in inputs.split(lengths.tolist())])
    torch.testing.assert_close(ours, reference, atol=2e-5, rtol=1e-4)
    direction = torch.randn_like(ours)
    gradients = [
        torch.autograd.grad(outputs, [inputs, *layer.parameters()], direction)
        for outputs in (ours, reference)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4 * scale, rtol=1e-3)


@pytest.mark.parametrize("units", [5, 32])
@pytest.mark.parametrize("offsets", [[0, 7, 8, 11], range(12)])
def test_rows_of_a_table_are_read_as_their_vectors_would_be(units, offsets):
    torch.manual_seed(0)
    layer, rows, offsets = (
        recurrence.BiLSTM(5, units),
        torch.randint(4, (11,)),
        torch.tensor(offsets),
    )
    table, direction = torch.randn(5, 5, requires_grad=True), torch.randn(11, 2 * units)
    results = [
        (outputs, *torch.autograd.grad(outputs, [table, *layer.parameters()], direction))
        for outputs in (
            layer.read_rows(table, rows, offsets),
            layer.read_packed(table[rows], offsets),
        )
    ]
    torch.testing.assert_close(*results, atol=5e-5, rtol=1e-4)
