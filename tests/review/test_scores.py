"""A review that is aimed at the figures of `evaluate`."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import noiseperf as nf

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")


@pytest.fixture
def systems(texts):
    """One is always right. The other errs on a third of the texts, with a label of its own."""
    table = pd.read_csv(texts)
    table["label"] = table["text"].str.extract(r"of (\w+)")
    table.to_csv(texts.with_name("good.csv"), index=False)
    table.loc[:29, "label"] = "giveaway"
    table.to_csv(texts.with_name("poor.csv"), index=False)
    return ["good.csv", "poor.csv"]


def test_scores_narrow_by_batches_and_no_systems_answer_is_sent(serve, texts, systems):
    client = serve(texts, predictions=systems, size=30)
    assert client.work(9)["gauges"] == []
    early = client.work(1)["gauges"]
    assert [each["title"] for each in early] == [f"True accuracy of {name}" for name in systems]
    assert client.work(1)["gauges"] == early
    sent = [client.request(path).text for path in ["/", *(f"/items/{n}" for n in range(30))]]
    assert "giveaway" not in "".join(sent)

    status = client.work(19)
    late = status["gauges"][1]
    assert late["high"] - late["low"] < early[1]["high"] - early[1]["low"]
    assert late["low"] < 200 / 3 < late["high"]
    same = nf.evaluate(texts, systems, audit="review")
    assert client.review.result.systems == same.systems
    assert (status["ending"]["files"], client.review.repair) == ([], None)
    assert client.request("/more", {}).json["status"]["open"] == 30


def test_a_judges_failed_answers_are_labelled_and_its_shares_shown(serve, texts, visit):
    table = pd.read_csv(texts).assign(model=["first", "second"] * 45)
    table.loc[10:, "label"] = None
    table.to_csv(texts, index=False)
    client = serve(texts, True, by="model", size=12)
    blank = next(item for item in map(client.item, range(12)) if not item["given"])
    assert client.decide(blank).status == 422
    client.work(blank["number"])
    page = visit(client.review.url)
    expect(page.locator("#before")).to_have_text("no label yet")
    page.keyboard.type("sport")
    page.click("#accept")
    expect(page.locator("#counts")).to_contain_text(f"{blank['number'] + 1} reviewed")
    client.work(11 - blank["number"])
    page.reload()
    expect(page.locator("#summary table").first).to_contain_text("true share")
    expect(page.locator(".gauge")).to_have_count(6)
