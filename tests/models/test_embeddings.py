import string

import numpy as np
import pytest
import torch
import transformers

from noiseperf.models import embeddings
from noiseperf.models.embeddings import embed_texts, embed_tokens, is_english


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A random encoder whose pieces are letters."""
    folder, letters = tmp_path_factory.mktemp("encoder"), string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def last_layer(encoder, text):
    inputs = transformers.AutoTokenizer.from_pretrained(encoder)(text, return_tensors="pt")
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(encoder)(**inputs)[0][0].numpy()


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_a_text_is_the_mean_of_its_pieces_whatever_its_batch(encoder, monkeypatch):
    monkeypatch.setattr(embeddings, "CHUNK", 2)
    texts = ["a", "a much longer text", "", "in between"]
    expected = [unit(last_layer(encoder, text).mean(axis=0)) for text in texts]
    assert embed_texts(texts, encoder) == pytest.approx(np.array(expected), abs=2e-3)


def test_a_token_is_the_mean_of_its_own_pieces(encoder):
    found = embed_tokens([["ab", "c"], ["x"] * 250, ["\u200b", "d"]], encoder)
    states = last_layer(encoder, "ab c")
    assert found.shape == (254, 8)
    assert found[:2] == pytest.approx(np.array([unit(sum(states[1:3])), unit(states[3])]), abs=2e-3)
    assert not found[-2].any()


def test_texts_are_embedded_once(encoder):
    calls = []
    for _ in range(2):
        embed_texts(["once only"], encoder, progress=lambda *done: calls.append(done))
    assert calls == [(0, 1)]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("The kettle boiled and nobody came", True),
        ("De ketel kookte en niemand is in de keuken", False),
        ("水が沸いた the end", False),
    ],
)
def test_only_english_gets_the_english_encoder(text, english):
    assert is_english([text]) == english
