"""Commands that take a corpus, given several annotators' work or long documents."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.corpus.metrics import entity_noise
from noiseperf.formats.documents import sentence_offsets
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import encode
from noiseperf.noise.families import parse_noise
from noiseperf.options import Options
from noiseperf.quality.audit.audited import open_audited
from noiseperf.quality.audit.commands import Call
from noiseperf.quality.audit.drawing import plan_round
from noiseperf.quality.audit.files import write_round
from noiseperf.quality.opening import open_items, open_labelled, suffix_for_items
from noiseperf.sampling.draw import Sample
from noiseperf.store.plans import digest_of

QUICK = {"vectors": "scratch", "epochs": 1, "jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")


@pytest.fixture(scope="module")
def true():
    return nf.load_corpus().train.select(np.arange(90))


def records(split):
    tags = encode(split)
    bounds = pairwise(split.offsets)
    return [{"tokens": split.tokens[a:b], "tags": tags[a:b]} for a, b in bounds]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def votes(true, tmp_path):
    noise = parse_noise("realistic", true.labels)
    rows = [
        {"id": n, "annotator": f"a{seed}", **row}
        for seed in range(3)
        for n, row in enumerate(records(noise.corrupt(true, 0.3, np.random.default_rng(seed))))
    ]
    return write(tmp_path / "votes.jsonl", rows)


def test_each_item_is_there_once_with_its_merged_labels_and_votes(votes, true, tmp_path):
    other = {"tokens": ["Aida", "sang"], "tags": ["B-ART", "O"]}
    labelled = open_labelled(
        votes, Options(test=write(tmp_path / "test.jsonl", [*records(true), other]))
    )
    given = labelled.given
    assert [row["tags"] for row in records(given)] == nf.merge(votes).labels
    assert labelled.votes.values.shape == (len(true.tokens), len(true.labels) + 1)
    assert np.mean(labelled.votes.values.argmax(axis=1) == given.classes) > 0.95
    assert labelled.where(2) == "votes.jsonl, line 3"


def test_a_file_for_each_annotator_and_a_train_file_of_votes_open_alike(votes, true, tmp_path):
    frame, merged = pd.read_json(votes, lines=True), open_labelled(votes)
    for folder in ("users", "splits"):
        (tmp_path / folder).mkdir()
    for name, rows in frame.groupby("annotator"):
        write(tmp_path / "users" / f"{name}.jsonl", rows[["tokens", "tags"]].to_dict("records"))
    users = open_labelled(tmp_path / "users")
    assert users.pooled.digest == merged.pooled.digest
    assert tmp_path / "users" / "a2.jsonl" in users.paths
    votes.rename(tmp_path / "splits" / "train.jsonl")
    write(tmp_path / "splits" / "dev.jsonl", records(true)[:5])
    splits = open_labelled(tmp_path / "splits")
    assert len(splits.given) == 95
    assert np.array_equal(splits.votes.values[: len(merged.votes.values)], merged.votes.values)


def test_annotators_who_share_no_item_are_a_plain_corpus(true, tmp_path):
    rows = [row | {"id": n, "annotator": n % 3} for n, row in enumerate(records(true))]
    assert open_labelled(write(tmp_path / "rows.jsonl", rows)).votes is None


def test_votes_are_audited_and_repaired(votes, true, tmp_path):
    audit, out, before = tmp_path / "audit.jsonl", tmp_path / "better.jsonl", votes.read_bytes()
    nf.audit(votes, size=40, out=audit, **QUICK)
    drawn = [json.loads(line) for line in audit.read_text().splitlines()]
    merged = nf.merge(votes)
    assert [row["tags"] for row in drawn] == [merged.labels[row["id"]] for row in drawn]
    write(audit, [row | records(true)[row["id"]] for row in drawn])
    nf.repair(votes, audit=audit, out=out, reviewed_only=True, **QUICK)
    repaired = records(read_file(out).split)
    ids = {row["id"] for row in drawn}
    wanted = [records(true)[n]["tags"] if n in ids else merged.labels[n] for n in range(90)]
    assert [row["tags"] for row in repaired] == wanted
    assert entity_noise(true, read_file(out).split) < entity_noise(true, merged.corpus.train)
    assert votes.read_bytes() == before
    assert open_labelled(out).votes is None


def test_an_audit_of_release_1_still_fits_its_rows_of_votes(votes, tmp_path, monkeypatch):
    audit = tmp_path / "audit.jsonl"
    with monkeypatch.context() as patch:
        patch.setattr("noiseperf.quality.opening.open_merged", lambda *_: None)
        nf.audit(votes, size=20, out=audit, **QUICK)
    plan = tmp_path / "audit.jsonl.plan.json"
    splits = {"train": digest_of(read_file(votes).split.items.words())}
    drawn = {name: json.loads(plan.read_text())[name] for name in ("ids", "weights")}
    plan.write_text(json.dumps({"format_version": 1, "splits": splits, **drawn}))
    assert len(nf.repair(votes, audit=audit, reviewed=20, **QUICK).labels) == 270


@pytest.mark.parametrize("annotators", [1, 2])
def test_documents_are_reviewed_as_sentences_and_written_back_whole(annotators, tmp_path):
    sentence = "Then  Dr. Ada Byron paid 3.5 to St. Jude’s Ltd. Group in Oslo.\n"
    text, starts = sentence * 12, range(0, 12 * len(sentence), len(sentence))
    spans = [[at + a, at + b, x] for at in starts for a, b, x in [(10, 19, "PER"), (32, 53, "ORG")]]
    rows = [
        {"id": n, "annotator": who, "text": f"{text}It is {n} now", "entities": spans}
        for n in range(3)
        for who in range(annotators)
    ]
    source, audit, out = (
        write(tmp_path / "d.jsonl", rows),
        tmp_path / "a.jsonl",
        tmp_path / "o.jsonl",
    )
    options = {"label_column": "entities", **QUICK}
    nf.audit(source, size=39, out=audit, **options)
    drawn = [json.loads(line) for line in audit.read_text().splitlines()]
    assert {len(row["tokens"]) for row in drawn} == {4, 21}
    for row in drawn:
        pairs = zip(row["tokens"], row["entities"], strict=True)
        row["entities"] = ["B-LOC" if word == "Oslo" else tag for word, tag in pairs]
    nf.repair(source, audit=write(audit, drawn), out=out, reviewed_only=True, **options)
    written = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["text"] for row in written] == [row["text"] for row in rows[::annotators]]
    wanted = sorted([*spans, *([at + 57, at + 61, "LOC"] for at in starts)])
    assert all(sorted(row["entities"]) == wanted for row in written)


def test_a_text_without_full_stops_is_cut_too():
    text = nf.Corpus.from_tokens([["word"] * 400], [["O"] * 399 + ["B-X"]]).train
    assert sentence_offsets(text, np.arange(400) == 150).tolist() == [0, 151, 301, 400]


@pytest.fixture
def text_desk(tmp_path, monkeypatch):
    """Two annotators' files of texts, in cp1252, opened where no encoder can be had."""
    monkeypatch.delattr("noiseperf.models.backbone.embed")
    (folder := tmp_path / "users").mkdir()
    rows = "".join(f"café number {n},{'ab'[n % 2]}\n" for n in range(120))
    for name in ("ann", "bob"):
        (folder / f"{name}.csv").write_text(f"text,label\n{rows}", encoding="cp1252")
    return open_audited(folder, Options(vectors="scratch", encoding="cp1252"))


def test_texts_are_merged_without_an_encoder_under_scratch(text_desk):
    assert text_desk.corpus.votes.values.argmax(axis=1).tolist() == [0, 1] * 60


def test_an_audit_of_merged_files_has_a_format_and_their_encoding(text_desk, tmp_path):
    call = Call(tmp_path / "users", text_desk.corpus, [], {})
    assert call.audit(2).endswith("--out=audit.jsonl")
    packed = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "users")
    assert suffix_for_items(open_audited(packed, text_desk.options).corpus) == ".jsonl"
    out = tmp_path / "audit.jsonl"
    write_round(
        out, text_desk.corpus, plan_round(text_desk.corpus, Sample(np.arange(2), np.full(2, 60.0)))
    )
    assert text_desk.with_reviews(out).read.true.texts == ["café number 0", "café number 1"]


def test_a_blank_answer_is_no_vote_where_unlabelled_items_are_kept():
    given = {"ann": ["b", "b", "a"], "bob": ["", "b", "a"], "cy": ["", "b", "a"]}
    rows = [
        {"id": n, "text": f"this is text {n}", "annotator": who, "label": label}
        for who, labels in given.items()
        for n, label in enumerate(labels)
    ]
    assert open_items(rows, Options(unlabelled=True)).given.classes.tolist() == [1, 1, 0]
