import html

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import noiseperf as nf

NAMES = ["体育", "customer_service/refund_not_received", "rare"]


@pytest.fixture
def estimate(tmp_path):
    """With a model that is `sure` of the true labels; a fifth of the given ones are wrong."""

    def page_and_result(sure, reviewed=False):
        rng, corpus, own = np.random.default_rng(0), tmp_path / "c.csv", tmp_path / "p.csv"
        true = np.append(rng.integers(2, size=400), 2)
        given = np.where((rng.random(401) < 0.2) & (true < 2), 1 - true, true)
        texts = {"text": [f"text {n}" for n in range(401)], "label": np.array(NAMES)[given]}
        pd.DataFrame(texts).to_csv(corpus, index=False)
        shares = sure * np.eye(3)[true] + (1 - sure) * rng.dirichlet(np.ones(3), 401)
        pd.DataFrame(shares, columns=NAMES).to_csv(own, index=False)
        audit = tmp_path / "audit.csv" if reviewed else None
        if audit:
            nf.audit(corpus, probabilities=own, out=audit, size=100)
            truth, table = dict(zip(texts["text"], true, strict=True)), pd.read_csv(audit)
            table["label"] = [NAMES[truth[text]] for text in table["text"]]
            table.to_csv(audit, index=False)
        result = nf.diagnose(corpus, probabilities=own, audit=audit, out=tmp_path / "out")
        return html.unescape((tmp_path / "out" / "report.html").read_text("utf-8")), result

    return page_and_result


def test_the_finding_how_sure_it_is_and_the_next_step_come_first(estimate):
    page, result = estimate(0.8, reviewed=True)
    said = result.verdict_parts
    order = [said.finding, said.sureness, said.next_step, "<pre>", said.details[0], "<img"]
    assert [page.index(part) for part in order] == sorted(page.index(part) for part in order)
    assert 'class="quiet">could not be estimated' in page
    ticks = result.plot().axes[1].get_yticklabels()
    assert {tick.get_text().replace("\n", "") for tick in ticks} == set(NAMES[:2])


def test_a_model_that_learned_nothing_gets_no_figures(estimate):
    page, result = estimate(0)
    assert result.status == "cannot_tell"
    assert [part for part in ("<img", "<table", "Check these first") if part in page] == []
    (ax,) = result.plot().axes
    assert not ax.patches


def test_the_suggested_comparison_names_no_loss_for_a_users_model():
    corpus = nf.Corpus.from_texts([f"text {n}" for n in range(60)], ["a", "b"] * 30)
    command = nf.diagnose(corpus, model=DummyClassifier(), jobs=1).command
    assert command == "noiseperf compare CORPUS --out=comparison --model=MODEL"
