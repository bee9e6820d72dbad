"""Data from Python goes wherever a path does."""

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import noiseperf as nf
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import from_tags

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")

TEXTS, LABELS = ["so good", "so bad", "not bad"], ["up", "down", "up"]
WORDS = [["Ann", "ran"], ["Go", "to", "Rome"], ["O"]]
TAGS = [["B-PER", "O"], ["O", "O", "B-LOC"], ["O"]]
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})
DATASET = datasets.Dataset.from_pandas(FRAME).class_encode_column("label")
PAIRS = [list(zip(*sentence, strict=True)) for sentence in zip(WORDS, TAGS, strict=True)]

CLASSIFIED = {
    "from_texts": nf.Corpus.from_texts(FRAME["text"], np.array(LABELS)),
    "numbered": nf.Corpus.from_texts([*TEXTS, "?"], [1, 0, 1, None], label_names="down,up"),
    "frame": FRAME,
    "dataset": DATASET,
    "splits": datasets.DatasetDict(test=DATASET.select([2]), train=DATASET.select([0, 1])),
    "Arrow": pa.Table.from_pandas(FRAME),
    "dicts": FRAME.to_dict("records"),
    "columns": FRAME.to_dict("list"),
    "pairs": list(zip(TEXTS, LABELS, strict=True)),
    "X and y": (TEXTS, LABELS),
}
TAGGED = {
    "from_tokens": nf.Corpus.from_tokens(WORDS, TAGS),
    "pairs": list(zip(WORDS, TAGS, strict=True)),
    "tagged words": PAIRS,
    "X and y": (WORDS, TAGS),
    "a token a row": pd.DataFrame(
        [(n, *pair) for n, pairs in enumerate(PAIRS) for pair in pairs],
        columns=["sentence_id", "word", "tag"],
    ),
    "spaCy's": [
        ("Ann ran", {"entities": [(0, 3, "PER")]}),
        ("Go to Rome", {"entities": [(6, 10, "LOC")]}),
        ("O", {"entities": []}),
    ],
}


@pytest.mark.parametrize("data", CLASSIFIED.values(), ids=CLASSIFIED)
def test_texts(data):
    split = read_file(data).split
    assert (split.labels, split.content()) == (("down", "up"), [TEXTS, None, [1, 0, 1]])
    assert nf.score(data, FRAME.assign(label="up")).f1 == pytest.approx(200 / 3)


@pytest.mark.parametrize("data", TAGGED.values(), ids=TAGGED)
def test_sentences(data):
    assert read_file(data).split.content() == from_tags(WORDS, TAGS).content()
    assert nf.score(data, [["B-PER", "O"], ["O"] * 3, ["O"]]).recall == 50


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
@pytest.mark.parametrize("data", [DATASET, TAGGED["from_tokens"], TAGGED["a token a row"]])
def test_a_copy_takes_the_format_of_its_name(tmp_path, data, suffix):
    result = nf.corrupt(data, noise="uni", level=0.9, out=tmp_path / f"noisy.{suffix}")
    assert 100 - nf.score(data, result.out).f1 == pytest.approx(result.entity_noise)
    assert result.entity_noise > 0


def test_lists_are_cut_as_their_file_is(file):
    texts, labels = [f"t{n}" for n in range(30)], list("ab" * 15)
    path = file([{"text": t, "label": x} for t, x in zip(texts, labels, strict=True)])
    cut = nf.load_corpus(nf.Corpus.from_texts(texts, labels), seed=3)
    assert (len(cut.test), cut.digest) == (3, nf.load_corpus(path, seed=3).digest)


def test_dev_and_test_take_their_own_split_of_several():
    corpus = nf.load_corpus(FRAME, dev=CLASSIFIED["from_texts"], test=CLASSIFIED["splits"])
    assert (corpus.dev.texts, corpus.test.texts) == (TEXTS, TEXTS[2:])
    with pytest.raises(nf.InputError, match="dev: found the splits test, train"):
        nf.load_corpus(FRAME, dev=CLASSIFIED["splits"])


def test_bare_labels_are_scored_as_scikit_learn_and_seqeval_take_them():
    assert nf.score(np.array([1, 2, 2, 1]), pd.Series([1, 2, 1, 1])).f1 == 75
    assert nf.score(TAGS, [["B-PER", "O"], ["B-PER", "O", "O"], ["O"]]).f1 == 50
    assert nf.score(LABELS, DATASET).f1 == 100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.estimate_noise("sample"), "f1 is 'sample'; .* nf.diagnose"),
        (lambda: nf.estimate_noise(60, confidence="high"), "confidence is 'high'; give float"),
        (lambda: nf.load_corpus(7), "cannot read an int; give a path, a DataFrame"),
        (lambda: nf.load_corpus(FRAME, seed="1"), "seed is '1'; give int"),
        (lambda: nf.load_corpus(FRAME, label_names=3), "label_names is 3; give str \\| Sequence"),
        (
            lambda: nf.corrupt(FRAME, noise="uni", level=0.1, out=FRAME),
            "a DataFrame; give str .* os.PathLike",
        ),
        (lambda: nf.score(FRAME, ["up"]), "predicted has 1 items but the other has 3"),
        (lambda: nf.Corpus.from_texts("abc", "xyz"), "text is a str; give a list"),
        (lambda: nf.Corpus.from_texts(TEXTS, ["up"]), "text has 3 but label has 1"),
        (lambda: nf.Corpus.from_tokens(WORDS, TAGS[::-1]), "row 1: 2 tokens but 1 tags"),
    ],
)
def test_a_wrong_kind_of_argument_is_told_what_is_wanted(call, message):
    with pytest.raises(nf.InputError, match=message):
        call()
