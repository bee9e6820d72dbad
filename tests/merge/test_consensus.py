from itertools import combinations

import numpy as np
import pytest

import noiseperf as nf
from noiseperf.corpus.items import Texts
from noiseperf.corpus.labels import ClassLabels, concatenate
from noiseperf.corpus.metrics import count, entity_noise
from noiseperf.formats.annotators.votes import Votes
from noiseperf.noise.families import parse_noise
from noiseperf.quality.merge.agreement import krippendorff_alpha, pairwise_f1
from noiseperf.quality.merge.consensus import find_consensus
from noiseperf.quality.merge.profiles import profile_annotators
from noiseperf.quality.merge.text_model import text_model

SIZE, CLASSES = 600, 4


def matrix_votes(matrix, texts=None):
    """From (annotators, items), with −1 for no answer."""
    item, annotator = np.nonzero(np.transpose(matrix) >= 0)
    kept, item = np.unique(item, return_inverse=True)
    labels = tuple(map(str, range(np.max(matrix) + 1)))
    words = [texts[kept[each]] if texts else "" for each in item]
    answers = ClassLabels(labels, Texts(words), np.array(matrix)[annotator, kept[item]])
    return Votes(answers, item, annotator, tuple(map(str, range(len(matrix)))))


def tagged_votes(splits):
    size, annotators = len(splits[0]), np.arange(len(splits))
    item, annotator = np.tile(np.arange(size), len(splits)), np.repeat(annotators, size)
    return Votes(concatenate(splits), item, annotator, tuple(map(str, annotators)))


def wrong(labels, rate, rng):
    others = (labels + rng.integers(1, CLASSES, len(labels))) % CLASSES
    return np.where(rng.random(len(labels)) < rate, others, labels)


@pytest.fixture(scope="module")
def sentences():
    return nf.load_corpus().train.select(np.arange(300))


def corrupted(true, levels):
    noise = parse_noise("realistic", true.labels)
    return [noise.corrupt(true, x, np.random.default_rng(seed)) for seed, x in enumerate(levels)]


def test_alpha_is_that_of_krippendorffs_worked_example():
    """Computing Krippendorff's Alpha-Reliability (2011): four observers, twelve units."""
    matrix = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, -1, -1, -1],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, -1, 3],
        [-1, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, -1],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, -1],
    ]
    assert krippendorff_alpha(matrix_votes(matrix)) == pytest.approx(0.743, abs=5e-4)


@pytest.mark.parametrize("matrix", [[[0, 1, -1], [-1, -1, 1]], [[1, 1, 0], [1, 1, -1]]])
def test_alpha_cannot_be_told_without_overlap_or_variety(matrix):
    assert krippendorff_alpha(matrix_votes(matrix)) is None


def test_pairwise_f1_pools_the_scores_of_all_pairs(sentences):
    splits = corrupted(sentences, (0.1, 0.2, 0.4))

    def pooled(pairs):
        counts = [count(splits[a], splits[b]) for a, b in pairs]
        return 200 * sum(c.correct for c in counts) / sum(c.gold + c.predicted for c in counts)

    overall, each = pairwise_f1(tagged_votes(splits))
    assert overall == pytest.approx(pooled(combinations(range(3), 2)))
    assert each[2] == pytest.approx(pooled([(0, 2), (1, 2)]))


@pytest.mark.parametrize("crowd", ["spammers", "copiers"])
def test_a_bad_majority_does_not_win(crowd):
    rng = np.random.default_rng(0)
    true = rng.integers(0, CLASSES, SIZE)
    bad = {
        "spammers": [*rng.integers(0, CLASSES, (3, SIZE)), true * 0, true * 0],
        "copiers": [wrong(true, 0.5, rng)] * 4,
    }[crowd]
    votes = matrix_votes([*(wrong(true, 0.15, rng) for _ in range(3)), *bad])
    consensus = find_consensus(votes)
    assert np.mean(votes.tally().argmax(axis=1) != true) > 0.25
    assert np.mean(consensus.labels.classes != true) < 0.12
    twins = [each.twin for each in profile_annotators(consensus)]
    assert twins[:3] == [None] * 3
    assert all(twins[-2:])


def test_the_text_overrules_a_rule_that_fires_on_everything():
    rng = np.random.default_rng(0)
    true = rng.integers(0, CLASSES, SIZE)
    words = ["goal match", "shares profit", "vote senate", "planet orbit"]
    texts = [f"{words[label]} {rng.integers(99)}" for label in true]
    rules = [np.where((true == k) & (rng.random(SIZE) < 0.5), k, -1) for k in range(CLASSES)]
    votes = matrix_votes([*rules, true * 0], texts)
    consensus = find_consensus(votes, text_model(votes.text, "scratch"))
    assert np.mean(votes.tally().argmax(axis=1) != true) > 0.3
    assert np.mean(consensus.labels.classes != true) < 0.05


def test_taggers_of_one_type_each_add_up(sentences):
    types = range(1, len(sentences.labels))
    splits = [sentences.relabel(sentences.classes * (sentences.classes == k)) for k in types]
    assert entity_noise(sentences, find_consensus(tagged_votes(splits)).labels) < 3


def test_tags_merge_to_less_noise_and_the_confidence_finds_what_is_left(sentences):
    splits = corrupted(sentences, (0.15, 0.25, 0.35, 0.6))
    votes = tagged_votes(splits)
    consensus = find_consensus(votes, text_model(votes.text))
    assert entity_noise(sentences, consensus.labels) < 10
    faulty = np.bincount(sentences.items.unit_rows, consensus.labels.classes != sentences.classes)
    assert consensus.confidence[faulty > 0].mean() < consensus.confidence[faulty == 0].mean() - 0.1
    for profile, split in zip(profile_annotators(consensus), splits, strict=True):
        assert profile.low < entity_noise(sentences, split) < profile.high


def test_intervals_hold_the_noise_of_annotators_who_err_independently():
    held = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        true, rates = rng.integers(0, CLASSES, 200), (0.1, 0.15, 0.2, 0.3, 0.5)
        votes = matrix_votes([wrong(true, rate, rng) for rate in rates])
        profiles = profile_annotators(find_consensus(votes))
        held += [p.low < 100 * rate < p.high for p, rate in zip(profiles, rates, strict=True)]
        assert max(p.high - p.low for p in profiles) < 30
        assert [p.noise for p in profiles] == pytest.approx(100 * np.array(rates), abs=8)
    assert np.mean(held) >= 0.8


def test_typical_errors_name_the_confusion():
    true = np.arange(200) % CLASSES
    votes = matrix_votes([true, true, true, np.where(true == 2, 3, true)])
    (error,) = profile_annotators(find_consensus(votes))[3].errors
    assert (error.label, error.kind, error.count) == ("2", "3", 50)
