import json
import pickle
from contextlib import ExitStack
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.store.files import shipped


class InThread:
    """Stands in for the analyst's process, which takes seconds to start."""

    def __init__(self, analyst):
        self.analyst = pickle.loads(cloudpickle.dumps(analyst))

    def ask(self, method, *arguments):
        return method(self.analyst, *arguments)

    def close(self):
        pass


class Client:
    """Asks a review's own server what its page would."""

    def __init__(self, review):
        self.review, self.address = review, urlsplit(review.url)

    def request(self, path, body=None, query=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.address.port, timeout=60)
        target = f"{path}?{self.address.query if query is None else query}"
        headers = {"Content-Type": "application/json", **headers}
        sent = None if body is None else json.dumps(body)
        connection.request("GET" if body is None else "POST", target, sent, headers)
        with connection.getresponse() as response:
            text = response.read().decode()
        connection.close()
        parsed = json.loads(text) if "json" in response.headers["Content-Type"] else None
        return SimpleNamespace(
            status=response.status, text=text, json=parsed, headers=response.headers
        )

    def item(self, number):
        return self.request(f"/items/{number}").json["item"]

    def decide(self, item, marks=None, state="reviewed"):
        was = {"state": item["state"], "marks": item["marks"]}
        body = {"state": state, "marks": item["marks"] if marks is None else marks, "was": was}
        return self.request(f"/items/{item['number']}", body)

    def settled(self):
        """The status, once the guide has nothing left to do."""
        guide = self.review._guide
        with guide.turn:
            assert guide.turn.wait_for(lambda: guide.step is None, 120)
        return self.request("/status").json["status"]


@pytest.fixture
def in_thread(monkeypatch):
    monkeypatch.setattr("noiseperf.quality.review.review.Apart", InThread)


@pytest.fixture
def serve(tmp_path, monkeypatch, in_thread):
    """Starts a review into review/, with probabilities that spare it all training."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as running:

        def start(corpus, **options):
            splits = nf.load_corpus(corpus).splits.values()
            shape = sum(len(each.classes) for each in splits), len(next(iter(splits)).labels)
            guesses = np.random.default_rng(0).dirichlet(np.ones(shape[1]), shape[0])
            usual = {"out": "review", "size": 6, "vectors": "scratch", "probabilities": guesses}
            return Client(running.enter_context(nf.review(corpus, **usual | options)))

        yield start


@pytest.fixture
def texts(tmp_path):
    """Each text names its topic, and every third has the wrong label."""
    topics = ["arts", "money", "sport"]
    rows = [
        (f"news of {topics[n % 3]}, story {n}", topics[(n + (n % 9 < 3)) % 3]) for n in range(90)
    ]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "texts.csv", index=False)
    return tmp_path / "texts.csv"


@pytest.fixture
def sentences(tmp_path):
    blocks = shipped("sample/train.conll").read_text().split("\n\n")[:60]
    (tmp_path / "sentences.conll").write_text("\n\n".join(blocks) + "\n")
    return tmp_path / "sentences.conll"
