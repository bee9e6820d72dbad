import datetime
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.formats.reading import read_file

NAMES = ("ann", "bob", "cy")
SIZE = 12
TEXTS = [f"this is review number {n} of many" for n in range(SIZE)]
TRUE = ["good", "bad", "fair"] * 4
SENTENCES = [f"On day {n} Ada Byron went to Oslo ." for n in range(10, 10 + SIZE)]
SPANS = [(10, 19, "PER"), (28, 32, "LOC")]
TAGS = ["O", "O", "O", "B-PER", "I-PER", "O", "O", "B-LOC", "O"]
ITEMS = range(SIZE)


def answers(item, tagging):
    """Cy skips the last item, and is wrong on the first two."""
    right, wrong = (SPANS, SPANS[:1]) if tagging else (TRUE[item], "fair")
    given = {"ann": right, "bob": right, "cy": wrong if item < 2 else right}
    return {name: given[name] for name in NAMES if (name, item) != ("cy", SIZE - 1)}


def every_answer(tagging):
    texts = SENTENCES if tagging else TEXTS
    return [(n, texts[n], *pair) for n in ITEMS for pair in answers(n, tagging).items()]


def spans(found, key="label"):
    listed = key == "labels"
    return [{"start": a, "end": b, key: [name] if listed else name} for a, b, name in found]


def tags(found):
    return TAGS if len(found) == 2 else [*TAGS[:7], "O", "O"]


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def document(path, records):
    path.write_text(json.dumps(records))
    return path


def label_studio(folder, tagging):
    def results(given):
        values = spans(given, "labels") if tagging else [{"choices": [given]}]
        return [{"from_name": "label", "to_name": "text", "value": value} for value in values]

    skipped = {"completed_by": "dee", "result": [], "was_cancelled": True}
    tasks = [
        {
            "id": n,
            "data": {"text": (SENTENCES if tagging else TEXTS)[n]},
            "annotations": [
                skipped,
                *(
                    {"completed_by": {"id": 1, "email": name}, "result": results(given)}
                    for name, given in answers(n, tagging).items()
                ),
            ],
        }
        for n in ITEMS
    ]
    return document(folder / "export.json", tasks)


def json_min(folder, tagging):
    rows = [
        {"text": text, "id": n, "label": spans(given, "labels") if tagging else given}
        | {"annotator": name, "annotation_id": at + 1}
        for at, (n, text, name, given) in enumerate(every_answer(tagging))
    ]
    return document(folder / "min.json", rows)


def prodigy(folder, tagging):
    rows = [
        {"text": text, "_input_hash": -n, "_annotator_id": name, "_session_id": name}
        | ({"spans": spans(given)} if tagging else {"accept": [given]})
        | {"answer": "accept"}
        for n, text, name, given in every_answer(tagging)
    ]
    ignored = rows[-1] | {"_annotator_id": "cy", "answer": "ignore"}
    return lines(folder / "db.jsonl", [*rows, ignored])


def argilla_responses(item, tagging):
    return [
        {"value": spans(given) if tagging else given, "user_id": name}
        for name, given in answers(item, tagging).items()
    ]


def argilla_nested(folder, tagging):
    rows = [
        {"id": str(n), "fields": {"text": text}, "status": "completed", "suggestions": {}}
        | {"responses": {"q": argilla_responses(n, tagging)}}
        for n, text in enumerate(SENTENCES if tagging else TEXTS)
    ]
    return document(folder / "records.json", rows)


def argilla_flat(folder, tagging):
    rows = []
    for n, text in enumerate(SENTENCES if tagging else TEXTS):
        given = argilla_responses(n, tagging)
        rows.append(
            {
                "id": str(n),
                "text": text,
                "q.responses": [each["value"] for each in (*given, given[0])],
                "q.responses.users": [*(each["user_id"] for each in given), "dee"],
                "q.responses.status": [*["submitted"] * len(given), "discarded"],
            }
        )
    pd.DataFrame(rows).to_parquet(folder / "train.parquet")
    return folder / "train.parquet"


def doccano(folder, tagging):
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        for name in (*NAMES, "admin"):
            rows = []
            for n, text in enumerate(SENTENCES if tagging else TEXTS):
                given = answers(n, tagging).get(name)
                label = [] if given is None else given if tagging else [given]
                rows += [{"id": n, "text": text, "label": label}] * (
                    bool(label) or name == "admin" or not tagging
                )
            archive.writestr(f"{name}.jsonl", "\n".join(map(json.dumps, rows)))
    return folder / "export.zip"


def long_frame(folder, tagging):
    columns = ["tokens", "worker", "tags"] if tagging else ["text", "worker", "class"]
    rows = [
        (text.split(), name, tags(given)) if tagging else (text, name, given)
        for _, text, name, given in every_answer(tagging)
    ]
    return pd.DataFrame(rows, columns=columns)


def long_csv(folder, tagging):
    frame = long_frame(folder, tagging)
    frame.assign(id=range(len(frame))).to_csv(folder / "votes.csv", sep=";", index=False)
    return folder / "votes.csv"


def wide(folder, tagging):
    rows = [
        {"tokens": SENTENCES[n].split()} | {k: tags(v) for k, v in answers(n, True).items()}
        if tagging
        else {"text": TEXTS[n], "gold": TRUE[n], "lang": "en", **answers(n, False)}
        for n in ITEMS
    ]
    pd.DataFrame(rows).to_csv(folder / "wide.csv", index=False)
    return folder / "wide.csv"


def file_each(folder, tagging):
    paths = [folder / f"{name}.{'conll' if tagging else 'csv'}" for name in NAMES]
    for name, path in zip(NAMES, paths, strict=True):
        own = [(text, given) for _, text, who, given in every_answer(tagging) if who == name]
        own = own[::-1] if name == "bob" else own
        if tagging:
            blocks = (map("{} {}\n".format, text.split(), tags(given)) for text, given in own)
            path.write_text("\n".join(map("".join, blocks)))
        else:
            own = [(text, given.upper() if name == "cy" else given) for text, given in own]
            pd.DataFrame(own, columns=["text", "label"]).to_csv(path, index_label="id")
    return paths


LAYOUTS = [label_studio, json_min, prodigy, argilla_nested, argilla_flat, doccano]
LAYOUTS += [long_frame, long_csv, wide, file_each]
pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning")


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr("noiseperf.report.page.Page.figures", lambda *_: None)
    monkeypatch.setattr("noiseperf.quality.merge.page.noise_plot", lambda *_: None)


@pytest.mark.parametrize("tagging", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_merge(layout, tagging, tmp_path, no_page):
    out = tmp_path / "merged.jsonl"
    result = nf.merge(layout(tmp_path, tagging), out=out)
    assert result.labels == ([TAGS] * SIZE if tagging else TRUE)
    found = [(each.annotator, each.items) for each in result.annotators]
    assert found == [("ann", SIZE), ("bob", SIZE), ("cy", SIZE - 1)]
    assert result.annotators[2].noise > result.annotators[0].noise
    assert result.agreement == nf.merge(long_frame(None, tagging)).agreement
    assert read_file(out).split.content() == result.corpus.train.content()
    assert all(0.5 < json.loads(line)["confidence"] <= 1 for line in out.read_text().splitlines())


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx", ".parquet", ".json", ".conll"])
def test_the_suffix_names_the_format(suffix, tmp_path, no_page):
    result = nf.merge(prodigy(tmp_path, True), out=tmp_path / f"merged{suffix}")
    assert read_file(result.files["labels"]).split.content() == result.corpus.train.content()


def test_a_label_studio_task_keeps_everyones_annotations(tmp_path, no_page):
    source = label_studio(tmp_path, True)
    nf.merge(source, out=tmp_path / "merged.json")
    before, after = (json.loads(path.read_text()) for path in (source, tmp_path / "merged.json"))
    assert [task["annotations"][1:] for task in after] == [task["annotations"] for task in before]
    assert after[0]["annotations"][0]["ground_truth"]


def test_a_snorkel_matrix_abstains_with_minus_one(tmp_path, run, no_page):
    matrix = np.array([[0, -1, 0], [-1, 1, 1], [-1, -1, -1], [0, -1, -1]] * 5)
    labels = ["ham", "spam", "ham"] * 5
    assert nf.merge(matrix, label_names="ham,spam").labels == labels
    np.save(tmp_path / "L.npy", matrix)
    np.savetxt(tmp_path / "L.csv", matrix, "%d", ",")
    (tmp_path / "texts.txt").write_text("".join(f"mail {n}\n" for n in range(20)))
    for name in ("L.npy", "L.csv"):
        flags = ["--texts", tmp_path / "texts.txt", "--label-names", "ham,spam"]
        assert run("merge", tmp_path / name, "--out", tmp_path / "out.csv", *flags).status == 0
        merged = pd.read_csv(tmp_path / "out.csv")
        assert merged["label"].tolist() == [0, 1, 0] * 5
        assert merged["text"].tolist()[:3] == ["mail 0", "mail 1", "mail 3"]


def test_minus_one_on_a_scale_is_a_label_unless_it_is_said_to_abstain():
    frame = pd.DataFrame({"text": TEXTS, "a": [-1, 0, 1] * 4, "b": [-1, 0, 1] * 4})
    with pytest.warns(nf.NoiseperfWarning, match="--abstain"):
        assert nf.merge(frame).items == 12
    assert nf.merge(frame, abstain=-1).items == 8
    assert nf.merge(long_frame(None, False), abstain="bad").items == 9  # Cy's error stays


def test_an_annotator_who_begins_far_down_a_table_is_found():
    late = [None] * 1100 + TRUE
    frame = pd.DataFrame({"a": (TRUE * 93)[:1112], "b": (TRUE * 93)[:1112], "c": late})
    assert [each.items for each in nf.merge(frame).annotators] == [1112, 1112, 12]


def test_a_column_file_with_a_column_for_each_annotator(tmp_path):
    path = tmp_path / "answers.txt"
    path.write_text("Ada B-PER B-PER ?\nran O O ?\n\nin O O O\nOslo B-LOC O B-LOC\n\n" * 4)
    result = nf.merge(path)
    assert [each.items for each in result.annotators] == [8, 8, 4]
    assert result.labels[:2] == [["B-PER", "O"], ["O", "B-LOC"]]


def test_votes_need_no_text_and_a_second_answer_replaces_the_first():
    rows = [(n, name, given) for n, _, name, given in every_answer(False)]
    frame = pd.DataFrame([(5, "ann", "bad"), *rows], columns=["task", "worker", "label"])
    with pytest.warns(nf.NoiseperfWarning, match="row 1: the annotator answers this item again"):
        result = nf.merge(frame)
    assert dict(zip(result.to_frame()["id"], result.labels, strict=True))["5"] == TRUE[5]
    assert result.annotators[0].errors == ()


def test_an_id_with_two_texts_is_pointed_out():
    frame = pd.DataFrame(every_answer(False), columns=["id", "text", "annotator", "label"])
    frame.loc[4, "text"] += "!"
    with pytest.warns(nf.NoiseperfWarning, match="row 5: the item has another text than at"):
        assert nf.merge(frame).items == SIZE + 1


def test_the_texts_that_a_doccano_user_never_reached_are_no_answers(tmp_path):
    rows = [{"id": n, "text": SENTENCES[n], "label": SPANS} for n in ITEMS]
    lines(tmp_path / "ann.jsonl", rows)
    lines(tmp_path / "bob.jsonl", rows[:6] + [row | {"label": []} for row in rows[6:]])
    with pytest.warns(nf.NoiseperfWarning, match="line 7: no entity from here to the end"):
        result = nf.merge(tmp_path)
    assert (result.annotators[1].items, result.span_f1) == (6, 100)


def test_without_overlap_nothing_is_claimed(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "label": TRUE, "annotator": NAMES * 4})
    with pytest.warns(nf.NoiseperfWarning, match="no item has two annotators"):
        result = nf.merge(frame, out=tmp_path / "out.csv")
    assert (result.labels, result.agreement, result.annotators[0].noise) == (TRUE, None, None)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"worker": "ann"}, {}, "one annotator only"),
        ({"worker": ["ann", ""] * 17 + ["bob"]}, {}, "row 2: the annotator is missing"),
        ({"item": 1}, {"item_column": "item"}, "row 4: the item has another text than at .*row 1"),
        ({}, {"annotator_column": "who"}, "no column 'who'"),
        ({}, {"out": "merged.conll"}, "no format '.conll'"),
    ],
)
def test_bad_input_is_named(change, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(nf.InputError, match=message):
        nf.merge(long_frame(None, False).assign(**change), **options)


def test_the_command_reports_and_keeps_users_text_as_text(tmp_path, run):
    name, source, out = "=<b>$x^$", tmp_path / "votes.csv", tmp_path / "merged.csv"
    frame = long_frame(None, False).rename(columns={"worker": "who"}).replace("cy", name)
    frame.to_csv(source, index=False)
    found = run("merge", source, "--out", out, "--annotator-column", "who", "--json").json
    assert (found["items"], found["annotators"][2]["annotator"]) == (SIZE, name)
    page = (tmp_path / "merged.csv.html").read_text()
    assert "=&lt;b&gt;" in page
    assert "fair for good" in page
    assert f",'{name}," in (tmp_path / "merged.csv.annotators.csv").read_text()
    refused = run("merge", tmp_path, "--out", source, "--force")
    assert refused.status == 2
    assert pd.read_csv(source).equals(frame)


def test_a_label_matrix_on_its_side_is_refused_by_its_shape():
    with pytest.raises(nf.InputError, match=r"5,001 annotators.*a row for each item"):
        nf.merge(np.zeros((3, 5001), int))


def own_columns():
    """A user's table of votes, with cells and types that a careless writer would alter."""
    rows = [(n, f"@shop {text}", name, given) for n, text, name, given in every_answer(False)]
    frame = pd.DataFrame(rows, columns=["id", "text", "annotator", "label"])
    return frame.assign(confidence="high", stars=np.int8(3), day=datetime.datetime(2021, 5, 6))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_merge_changes_only_the_labels(suffix, tmp_path, no_page):
    kind = {".xlsx": "excel"}.get(suffix, suffix[1:])
    read, source, out = (
        getattr(pd, f"read_{kind}"),
        tmp_path / f"v{suffix}",
        tmp_path / f"m{suffix}",
    )
    getattr(own_columns().iloc[::-1], f"to_{kind}")(source, index=False)
    nf.merge(source, out=out)
    before, after = read(source).drop_duplicates("id", ignore_index=True), read(out)
    assert after["label"].tolist() == TRUE[::-1]
    assert after.pop("merged_confidence").between(0, 1).all()
    changed = ["label", "annotator"]
    pd.testing.assert_frame_equal(after.drop(columns=changed), before.drop(columns=changed))


def test_a_wide_table_keeps_its_columns_and_its_former_label(tmp_path, no_page):
    frame = pd.read_csv(wide(tmp_path, False)).assign(label=[f"lot {n}" for n in ITEMS])
    nf.merge(frame, out=tmp_path / "merged.csv")
    after = pd.read_csv(tmp_path / "merged.csv")
    assert (after["label"].tolist(), after["former_label"].tolist()) == (TRUE, list(frame["label"]))
    pd.testing.assert_frame_equal(after[frame.columns[:-1]], frame.iloc[:, :-1])


def test_a_crowd_platforms_batch_is_read_without_its_key_or_its_rejected_work():
    rows = [
        {"HITId": f"H{n}", "Title": "Judge the mood of one short review", "WorkerId": name}
        | {"AssignmentStatus": "Approved", "Input.review": text, "Input.gold": TRUE[n]}
        | {"Answer.mood": given}
        for n, text, name, given in every_answer(False)
    ]
    rows.append(rows[0] | {"WorkerId": "bot", "AssignmentStatus": "Rejected"})
    result = nf.merge(pd.DataFrame(rows))
    assert (result.labels, result.corpus.train.texts) == (TRUE, TEXTS)
    assert [(x.annotator, x.noise > 0) for x in result.annotators] == [
        (x, x == "cy") for x in NAMES
    ]


@pytest.mark.parametrize("key", ["answer_key", "CorrectLabel", "expected", "Input.mood", "teacher"])
def test_a_column_of_right_answers_is_no_annotator(key):
    names = {name: f"rater_{name}" if key == "teacher" else name for name in NAMES}
    rows = [{"text": TEXTS[n], key: TRUE[n], **answers(n, False)} for n in ITEMS]
    result = nf.merge(pd.DataFrame(rows).rename(columns=names))
    assert [each.annotator for each in result.annotators] == list(names.values())


def test_a_file_or_worker_named_gold_votes_only_if_the_user_names_it(tmp_path):
    paths = file_each(tmp_path, True)
    paths[0] = paths[0].rename(tmp_path / "gold.conll")
    frame = long_frame(None, False).replace("ann", "ground truth")
    for source in (tmp_path, frame):
        with pytest.warns(nf.NoiseperfWarning, match="is taken for the right answer"):
            assert [each.annotator for each in nf.merge(source).annotators] == ["bob", "cy"]
    assert len(nf.merge(paths).annotators) == 3
    assert len(nf.merge(frame, annotator_column="worker").annotators) == 3


def test_the_pages_next_step_keeps_the_flags(tmp_path, no_page):
    frame = long_frame(None, False).rename(columns={"class": "mood"})
    nf.merge(frame, out=tmp_path / "m.csv", encoder="scratch", label_column="mood")
    page = (tmp_path / "m.csv.html").read_text()
    assert all(x in page for x in ("--out=audit.csv", "--label-column=mood", "--vectors=scratch"))
    assert "cy seems the noisiest" in page


def test_an_encoder_that_does_not_load_has_a_remedy_that_merge_takes(tmp_path):
    frame = pd.DataFrame({"text": [f"text {n} of many" for n in range(100)], "a": "x", "b": "x"})
    with pytest.raises(nf.InputError, match=r"did not load.*--encoder scratch"):
        nf.merge(frame, encoder=str(tmp_path), annotator_column="a,b")
