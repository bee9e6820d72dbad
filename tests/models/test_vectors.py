from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from sklearn.decomposition import PCA
from tokenizers import Tokenizer, models, pre_tokenizers

from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.models.words import sources
from noiseperf.models.words.lexicon import SPREAD, fitted_vectors, reduce
from noiseperf.store.files import cache_folder

PIECES = ["[UNK]", "Paris", "walk", "##ed", "P", "##A", "##R", "##I", "##S"]


def raw_vectors(source, words):
    return sources.open_source(str(source), words)(words)


def test_a_models_table_gives_length_weighted_means_and_reads_capitals_as_names(tmp_path):
    tokenizer = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(PIECES)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = {"bert.embeddings.word_embeddings.weight": torch.eye(len(PIECES)).bfloat16()}
    save_file(table, tmp_path / "model.safetensors")
    vectors, _ = raw_vectors(tmp_path, ["Paris", "PARIS", "walked", "\xa0"])
    np.testing.assert_array_equal(vectors[:2], np.eye(len(PIECES))[[1, 1]])
    np.testing.assert_allclose(vectors[2, 2:4], np.array([4, 2]) / np.sqrt(20), rtol=1e-6)
    assert not vectors[3].any()


@pytest.mark.parametrize("kind", ["bert", "modernbert", "xlnet", "gpt2"])
def test_the_table_is_the_one_that_the_model_itself_reads(tmp_path, kind):
    vocabulary = {piece: row for row, piece in enumerate(PIECES)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "d_head": 8}
    config = transformers.AutoConfig.for_model(kind, vocab_size=20, pad_token_id=0, **sizes)
    model = transformers.AutoModel.from_config(config)
    model.save_pretrained(tmp_path)
    row = model.get_input_embeddings().weight[1].detach()
    np.testing.assert_allclose(raw_vectors(tmp_path, ["Paris"])[0][0], row / row.norm(), rtol=1e-5)


def test_an_unreachable_hub_names_the_remedy(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(InputError, match=r"check the name and your connection.*scratch"):
        raw_vectors("some/model", ["word"])


@pytest.mark.parametrize(
    "text",
    [
        "the 1 2 3\n. . . 0 0 0\nparis 4 5 6\n",
        "2 3\nthe 1 2 3 \nparis 4 5 6 \n",
        "\ufeffthe\t1\t2\t3\r\n\r\nparis\t4\t5\t6",
    ],
)
def test_glove_and_fasttext_files(tmp_path, text):
    (tmp_path / "v.txt").write_text(text, newline="")
    vectors, _ = raw_vectors(tmp_path / "v.txt", ["Paris", "the", "."])
    assert vectors.tolist() == [[4, 5, 6], [1, 2, 3], [0, 0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2 3\nthe 1 2\n", "line 2: 2 numbers"),
        (b"the 1 x 3\n", "line 1"),
        (b"the 1 nan 3\n", "not finite"),
        (b"\xba\x16\x4f\x2f", "binary"),
        (b"der 1 2 3\n", "none of the corpus's words"),
    ],
)
def test_a_bad_vector_file_is_refused(tmp_path, content, message):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        raw_vectors(tmp_path / "v.txt", ["the"])


def test_reduction_is_the_pca_of_the_training_words_alone():
    vectors = (np.random.default_rng(0).normal(size=(60, 6)) * np.arange(1, 7)).astype("float32")
    reduced = reduce(vectors, np.repeat([1, 0], [50, 10]), 3)
    reference = PCA(3).fit(vectors[:50]).transform(vectors)
    reference *= SPREAD / reference[:50].std()
    np.testing.assert_allclose(abs(reduced), abs(reference), atol=1e-4)


def test_the_cache_follows_the_files_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISEPERF_CACHE", str(tmp_path / "cache"))
    path, words = tmp_path / "v.txt", ["a", "b", "c"]
    path.write_text("a 1 0 0\nb 0 2 0\nc 0 0 5\n")
    first, _, _ = fitted_vectors(str(path), words, Counter(words), 2)
    (cached,) = cache_folder("vectors").iterdir()
    cached.write_bytes(cached.read_bytes()[:-8] + bytes(range(8)))
    with pytest.warns(NoiseperfWarning, match="damaged"):
        np.testing.assert_array_equal(fitted_vectors(str(path), words, Counter(words), 2)[0], first)
    path.write_text("a 9 0 0\nb 0 2 0\nc 0 0 5\n")
    assert not np.allclose(fitted_vectors(str(path), words, Counter(words), 2)[0], first)
