from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf

TOPICS = np.array(["food", "sport", "travel"])


@pytest.fixture
def topics(tmp_path, monkeypatch):
    """600 texts. `mimic` repeats the given labels' errors, and `good` is truly better."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=600)

    def spoiled(classes, rate):
        return np.where(rng.random(600) < rate, (classes + 1) % 3, classes)

    given = spoiled(true, 0.3)
    classes = {"true": true, "test": given, "mimic": spoiled(given, 0.05)}
    classes["good"] = spoiled(true, 0.1)
    items = pd.DataFrame({"id": [f"n{row}" for row in range(600)]})
    items["text"] = [f"A note with the number {row}" for row in range(600)]
    items["desk"] = np.where(np.arange(600) < 450, "north", "south")
    tables = {name: items.assign(label=TOPICS[each]) for name, each in classes.items()}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)

    def review(path="audit.csv", corpus="test.csv", column="label", **options):
        """Draw a round, and give its items their true labels."""
        options.setdefault("predictions", ["mimic.csv", "good.csv"])
        nf.audit(corpus, out=path, **options)
        drawn = pd.read_csv(path)
        drawn[column] = drawn["id"].map(tables["true"].set_index("id")["label"])
        drawn.to_csv(path, index=False)
        return path

    scores = {name: 100 * np.mean(each == true) for name, each in classes.items()}
    return SimpleNamespace(**tables, scores=scores, review=review)
