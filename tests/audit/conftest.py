import numpy as np
import pandas as pd
import pytest

import noiseperf as nf

TOPICS = np.array(["arts", "money", "sport"])


class Topics:
    """corpus.csv, whose texts name their topics, and a reviewer who is always right."""

    def __init__(self, size=240):
        self.table = self.rows(0, size)
        self.save(self.table)

    @staticmethod
    def rows(start, stop):
        """A third of the labels are wrong: those of each topic's first subject."""
        n = np.arange(start, stop)
        words = ["".join(chr(97 + int(digit)) for digit in str(each)) for each in n]
        texts = [
            f"{TOPICS[k % 3]} subject{'xyzuvwrst'[k % 9]} {x}"
            for k, x in zip(n, words, strict=True)
        ]
        labels = TOPICS[(n + (n % 9 < 3)) % 3]
        return pd.DataFrame({"id": n + 100, "text": texts, "label": labels})

    @staticmethod
    def truth(table):
        return table["text"].str.split().str[0]

    def save(self, table, name="corpus.csv"):
        self.name, self.table = name, table.reset_index(drop=True)
        if name.endswith(".csv"):
            table.to_csv(name, index=False)
        else:
            table.to_json(name, orient="records", lines=True)

    @property
    def quick(self):
        """Options under which nothing is trained, and the model knows nothing."""
        classes = self.table["label"].nunique()
        return {
            "probabilities": np.full((len(self.table), classes), 1 / classes),
            "vectors": "scratch",
        }

    def audit(self, out="audit.csv", size=60, **options):
        return nf.audit(self.name, out=out, size=size, **self.quick | options)

    def correct(self, path="audit.csv", rows=slice(None)):
        table = pd.read_csv(path)
        table.loc[table.index[rows], "label"] = self.truth(table)[rows]
        table.to_csv(path, index=False)
        return table

    def repair(self, audit="audit.csv", **options):
        return nf.repair(self.name, audit=audit, **self.quick | options)


@pytest.fixture
def topics(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Topics()
