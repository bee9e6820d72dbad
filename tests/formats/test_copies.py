import numpy as np

from noiseperf.corpus.items import Texts
from noiseperf.corpus.labels import ClassLabels
from noiseperf.formats.tags import from_tags


def texts(rows):
    return ClassLabels(("a",), Texts(rows), np.zeros(len(rows), dtype=np.int64))


def sentences(count, letters="abcdefghijklmnopqrstuvwxyz", words=20):
    rng = np.random.default_rng(0)
    return [list(map("".join, rng.choice(list(letters), (words, 5)))) for _ in range(count)]


def test_case_punctuation_and_spacing_do_not_count():
    split = texts(["It's late.", "no", "it 's  LATE", "?", "!", "", "No", "on", "no"])
    assert split.items.groups.tolist() == [0, 1, 0, 2, 3, 4, 1, 5, 1]
    assert split.items.exact_groups.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 1]
    assert texts([]).items.groups.tolist() == []


def test_one_changed_word_is_a_copy_and_half_a_text_is_not():
    for letters, space in (("abcdefghijklmnopqrstuvwxyz", " "), ("天地玄黄宇宙洪荒日月盈昃", "")):
        rows = sentences(400, letters)
        originals, others = rows[:200], rows[200:]
        pairs = list(zip(originals, others, strict=True))
        edited = [[*row[:7], other[0], *row[8:]] for row, other in pairs]
        halves = [row[:10] + other[10:] for row, other in pairs]
        groups = texts([space.join(row) for row in originals + edited + halves]).items.groups
        assert groups.tolist() == [*range(200), *range(400)]


def test_rows_that_fill_in_one_template_stay_apart():
    prompt, *rows = sentences(1, words=60) + sentences(51, words=1)[1:]
    split = texts([" ".join(prompt + row) for row in rows + rows[:1]])
    assert split.items.groups.tolist() == [*range(50), 0]


def test_tags_do_not_count():
    tokens = [["Ann", "left"], ["Bob", "came"], ["Ann", "left"]]
    split = from_tags(tokens, [["B-PER", "O"], ["B-PER", "O"], ["O", "O"]])
    assert split.items.groups.tolist() == split.items.exact_groups.tolist() == [0, 1, 0]
