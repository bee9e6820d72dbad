import numpy as np
import pytest

from noiseperf.corpus.items import Sentences
from noiseperf.corpus.labels import SpanLabels
from noiseperf.corpus.metrics import unmatched
from noiseperf.quality.correction.edits import Edits


def labelling(rng):
    text = SpanLabels(("O", "A", "B"), Sentences(["w"] * 60, np.arange(0, 61, 6)), None, None)
    return text.relabel(rng.choice(3, 60, p=[0.5, 0.4, 0.1]), rng.random(60) < 0.2)


@pytest.mark.parametrize("seed", range(10))
def test_any_choice_of_edits_gains_the_sum_of_their_gains(seed):
    rng = np.random.default_rng(seed)
    before, after, true = (labelling(rng) for _ in range(3))
    edits = Edits(before, after)
    chosen = rng.random(len(edits)) < 0.5
    errors = [unmatched(true, each)[0].sum() for each in (before, edits.applied(chosen))]
    assert errors[0] - errors[1] == edits.gains(true)[chosen].sum()
    assert edits.applied(np.ones(len(edits), bool)).content() == after.content()
    assert edits.right(after).all()
    assert not edits.right(before).any()


def test_equal_labellings_have_no_edits():
    split = labelling(np.random.default_rng(0))
    assert len(Edits(split, split)) == 0
