"""F1 lost, and the choice of a remedy, from an audit of 100 with no test file. It resumes.

    python benchmarks/cost_scorecard.py CORPORA WORK

Each set is scored with prices fitted without any set of its text.
"""

import argparse
import warnings
from pathlib import Path

import label_sets
import numpy as np
import pandas as pd
from cost_measures import Measures

from noiseperf.quality.diagnosis.remedies import REVIEWS, TAGGING, TEXTS, TIE, Outlook, Prices

UNPRICED = Prices(0, 0, 0)


def measure(labels, clean, work, draws):
    """A row for each audit. The first also tries the remedies."""
    found = Measures(labels, clean, work)
    group = labels.group if labels.group in ("noisebench", "noisyner") else labels.given.task
    rows = [
        {"labels": labels.title, "text": labels.text, "task": labels.given.task, "group": group}
        | {"draw": draw, "true": found.lost(), "tried": tried, "lefts": lefts}
        for draw in range(draws)
        for tried, lefts in [found.draw(draw, remedies=draw == 0)]
    ]
    rows[0]["gains"] = found.gains()
    return rows


def outlook(row, prices):
    return Outlook(row.tried, dict(zip(REVIEWS, row.lefts, strict=False)), prices)


def fitted(table):
    """By least squares, with each text counting alike."""
    weights = 1 / table.groupby("text")["text"].transform("size").to_numpy()
    found = [outlook(row, UNPRICED) for row in table.itertuples()]
    learnable, left = np.array([(each.learnable, each.lefts[100].noise) for each in found]).T
    rest = table["true"].to_numpy() - [each.repair.points for each in found]
    price = weights @ (learnable * rest) / (weights @ learnable**2)
    spread = np.sqrt(weights @ (rest - price * learnable) ** 2 / (weights @ left**2))
    first = table[table["draw"] == 0]
    measured = np.array([each.repair.points for each in first["tried"]])
    really = np.array([each["review_100"] for each in first["gains"]])
    misfit = np.linalg.norm(really - measured) / np.linalg.norm(measured)
    return Prices(float(price), float(spread), float(misfit))


def report_cost(table):
    low, lost, high = np.array([each.lost for each in table["outlook"]]).T
    table = table.assign(estimate=lost, error=abs(lost - table["true"]), width=high - low)
    table["covers"] = 100 * table["true"].clip(0).between(low, high)
    for by in ("labels", "group"):
        means = table.groupby(by, sort=False)[["true", "estimate", "error", "covers", "width"]]
        print(means.mean().round(1).to_string(), "\n")


def report_choice(table):
    rows, choices = [], []
    for row in table.query("draw == 0").itertuples():
        said = {each.name: each for each in row.outlook.remedies}
        named, best = [each.name for each in row.outlook.best], max(row.gains, key=row.gains.get)
        right = best in named if named else row.gains[best] < TIE
        choices.append({"labels": row.labels, "best": best, "named": named, "right": right})
        rows += [
            {"remedy": name, "true": true, "estimate": gain, "error": abs(gain - true)}
            | {"covers": 100 * (said[name].low <= true <= said[name].high)}
            for name, true in row.gains.items()
            for gain in [said[name].gain]
        ]
    choices = pd.DataFrame(choices)
    print(choices.to_string(index=False), f"right: {choices['right'].sum()}", sep="\n")
    print(pd.DataFrame(rows).groupby("remedy").mean().round(1).to_string())


def main(corpora, work, draws):
    warnings.simplefilter("ignore")
    work.mkdir(parents=True, exist_ok=True)
    groups = (label_sets.real_sets(corpora, work, [group]) for group in label_sets.TEXTS)
    table = pd.DataFrame(
        row
        for clean, *noisy in groups
        for each in noisy
        for row in measure(each, clean, work, draws)
    )
    table["outlook"] = [
        outlook(row, fitted(table[(table["task"] == row.task) & (table["text"] != row.text)]))
        for row in table.itertuples()
    ]
    report_cost(table)
    report_choice(table)
    for task, rows in table.groupby("task"):
        print(f"{task}, on all sets: {fitted(rows)}")
    print(f"shipped: {TEXTS}, {TAGGING}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    main(**vars(parser.parse_args()))
