"""From round to round, and on to the repair."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.quality.audit.left import Left
from noiseperf.quality.review.analyst import Analyst
from noiseperf.store.plans import stored_plan

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")

EVEN = {"probabilities": np.full((90, 3), 1 / 3), "vectors": "scratch"}


def correct(client, numbers):
    for item in map(client.item, numbers):
        assert client.decide(item, [[0, 1, item["text"].split()[2].strip(",")]]).status == 200
    return client.settled()


@pytest.fixture
def worth(monkeypatch):
    return lambda answer: monkeypatch.setattr(Left, "worth_a_round", answer)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_round_that_pays_follows_and_repair_takes_the_files_as_they_are(serve, texts, worth):
    worth(True)
    client = serve(texts, size=10, **EVEN)
    status = correct(client, range(10))
    assert (status["rounds"], status["next"], status["ending"]) == (2, 10, None)
    assert status["advice"].startswith("This round is worth it")

    repair = nf.repair(texts, audit=client.review.audits, **EVEN)
    assert repair.reviewed == 10
    assert status["noise"]["noise"] == pytest.approx(repair.noise_before)

    weights = np.concatenate([stored_plan(path)["weights"] for path in client.review.audits])
    suggested = np.array([client.item(number)["suggestion"] is not None for number in range(20)])
    assert suggested.tolist() == (weights == 1).tolist()
    assert (suggested[:10].sum(), suggested[10:].sum()) == (0, 8)


def test_it_ends_with_a_repair_when_no_round_pays_but_goes_on_if_asked(serve, texts, worth):
    worth(False)
    client = serve(texts, size=10, **EVEN)
    status = correct(client, range(10))
    assert status["ending"]["files"] == ["repaired.csv", "repaired.csv.changes.csv"]
    assert "hardly worth it: 10 more texts" in status["ending"]["summary"][-1]
    nf.repair(texts, audit=client.review.audits, out="same.csv", **EVEN)
    assert client.request("/files/0").text == Path("same.csv").read_text()
    assert client.request("/changes").json["total"] == client.review.repair.changed > 0

    client.request("/more", {})
    status = client.settled()
    assert (status["open"], status["ending"], client.review.repair) == (10, None, None)
    correct(client, range(10, 20))
    assert client.review.repair.reviewed == 20


def test_a_later_decision_reaches_the_repaired_file(serve, texts):
    client = serve(pd.read_csv(texts)[:36], size=1000)
    status = correct(client, range(36))
    assert (status["more"], status["left"]["high"]) == (0, 0)
    assert status["noise"]["noise"] == pytest.approx(100 / 3)
    client.decide(item := client.item(0), [[0, 1, "weather"]])
    assert client.settled()["ending"]
    repaired = pd.read_json("review/repaired.jsonl", lines=True).set_index("text")
    assert repaired["label"][item["text"]] == "weather"


def test_decisions_are_saved_while_the_model_is_at_work(serve, texts, monkeypatch):
    started, may_end, noise = threading.Event(), threading.Event(), Analyst.noise

    def slowly(*arguments):
        started.set()
        assert may_end.wait(120)
        return noise(*arguments)

    monkeypatch.setattr(Analyst, "noise", slowly)
    client = serve(texts, size=20)
    for number in range(5):
        client.decide(client.item(number))
    assert started.wait(120)
    status = client.decide(client.item(5)).json["status"]
    may_end.set()
    assert (status["reviewed"], status["step"], status["noise"]) == (6, "estimating", None)
    assert client.settled()["noise"]["noise"] == 0


def test_a_step_that_fails_says_why_and_can_be_tried_again(serve, texts):
    client, repaired = serve(texts), Path("review/repaired.csv")
    correct(client, range(3))
    repaired.write_text("mine")
    client.request("/finish", {})
    assert "would be lost" in client.settled()["problem"]
    repaired.rename("mine.csv")
    client.request("/finish", {})
    assert client.settled()["ending"]


def test_a_round_of_nothing_but_doubt_is_no_evidence(serve, texts):
    client = serve(texts)
    for number in range(6):
        client.decide(client.item(number), state="unsure")
    status = client.settled()
    assert (status["noise"], status["ending"]) == (None, None)
    assert "fewer than two reviewed" in status["problem"]


def test_a_folder_is_repaired_file_for_file(serve, texts):
    Path("corpus").mkdir()
    table = pd.read_csv(texts)
    table[:60].to_csv("corpus/train.csv", index=False)
    table[60:].to_csv("corpus/dev.csv", index=False)
    client = serve("corpus", size=20)
    correct(client, range(12))
    client.request("/finish", {})
    assert client.settled()["ending"]["files"] == ["train.csv", "dev.csv", "repaired.changes.csv"]
    assert client.request("/files/1").text == Path("review/repaired/dev.csv").read_text()
