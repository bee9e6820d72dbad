"""The corpus-alone estimate, from probabilities whose truth is known."""

import numpy as np
import pytest

import noiseperf as nf
from noiseperf.corpus.capitals import written_like_names
from noiseperf.corpus.scoring import entity_noise, unit_noise
from noiseperf.corpus.splits import TextSplit
from noiseperf.corpus.tags import from_tags
from noiseperf.noise.error_kinds import confusion, errors_by_class, row_shares
from noiseperf.noise.families import parse_noise
from noiseperf.opinion.folds import OutOfFold
from noiseperf.opinion.opinion import form_opinion


@pytest.fixture(scope="module")
def true():
    return nf.load_corpus().train


def knowing(true, given):
    """A model that knows the truth, and is surer of some units than of others."""
    doubt = np.random.default_rng(1).uniform(0.001, 0.03, (len(true.classes), 1))
    probabilities = np.eye(len(true.labels))[true.classes] * (1 - doubt) + doubt / len(true.labels)
    return OutOfFold(given, probabilities, getattr(true, "begins", None))


def noisy(true, name, level):
    return parse_noise(name, true.labels).corrupt(true, level, np.random.default_rng(0))


def test_clean_labels_show_no_noise(true):
    found = knowing(true, true).disagreement.estimate(0.9)
    assert (found.noise, found.low, found.unit_noise, found.lower_bound) == (0, 0, 0, False)


def test_independent_errors_are_recovered_with_their_kinds_and_matrix(true):
    given = noisy(true, "missed:4+spurious:2+type:3+boundary", 0.25)
    found = knowing(true, given).disagreement.estimate(0.9)
    assert found.noise == pytest.approx(entity_noise(true, given), abs=2)
    assert found.low < entity_noise(true, given) < found.high < 35
    assert not found.lower_bound
    assert found.errors.sum(0) == pytest.approx(errors_by_class(true, given).sum(0), rel=0.2)
    assert found.unit_noise == pytest.approx(unit_noise(true, given), abs=0.7)
    assert row_shares(found.joint) == pytest.approx(row_shares(confusion(true, given)), abs=0.05)


def test_errors_that_go_with_the_name_make_it_a_lower_bound(true):
    """The model has learned half of the errors, as a real one would."""
    given = noisy(true, "missed+type@consistent", 0.4)
    found = knowing(noisy(true, "missed+type@consistent", 0.2), given).disagreement.estimate(0.9)
    assert found.lower_bound
    assert 20 < found.noise <= entity_noise(true, given)


def test_a_model_that_knows_nothing_proves_nothing(true):
    guesses = np.random.default_rng(0).dirichlet(np.ones(len(true.labels)), len(true.classes))
    found = OutOfFold(true, guesses).disagreement.estimate(0.9)
    assert (found.low, found.lower_bound) == (0, False)


def test_an_asymmetric_matrix_of_texts_has_true_classes_in_its_rows():
    rng = np.random.default_rng(0)
    true = TextSplit(("a", "b", "c"), [""] * 6000, rng.integers(3, size=6000))
    matrix = nf.TransitionMatrix(true.labels, np.array([[0.6, 0.4, 0], [0, 1, 0], [0, 0.1, 0.9]]))
    found = knowing(true, true.relabel(matrix.sample(true.classes, rng))).disagreement.estimate(0.9)
    assert row_shares(found.joint) == pytest.approx(matrix.probabilities, abs=0.04)
    assert found.noise == pytest.approx(found.unit_noise) == pytest.approx(100 / 6, abs=1.5)


def test_a_name_that_is_never_labelled_is_suspected_on_little_evidence():
    sentences = [["we", "met", "Tarn", "and", "Brill"], ["The", "day", "the", "May", "ended"]] * 20
    tags = [["O", "O", "B-PER", "O", "O"], ["O"] * 5] * 20
    given = from_tags(sentences, tags)
    entity = np.tile([0.001, 0.2, 0.99, 0.001, 0.2, 0.2, 0.001, 0.001, 0.02, 0.001], 20)
    opinion = form_opinion(given, np.column_stack([1 - entity, entity]))
    assert set(np.array(given.tokens)[written_like_names(given)]) == {"Tarn", "Brill", "May"}
    assert {given.tokens[start] for start in opinion.suggested_items[:, 0]} == {"Tarn", "Brill"}
    assert set(opinion.ranking[:20] % 2) == {0}
