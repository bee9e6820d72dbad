"""A round that is shared out as files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf

NAMES = ["Ann", "Bo", "Cy"]


@pytest.fixture
def files(topics):
    drawn = topics.audit("team", 128, reviewers="Ann, Bo,Cy")
    assert drawn.files == {f"team/{name}.csv": 60 for name in NAMES}
    return [pd.read_csv(path) for path in drawn.files]


def doubted(result):
    return [each["reviewer"] for each in result.to_dict()["reviewers"] if each["doubtful"]]


def test_a_careful_team_agrees_and_its_files_make_one_sample(topics, files):
    assert len(set.intersection(*(set(each["id"]) for each in files))) == 26
    for name in NAMES:
        topics.correct(f"team/{name}.csv")
    result = topics.repair("team")
    assert [(x.reviewer, x.items, x.agreement) for x in result.reviewers] == [
        (name, 60, 100) for name in NAMES
    ]
    assert (result.reviewed, doubted(result)) == (128, [])
    assert result.noise_before == pytest.approx(100 / 3, abs=5)
    Path("team/Cy.csv").unlink()
    assert topics.repair("team").noise_before == pytest.approx(100 / 3, abs=6)


@pytest.mark.parametrize("how", ["accepts", "guesses", "two accept"])
def test_careless_reviewers_are_left_out_until_they_are_trusted(topics, files, how):
    careless = NAMES[1:] if how == "two accept" else ["Cy"]
    for name in set(NAMES) - set(careless):
        topics.correct(f"team/{name}.csv")
    if how == "guesses":
        guesses = np.random.default_rng(0).permutation(files[2]["label"])
        files[2].assign(label=guesses).to_csv("team/Cy.csv", index=False)
    result = topics.repair("team")
    assert doubted(result) == careless and "--trust Cy" in str(result)
    assert result.labels == list(topics.truth(topics.table))
    assert topics.repair("team", trust=careless, reviewed_only=True).reviewed == 128
    with pytest.raises(nf.InputError, match="reviewers are Ann, Bo, Cy"):
        topics.repair("team", trust="Di")


def test_two_outvote_the_last_and_the_lead_settles_a_tie(topics, files):
    tables = [topics.correct(f"team/{name}.csv").set_index("id") for name in NAMES]
    outvoted, tied = sorted(set.intersection(*(set(each.index) for each in tables)))[:2]
    true = tables[0]["label"][outvoted]
    tables[2].loc[outvoted, "label"] = "arts" if true != "arts" else "money"
    for table, name, label in zip(tables, NAMES, ["arts", "money", "sport"], strict=True):
        table.loc[tied, "label"] = label
        table.to_csv(f"team/{name}.csv")
    result = topics.repair("team", reviewed_only=True)
    assert (result.labels[outvoted - 100], result.to_dict()["disputed"]) == (true, 1)

    drawn = topics.audit("team/lead.csv", after="team", disputed=True)
    assert drawn.command.count("--audit") == 1
    assert topics.repair("team", reviewed_only=True).to_dict()["disputed"] == 1
    assert list(topics.correct("team/lead.csv")["id"]) == [tied]
    settled = topics.repair("team", reviewed_only=True, trust="lead")
    assert settled.labels[tied - 100] == topics.truth(topics.table)[tied - 100]
    assert (settled.reviewed, settled.to_dict()["disputed"]) == (128, 0)


@pytest.mark.parametrize("names", ["Ann,ann", "../Ann,Bo", "Ann,,Bo"])
def test_names_must_make_distinct_files(topics, names):
    with pytest.raises(nf.InputError, match="reviewer"):
        topics.audit("team", reviewers=names)


def test_an_unopened_file_is_left_out_but_not_its_reviewers_earlier_work(topics, files):
    for name in NAMES:
        topics.correct(f"team/{name}.csv")
    topics.audit("second", 100, reviewers=NAMES[:2], after="team")
    topics.correct("second/Ann.csv")
    result = topics.repair(["team", "second"], reviewed_only=True)
    assert (doubted(result), result.reviewed) == (["Bo"], 128 + 60)
