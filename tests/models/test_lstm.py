import numpy as np
import pytest
import torch

from noiseperf.models import lstm


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_outputs_and_gradients_equal_torchs_lstm_on_each_sentence(monkeypatch, seed, compiled):
    if not compiled:
        monkeypatch.setattr(lstm, "KERNEL", None)
    elif lstm.KERNEL is None:
        pytest.skip("installed without a C compiler")
    torch.manual_seed(seed)
    lengths = torch.randint(1, 12, (1 + seed,))
    layer = lstm.BiLSTM(7, 16 * (1 + seed % 3))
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


def test_rows_of_a_table_are_read_as_their_vectors_would_be():
    torch.manual_seed(0)
    layer, table, rows = lstm.BiLSTM(5, 16), torch.randn(4, 5), torch.randint(4, (11,))
    offsets = torch.tensor([0, 1, 4, 11])
    expected = layer.read_packed(table[rows], offsets)
    torch.testing.assert_close(layer.read_rows(table, rows, offsets), expected)
