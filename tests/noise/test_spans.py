from collections import defaultdict

import numpy as np
import pytest

from noiseperf.corpus.items import Sentences, Texts
from noiseperf.corpus.labels import CONLL_LABELS, ClassLabels, SpanLabels
from noiseperf.corpus.metrics import entity_noise
from noiseperf.errors import InputError
from noiseperf.noise.error_kinds import errors_by_class, list_errors
from noiseperf.noise.spans import KINDS, parse_span_noise


def make_split(seed=0, sentences=600):
    """Names of one to three tokens, sometimes side by side or alone in a sentence."""
    rng = np.random.default_rng(seed)
    tokens, offsets, spans = [], [0], []
    for _ in range(sentences):
        for _ in range(rng.integers(1, 14)):
            if rng.random() < 0.2:
                name = int(rng.integers(300))
                spans.append((len(tokens), len(tokens) + name % 3 + 1, name % 4 + 1))
                tokens += [f"Name{name}"] * (name % 3 + 1)
            else:
                tokens.append(f"word{rng.integers(2000)}")
        offsets.append(len(tokens))
    nothing = np.zeros(len(tokens), dtype=np.int64)
    blank = SpanLabels(CONLL_LABELS, Sentences(tokens, np.array(offsets)), nothing, nothing > 0)
    return blank.with_spans(np.array(spans))


SPLIT = make_split()


def corrupt(name, level, split=SPLIT, rng=0):
    return parse_span_noise(name).corrupt(split, level, np.random.default_rng(rng))


@pytest.mark.parametrize("name", [*KINDS, "realistic", "missed:3+boundary@consistent"])
@pytest.mark.parametrize("level", [0, 0.05, 0.3, 0.6])
def test_the_level_is_the_entity_noise(name, level):
    assert entity_noise(SPLIT, corrupt(name, level)) == pytest.approx(100 * level, abs=0.15)


@pytest.mark.parametrize("kind", KINDS)
def test_a_family_makes_only_its_own_kind_of_error(kind):
    counts = errors_by_class(SPLIT, corrupt(kind, 0.4)).sum(axis=0)
    assert counts[KINDS.index(kind)] == counts.sum() > 0


def test_a_mix_has_the_asked_shares():
    counts = errors_by_class(SPLIT, corrupt("missed:4+spurious:3+type:2+boundary:1", 0.6)).sum(0)
    assert counts / counts.sum() == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.04)


def test_a_higher_level_keeps_the_errors_of_a_lower_one():
    low, high = (list_errors(SPLIT, corrupt("realistic", level)).tolist() for level in (0.2, 0.5))
    assert set(map(tuple, low)) < set(map(tuple, high))


def names_by_fate(split, noisy):
    fates = defaultdict(set)
    for start, _, _ in split.spans():
        fates[split.tokens[start]].add(noisy.classes[start])
    return fates


def test_consistent_errors_hit_every_mention_of_a_name():
    def mixed(name):
        return sum(len(seen) > 1 for seen in names_by_fate(SPLIT, corrupt(name, 0.3)).values())

    assert mixed("missed+type@consistent") <= 1  # the name at which the level is reached
    assert mixed("missed+type@independent") > 100


def test_splits_of_one_seed_treat_a_name_alike_and_other_seeds_do_not():
    other = make_split(seed=1)
    first, second = np.random.default_rng(3).spawn(2)
    train = names_by_fate(SPLIT, corrupt("missed@1", 0.3, rng=first))

    def agreement(rng):
        test = names_by_fate(other, corrupt("missed@1", 0.3, other, rng))
        return np.mean([train[name] == test[name] for name in train.keys() & test.keys()])

    assert agreement(second) > 0.9
    assert agreement(4) < 0.65


def test_no_entity_crosses_a_sentence_end():
    starts, ends, _ = corrupt("boundary", 0.9).spans().T
    assert (SPLIT.items.unit_rows[starts] == SPLIT.items.unit_rows[ends - 1]).all()


def test_equal_mixes_share_a_key():
    assert parse_span_noise("Missed:2+type:2").key == parse_span_noise("type+missed@0").key
    assert parse_span_noise("missed").key != parse_span_noise("missed@1").key


@pytest.mark.parametrize("name", ["uni", "swap:PER:ORG", "missed.csv", ""])
def test_other_names_are_left_to_other_families(name):
    assert parse_span_noise(name) is None


@pytest.mark.parametrize(
    "name", ["missed+typo", "missed:-1", "missed:0", "missed:inf", "missed@2", "missed@", "type:x"]
)
def test_a_bad_mix_is_refused(name):
    with pytest.raises(InputError, match=r"use|write|make"):
        parse_span_noise(name)


def test_texts_have_no_spans():
    with pytest.raises(InputError, match="needs entity spans"):
        corrupt("missed", 0.1, ClassLabels(("a", "b"), Texts(["x"]), np.array([0])))
