"""Files that go to an annotation tool and come back, held to what each tool's importer wants."""

import json
import re

import numpy as np
import pytest

import noiseperf as nf
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import item_labels
from noiseperf.formats.writing import write_items


def names(file):
    return [file.split.labels[kind] for kind in file.split.classes]


def choice(label, **more):
    value = {"from_name": "topic", "to_name": "text", "type": "choices"}
    return {"result": [value | {"value": {"choices": [label]}}], **more}


def test_a_label_studio_audit_names_no_author_and_no_ground_truth(file, tmp_path):
    given = {"id": 9, "ground_truth": True, "completed_by": 41, "created_at": "2031-01-01"}
    tasks = [
        {"id": n, "project": 3, "data": {"text": f"text {n}"}, "annotations": [choice(x, **given)]}
        for n, x in enumerate("ab")
    ]
    write_items(read_file(file(json.dumps(tasks), "tasks.json")).labels, tmp_path / "audit.json")
    written = json.loads((tmp_path / "audit.json").read_text())
    assert written[1] == {"id": 1, "data": {"text": "text 1"}, "annotations": [choice("b")]}


@pytest.mark.parametrize(
    ("annotations", "read"),
    [
        ([choice("a", ground_truth=True), choice("b")], "b"),
        ([choice("a"), choice("b", ground_truth=True), choice("c")], "b"),
        ([choice("a"), choice("b"), choice("c", was_cancelled=True)], "b"),
        ([choice("b", ground_truth=True)], "b"),
    ],
)
def test_the_reviewers_annotation_outranks_the_given_one(file, annotations, read):
    tasks = [{"data": {"text": "one"}, "annotations": annotations}]
    assert names(read_file(file(json.dumps(tasks), "audit.json"), reviewed=True)) == [read]


def flat(text, *labels):
    users = [f"user-{n}" for n in range(len(labels))]
    return {"id": text, "text": text, "q.responses": list(labels), "q.responses.users": users}


def nested(text, *labels):
    answers = [{"value": label, "user_id": f"user-{n}"} for n, label in enumerate(labels)]
    rest = {"metadata": {}, "suggestions": {"q": {"value": "z"}}, "status": "completed"}
    return {"id": text, "fields": {"text": text}, "responses": {"q": answers}, **rest}


@pytest.mark.parametrize("record", [flat, nested])
def test_argilla_goes_out_with_one_answer_and_comes_back_with_the_reviewers(file, tmp_path, record):
    corpus = read_file(file([record("one", "a"), record("two", "b", "a")]))
    assert (corpus.split.texts, names(corpus)) == (["one", "two"], ["a", "b"])
    write_items(corpus.labels, tmp_path / "audit.jsonl")
    written = list(map(json.loads, (tmp_path / "audit.jsonl").read_text().splitlines()))
    assert written == [record("one", "a"), record("two", "b")]
    returned = file([record("one", "a", "b"), record("two", "b")], "returned.jsonl")
    assert names(read_file(returned, reviewed=True)) == ["b", "b"]
    corpus.write(tmp_path / "repaired.jsonl", corpus.split.relabel(np.array([1, 1])))
    first = (tmp_path / "repaired.jsonl").read_text().splitlines()[0]
    assert json.loads(first) == record("one", "b")


WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value
#T_RL=webanno.custom.Link|kind|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity


#Text=Ola sings
1-1\t0-3\tOla\tPER\t_\t_
1-2\t4-9\tsings\t_\t_\t_

#Text=🙂 in Lima
2-1\t10-12\t🙂\t_\t_\t_
2-2\t13-15\tin\t_\t_\t_
2-3\t16-20\tLima\tLOC\tnear\t1-1
"""


def test_shuffled_webanno_sentences_make_a_document_of_their_own(file, tmp_path):
    shuffled = read_file(file(WEBANNO)).labels.select(np.array([1, 0]))
    write_items(shuffled, tmp_path / "audit.tsv")
    written = (tmp_path / "audit.tsv").read_text("utf-8")
    assert not written.endswith("\n\n") and "#T_RL" not in written
    # INCEpTION joins the #Text lines by line breaks, and finds each token by its offsets alone.
    document = "\n".join(re.findall("#Text=(.*)", written)).encode("utf-16-le")
    rows = [line.split("\t") for line in written.splitlines() if "\t" in line]
    assert [row[0] for row in rows] == ["1-1", "1-2", "1-3", "2-1", "2-2"]
    for _, offsets, token, _ in rows:
        start, end = map(int, offsets.split("-"))
        assert document[2 * start : 2 * end].decode("utf-16-le") == token
    assert read_file(tmp_path / "audit.tsv").split.content() == shuffled.content()


def test_a_doccano_relation_goes_with_its_span(file, tmp_path):
    places = {4: (0, 3, "PER"), 5: (8, 11, "PER"), 6: (15, 19, "LOC")}
    entities = [
        {"id": number, "label": label, "start_offset": start, "end_offset": end}
        for number, (start, end, label) in places.items()
    ]
    relations = [{"id": to, "from_id": 4, "to_id": to, "type": "with"} for to in (5, 6)]
    corpus = read_file(
        file([{"text": "Ola met Ben in Lima", "entities": entities, "relations": relations}])
    )
    corpus.write(tmp_path / "out.jsonl", corpus.split.with_spans(corpus.split.spans()[[0, 2]]))
    assert json.loads((tmp_path / "out.jsonl").read_text())["relations"] == relations[1:]


def test_a_new_pubtator_mention_has_a_concept_column(file, tmp_path):
    corpus = read_file(file("7|t|Salt harms\n7|a|It causes gout\n7\t0\t4\tSalt\tChemical\tD1\n"))
    both = np.array([[0, 1, 1], [4, 5, 1]])
    corpus.write(tmp_path / "out.txt", corpus.split.with_spans(both))
    assert (tmp_path / "out.txt").read_text().splitlines()[-1] == "7\t21\t25\tgout\tChemical\t-1"


@pytest.fixture(params=["label studio", "argilla"])
def path(request, file):
    """Three annotators, of whom the first is always outvoted. Nobody has done the last record."""

    def record(number):
        text, votes = f"{'xyz'[number % 3] * 3} and {'o' * number}", "ab"[number % 2] * 2
        votes = f"c{votes}" * (number <= 20)
        if request.param == "argilla":
            users = list("uvw"[: len(votes)])
            return {"text": text, "q.responses": list(votes), "q.responses.users": users}
        annotations = [choice(vote, completed_by=n) for n, vote in enumerate(votes, 1)]
        return {"data": {"text": text}, "annotations": annotations}

    return file([record(number) for number in range(1, 22)], "votes.jsonl")


@pytest.mark.filterwarnings("error:.*only the first of several")
def test_all_of_a_records_annotations_are_scored_against_and_corrupted(path, tmp_path):
    assert nf.score(path, [*"ba" * 10]).f1 == 100
    made = nf.corrupt(path, noise="uni", level=0.5, out=tmp_path / "noisy.jsonl")
    learned = item_labels(nf.load_corpus({"train": made.out}).train)
    assert 0 < made.token_noise == pytest.approx(100 - nf.score([*"ba" * 10], learned).f1)
    assert made.token_noise == pytest.approx(100 - nf.score(path, made.out).f1)


@pytest.mark.filterwarnings("error:.*only the first of several")
def test_no_annotation_stays_to_outvote_a_models_label(path, tmp_path):
    texts = nf.load_corpus({"train": path}).train.texts
    corpus = nf.Corpus.from_texts(texts, [*"bbc" * 6, *"bb"])
    model = nf.train(corpus, vectors="scratch", epochs=30, jobs=1).model
    nf.predict(model, path, out=tmp_path / "labelled.jsonl")
    found = nf.load_corpus({"train": tmp_path / "labelled.jsonl"}).train
    assert len(found) == 21
    assert item_labels(found) == model.predict(found.texts)
    assert {*item_labels(found)} == {"b", "c"}  # the first annotator said c, so it changes nothing
    right = item_labels(found)[:20:2].count("b")
    assert nf.score(path, tmp_path / "labelled.jsonl").f1 == pytest.approx(5 * right)


def test_a_model_learns_from_all_of_a_records_annotations(path):
    with pytest.warns(nf.NoiseperfWarning) as said:
        corpus = nf.load_corpus({"train": path}, test=path)
    assert ["in the training text" in str(each.message) for each in said] == [True]
    assert item_labels(corpus.train) == item_labels(corpus.test) == list("ba" * 10)
    with pytest.warns(nf.NoiseperfWarning) as said:
        assert read_file(path).split.labels == ("c",)
    assert any("only the first of several" in str(each.message) for each in said)
