"""Labels as LLMs and crowd platforms deliver them: columns, nested records and tidied answers."""

import json

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.formats.reading import read_file
from noiseperf.formats.tags import item_labels
from noiseperf.formats.writing import write_items
from noiseperf.options import Reading

pytestmark = pytest.mark.filterwarnings("ignore::noiseperf.NoiseperfWarning")

TEXTS = [f"the {thing} was {how}" for thing in ("soup", "bread", "tea") for how in ("fine", "cold")]
LABELS = ["glad", "cross"] * 3
RULE = "Say in one word, and in no more than that, whether this guest of ours is glad or cross."


def chat(text, answer):
    turns = [("system", RULE), ("user", "a b"), ("assistant", "glad"), ("user", text)]
    return [{"role": role, "content": said} for role, said in [*turns, ("assistant", answer)]]


def why(text, label):
    return f"The guest tells us that {text}, and from all of this I gather that they are {label}."


RECORDS = {
    "instruction": lambda t, x: {"instruction": RULE, "input": t, "output": x},
    "constant name": lambda t, x: {"content": RULE, "said": t, "label": x},
    "stated label": lambda t, x: {"said": t, "label": x, "comment": why(t, x)},
    "named reason": lambda t, x: {"said": t, "label": x, "rationale": why(t, "so")},
    "other classes": lambda t, x: {"input": t, "output": x, "batch": t[4]},
    "crowd": lambda t, x: {
        **{"Description": RULE, "Input.said": t, "Input.label": t[4]},
        **{"Answer.comment": why(t, "so"), "Answer.mood": x},
    },
    "colons": lambda t, x: {"INPUT:said": t, "OUTPUT:mood": x, "ASSIGNMENT:worker": t[4]},
    "confidence": lambda t, x: {"text": t, "mood": x, "mood:confidence": str(len(t) % 2)},
    "chat": lambda t, x: {"id": t[4:7] + x, "messages": chat(t, x), "category": t[4]},
    "sharegpt": lambda t, x: {"talk": [{"from": "human", "value": t}, {"from": "gpt", "value": x}]},
    "blocks": lambda t, x: {
        "messages": chat([{"type": "text", "text": t}], [{"type": "text", "text": x}])
    },
    "json reply": lambda t, x: {
        "messages": chat(t, f'```json\n{{"why": "{t}", "label": "{x}"}}\n```')
    },
    "nested": lambda t, x: {"doc": {"text": t}, "note": {"label": x}, "meta": {"label": t[4]}},
    "scored": lambda t, x: {"text": t, "label": [{"label": x, "score": 0.5}]},
    "metadata": lambda t, x: {"text": t, "y": x, "meta": {"topic": t[4]}},
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("name", RECORDS)
def test_the_text_and_the_label_are_found_and_written_back(file, tmp_path, name, suffix):
    records, out = list(map(RECORDS[name], TEXTS, LABELS)), tmp_path / f"out.{suffix}"
    table = pd.DataFrame(records).map(lambda x: x if isinstance(x, str) else json.dumps(x))
    read = read_file(file(records if suffix == "jsonl" else table.to_csv(), f"a.{suffix}"))
    assert (read.split.texts, item_labels(read.split)) == (TEXTS, LABELS)
    read.write(out, read.split.relabel(1 - read.split.classes))
    again = read_file(out, **read.columns).split
    assert (again.texts, item_labels(again)) == (TEXTS, LABELS[::-1])


@pytest.mark.parametrize("label", ["messages.-1.content", "messages.4.content", "messages"])
def test_a_flag_takes_a_path(file, label):
    path = file([{"messages": chat(*each)} for each in zip(TEXTS, LABELS, strict=True)])
    split = read_file(path, text_column="messages.-2.content", label_column=label).split
    assert (split.texts, item_labels(split)) == (TEXTS, LABELS)


def test_advice_names_the_paths_that_work(file):
    path = file([{"text": t, "by": {"a": x, "b": x}} for t, x in zip(TEXTS, LABELS, strict=True)])
    for column in (None, "by", "by.c"):
        with pytest.raises(nf.InputError, match=r"by\.a, by\.b"):
            read_file(path, label_column=column)
    assert item_labels(read_file(path, label_column="by.b").split) == LABELS


BATCHES = {
    "choices": lambda x: {"response": {"body": {"choices": [{"message": chat("", x)[-1]}]}}},
    "blocks": lambda x: {"result": {"message": chat("", [{"type": "text", "text": x}])[-1]}},
}


@pytest.mark.parametrize("name", BATCHES)
def test_a_batchs_results_are_joined_to_their_requests(file, tmp_path, name):
    results = [{"custom_id": f"r{n}", **BATCHES[name](x)} for n, x in enumerate(LABELS)]
    path = file([*results[::-1], {"custom_id": "r6", "error": {"code": 500}}], "results.jsonl")
    with pytest.raises(nf.InputError, match=r"no texts.*--requests.*custom_id"):
        read_file(path)
    texts = [*TEXTS, "it rained"]
    rows = "".join(f"r{n},{text},x\n" for n, text in enumerate(texts))
    with pytest.raises(nf.InputError, match="1 results have no request, such as 'r0'"):
        read_file(path, requests=file("id,text,label\n" + rows.replace("r0", "r9"), "other.csv"))
    named = read_file(path, requests=file("id,text,label\n" + rows, "texts.csv"))
    asked = [
        {"custom_id": f"r{n}", "body": {"messages": chat(x, "")[:-1]}} for n, x in enumerate(texts)
    ]
    file(asked, "asked.jsonl")
    for read in (named, read_file(path)):
        assert (read.split.texts, item_labels(read.split)) == (TEXTS[::-1], LABELS[::-1])
        write_items(read.labels.select(np.array([1])), audit := tmp_path / "far" / "audit.jsonl")
        assert read_file(audit).split.texts == [TEXTS[-2]]


def labelled(file, *labels, **options):
    read = read_file(
        file([{"text": f"t {n}", "label": x} for n, x in enumerate(labels)]), **options
    )
    return item_labels(read.split), " ".join(read.repairs)


@pytest.mark.parametrize(
    "answer",
    [
        *("Label: glad", "**glad**", '"glad"', "`Glad`", "[glad]", "<answer>glad</answer>"),
        *("**Sentiment:** glad.", '{"label": "glad"}', "<think>cross?</think>\nglad", "glad (90%)"),
        *(
            "- glad",
            "1. glad",
            "glad 🙂",
            "glad</s>",
            "Mood: glad",
            "Not cross at all.\nAnswer: glad",
        ),
        *("The guest is glad.", "Glad. They are not cross at all", "glad\n\nWhy: it was fine"),
    ],
)
def test_a_decorated_answer_is_its_label(file, answer):
    found, said = labelled(file, *LABELS, answer)
    assert found == [*LABELS, "glad"] and "line 7: answers such as" in said


@pytest.mark.parametrize(
    "answer",
    [
        *("NO_LABEL", "ERROR", "<error>", "PARSE_ERROR", "None", "Error: rate limit reached"),
        *("I cannot help with that request.", "The guest is not glad.", "It is glad or cross."),
    ],
)
def test_a_failed_answer_is_no_class(file, answer):
    found, said = labelled(file, *LABELS, answer)
    assert found == LABELS and "line 7:" in said and "skipped" in said
    assert labelled(file, *LABELS, answer, tidy_labels=False)[0] == [*LABELS, answer]


@pytest.mark.parametrize(
    "labels",
    [
        ["INFO", "INFO", "WARNING", "WARNING", "ERROR"],
        ["None", "None", "None", "insult", "threat"],
        ["A", "A*", "C", "C#", "*", "**", ".NET", "NET"],
        ["glad", "glad", "very glad", "not glad", "Other (specify)", "food: other", "other"],
        ["I agree with it.", "I do not agree with it.", "I have no view."],
    ],
)
def test_classes_that_only_look_so_stay(file, labels):
    assert labelled(file, *labels)[0] == labels


@pytest.mark.parametrize("stray", ["very glad", "crosss", "error"])
def test_a_rare_label_that_may_be_a_slip_is_pointed_out(file, stray):
    assert f"line 25: {stray!r} is read as a class" in labelled(file, *LABELS * 4, stray)[1]


def test_a_header_is_told_by_the_classes_below_it(file):
    rows = "".join(f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True))
    for column in (None, 2):
        path = file("all that the guest said to us,how they felt?\n" + rows)
        assert item_labels(read_file(path, label_column=column).split) == LABELS


def test_rows_may_lack_their_last_empty_cells(file):
    read = read_file(file("text,label,note,seen\nso fine,a\nso cold,b,odd\nso warm,a\n"))
    assert (item_labels(read.split), read.repairs) == (["a", "b", "a"], [])
    read = read_file(file("text,label,day\n" + "so fine,a,1\nso cold,b,2\n" * 3 + "so warm,a\n"))
    assert "line 8: a row ends early" in read.repairs[0]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ([{"prompt": "why so", "chosen": "it is", "rejected": "no way"}] * 2, "preference pairs"),
        ([{"context": "Ann ran", "question": "who", "answers": {"answer_start": [0]}}], "SQuAD"),
        ('{"data": [{"title": "t", "paragraphs": [{"context": "Ann ran"}]}]}', "SQuAD"),
        ("text,rude,spam\nso fine,0,1\nso cold,1,0\nso warm,1,1\nso hot,0,0\n", "several labels"),
        ("version: '3'\nnlu:\n- intent: greet\n  examples: |\n    - hi there\n", "Rasa"),
    ],
)
def test_what_is_not_supported_is_named(file, content, named):
    with pytest.raises(nf.InputError, match=named):
        read_file(file(content))


def test_an_audit_with_one_class_is_read_by_its_corpuss_columns(file, tmp_path):
    read = read_file(file(list(map(RECORDS["instruction"], TEXTS, LABELS))))
    write_items(read.labels.select(np.array([0, 2, 4])), audit := tmp_path / "audit.jsonl")
    returned = read_file(audit, read.sister(Reading(reviewed=True))).split
    assert (returned.texts, item_labels(returned)) == (TEXTS[::2], LABELS[::2])


def test_long_reasoning_before_every_answer(file):
    answers = [f"{'so, then (it) - goes on ' * 300}{n}.\nAnswer: {x}" for n, x in enumerate(LABELS)]
    assert labelled(file, *answers, '"' + "on and on " * 900)[0][:6] == LABELS
