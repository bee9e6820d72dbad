"""What is on disk after each decision, whatever else happens."""

import json
from pathlib import Path

import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.formats.plain import plain_file
from noiseperf.formats.reading import read_file
from noiseperf.quality.audit.plan_file import read_plan
from noiseperf.quality.review import round_file
from noiseperf.quality.review.marks import marks_of

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")

AUDIT = Path("review/round-1.csv")


def other(item):
    return [[0, 1, "arts" if item["marks"][0][2] != "arts" else "sport"]]


def test_only_decided_items_count_as_reviewed_and_the_same_call_resumes(serve, texts):
    client = serve(texts)
    assert read_plan(AUDIT).unreviewed == [0, 1, 2, 3, 4, 5]
    changed = other(client.item(1))
    client.decide(client.item(0))
    client.decide(client.item(1), changed)
    answer = client.decide(client.item(2), other(client.item(2)), "unsure")
    assert answer.json["item"]["number"] == 3
    assert read_plan(AUDIT).unreviewed == [2, 3, 4, 5]
    assert pd.read_csv(AUDIT)["label"][1] == changed[0][2]
    client.review.close()

    again = serve(texts)
    status = again.settled()
    assert [status[name] for name in ("reviewed", "corrected", "unsure", "next")] == [2, 1, [2], 3]
    assert again.item(1)["marks"] == changed
    assert "Resuming after 2 reviewed" in str(again.review)


def test_undoing_restores_the_files(serve, sentences):
    client = serve(sentences)
    files = {path: path.read_bytes() for path in Path("review").iterdir() if path.is_file()}
    client.decide(client.item(0), [[0, 2, "MISC"]])
    assert client.item(0)["marks"] == [[0, 2, "MISC"]]
    client.decide(client.item(1), state="unsure")
    for number in (1, 0):
        client.decide(client.item(number), state="open")
    assert files == {path: path.read_bytes() for path in files}


def test_a_second_tab_neither_doubles_nor_overwrites_a_decision(serve, texts):
    client = serve(texts)
    item = client.item(0)
    assert [client.decide(item, other(item)).status for _ in range(2)] == [200, 200]
    late = client.decide(item)
    assert (late.status, late.json["item"]["marks"]) == (409, other(item))
    assert late.json["status"]["reviewed"] == 1


@pytest.mark.parametrize("undoing", [False, True])
def test_a_stop_between_two_writes_never_vouches_for_a_wrong_label(
    serve, texts, monkeypatch, undoing
):
    client, commit, commits = serve(texts), round_file.commit, []
    corrected = other(client.item(0))
    if undoing:
        client.decide(client.item(0), corrected)

    def only_once(path):
        commits.append(path)
        if len(commits) > 1:
            raise OSError(28, "No space left on device")
        commit(path)

    monkeypatch.setattr(round_file, "commit", only_once)
    answer = client.decide(client.item(0), corrected, "open" if undoing else "reviewed")
    assert (answer.status, "No space" in answer.text) == (422, True)
    client.review.close()
    item = serve(texts).item(0)
    assert (item["state"], item["marks"]) == ("reviewed", corrected)


def test_edits_in_a_spreadsheet_are_taken_in_and_kept(serve, texts):
    client = serve(texts)
    table = pd.read_csv(AUDIT).assign(remark="mine")
    table.loc[4, "label"] = "weather"
    table[::-1].to_csv(AUDIT, index=False, sep=";")
    assert (client.item(4)["state"], client.item(4)["marks"]) == ("reviewed", [[0, 1, "weather"]])

    item = client.item(0)
    assert "weather" in client.decide(item, other(item)).json["status"]["labels"]
    table.loc[0, "label"] = other(item)[0][2]
    assert pd.read_csv(AUDIT, sep=";").to_numpy().tolist() == table[::-1].to_numpy().tolist()


def test_a_correction_that_a_column_beside_would_overrule_is_refused(serve, texts):
    client = serve(texts)
    given, typed = client.item(0)["marks"], other(client.item(0))
    pd.read_csv(AUDIT).assign(corrected=[typed[0][2], *[""] * 5]).to_csv(AUDIT, index=False)
    answer = client.decide(client.item(0), given)
    assert (answer.status, "not saved" in answer.text) == (422, True)
    assert client.item(0)["marks"] == typed


def test_a_damaged_audit_is_named_and_left_alone(serve, texts):
    client = serve(texts)
    item, whole = client.item(0), AUDIT.read_text()
    AUDIT.write_text(cut := "".join(whole.splitlines(keepends=True)[:-1]))
    answer = client.decide(item, other(item))
    assert (answer.status, str(AUDIT) in answer.text, AUDIT.read_text()) == (422, True, cut)
    AUDIT.write_text(whole)
    assert client.decide(item, other(item)).status == 200


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.csv", "a.conll.gz", "a", None])
def test_each_format_keeps_neighbouring_and_new_entities(serve, sentences, name):
    split = read_file(sentences).split
    if name:
        plain_file(split, "").write(name)
    client = serve(name or nf.Corpus("made", split))
    marks = [(0, 1, "PER"), (1, 3, "PER"), (3, 4, "DATE")]
    assert client.decide(client.item(2), marks).status == 200
    assert marks_of(read_file(client.review.audits[0]).split)[2] == marks


def test_tags_that_cannot_part_neighbours_are_not_joined_in_silence(serve, sentences):
    sentences.write_text(sentences.read_text().replace("\tB-", "\t").replace("\tI-", "\t"))
    client = serve(sentences)
    answer = client.decide(client.item(0), [[0, 1, "PER"], [1, 2, "PER"]])
    assert (answer.status, "mark the two as one" in answer.text) == (422, True)
    assert client.item(0)["state"] == "open"


def test_impossible_labels_are_refused(serve, sentences):
    client = serve(sentences)
    places = [[[0, 2, "PER"], [1, 3, "LOC"]], [[0, 999, "PER"]], [[-1, 1, "PER"]], [[1, 1, "PER"]]]
    names = [[[0, 1, name]] for name in ("O", "=1+1", "A\nB", "")]
    for marks in [*places, *names, [[0.0, 1, "PER"]], "PER"]:
        assert client.decide(client.item(0), marks).status == 422, marks
    assert client.settled()["reviewed"] == 0


def test_a_folder_serves_one_review_of_one_corpus(serve, texts, sentences):
    client = serve(texts)
    with pytest.raises(nf.InputError, match="being reviewed already"):
        serve(texts)
    client.review.close()
    relabelled = pd.read_csv(texts).replace({"arts": "sport", "sport": "arts"})
    for corpus in (sentences, relabelled):
        with pytest.raises(nf.InputError, match="review of another corpus"):
            serve(corpus)
    index = Path("review/review.json")
    index.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(nf.InputError, match="upgrade"):
        serve(texts)


def test_files_of_others_are_not_replaced(serve, texts):
    AUDIT.parent.mkdir()
    AUDIT.write_text("mine")
    with pytest.raises(nf.InputError, match="would be lost"):
        serve(texts)
    assert AUDIT.read_text() == "mine"
    assert serve(texts, force=True).item(0)["state"] == "open"
