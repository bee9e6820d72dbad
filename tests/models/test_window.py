from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from noiseperf.corpus.corpus import Corpus
from noiseperf.formats.tags import from_tags
from noiseperf.models.lstm.window import final_states
from noiseperf.models.recipes import RAW, RECIPES
from noiseperf.models.words.lexicon import build_lexicon


@pytest.mark.parametrize(("windows", "steps"), [(1, 7), (9, 7), (4, 1)])
def test_final_states_and_their_gradients_are_those_of_torchs_lstm(windows, steps):
    torch.manual_seed(windows)
    lstm = nn.LSTM(5, 3, batch_first=True, bidirectional=True).double()
    table = torch.randn(6, 5, dtype=torch.float64, requires_grad=True)
    rows = torch.randint(6, (windows, steps))
    ours, theirs = final_states(lstm, table, rows), torch.cat(list(lstm(table[rows])[1][0]), dim=1)
    torch.testing.assert_close(ours, theirs)
    inputs, slopes = [table, *lstm.parameters()], torch.randn_like(ours)
    expected = torch.autograd.grad(theirs, inputs, slopes)
    for _ in range(2):  # a user's loss may go backward twice
        found = torch.autograd.grad(ours, inputs, slopes, retain_graph=True)
        torch.testing.assert_close(found, expected)


def test_raw_vectors_are_the_files_own_numbers(tmp_path):
    (tmp_path / "words.vec").write_text("Ann 3 4 5\nran 1 -2 9\n")
    corpus = Corpus("toy", from_tags([["Ann", "ran"]], [["B-PER", "O"]]))
    recipe = replace(RECIPES["window"], vectors=str(tmp_path / "words.vec"), dimensions=RAW)
    vectors = build_lexicon(corpus, recipe).vectors
    np.testing.assert_array_equal(vectors, [[0, 0, 0], [3, 4, 5], [1, -2, 9]])
