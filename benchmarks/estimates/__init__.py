"""The driver of docs/evidence/estimates.md."""

import pandas as pd

AUDIT_SIZE = 100


def weights(sets):
    """Each text counts once, however many label sets it has."""
    texts = [each.text for each in sets]
    return [1 / texts.count(text) for text in texts]


def family(labels):
    """The groups of sets that the page reports."""
    if labels.group in ("noisebench", "noisyner"):
        return labels.group
    return "other tagging" if labels.given.task == "tagging" else "texts"


def show(title, rows):
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(f"\n{title}\n{table.round(1).to_string()}", flush=True)
    return table


def show_means(table, sets):
    """`table` has a row for each of the sets."""
    print(table.groupby(list(map(family, sets)), sort=False).mean().round(1).to_string())
