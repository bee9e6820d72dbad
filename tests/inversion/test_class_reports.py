import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from sklearn import metrics

from noiseperf.curves.inversion.class_reports import read_report
from noiseperf.errors import InputError

GOLD = ["B-PER", "O", "B-PER", "O", "B-LOC", "O"]
PREDICTED = ["B-PER", "O", "O", "O", "B-LOC", "B-LOC"]
EXPECTED = {"PER": (100, 50), "LOC": (50, 100)}
CONLLEVAL = """processed 6 tokens with 3 phrases; found: 3 phrases; correct: 2.
accuracy:  66.67%; precision:  66.67%; recall:  66.67%; FB1:  66.67
              LOC: precision:  50.00%; recall: 100.00%; FB1:  66.67  2
              PER: precision: 100.00%; recall:  50.00%; FB1:  66.67  1
"""
SEQEVAL = classification_report([GOLD], [PREDICTED], digits=4)
AS_DICT = classification_report([GOLD], [PREDICTED], output_dict=True)


@pytest.mark.parametrize(
    "text",
    [
        CONLLEVAL,
        SEQEVAL,
        f"\ufeffepoch 3 of 10\r\n{SEQEVAL.replace('.', ',')}\nsaved the model".replace(
            "\n", "\r\n"
        ),
        json.dumps(AS_DICT, default=int),
    ],
    ids=["conlleval", "seqeval", "in a log", "json"],
)
def test_printed_reports(tmp_path, text):
    (tmp_path / "report").write_text(text, encoding="utf-8")
    report = read_report(tmp_path / "report")
    assert report.classes == EXPECTED
    assert report.f1 == pytest.approx(66.67, abs=0.01)


def test_text_and_dicts_need_no_file():
    assert read_report(SEQEVAL).classes == read_report(AS_DICT).classes == EXPECTED


@pytest.mark.parametrize("flags", [["--json"], []])
def test_the_output_of_score(tmp_path, run, flags):
    for name, tags in (("gold", GOLD), ("predicted", PREDICTED)):
        (tmp_path / name).write_text("".join(f"w{i} {tag}\n" for i, tag in enumerate(tags)))
    report = read_report(run("score", tmp_path / "gold", tmp_path / "predicted", *flags).out)
    assert report.classes == EXPECTED
    assert report.f1 == pytest.approx(66.67, abs=0.01)


def test_digits_are_names():
    report = read_report(metrics.classification_report([0, 0, 1, 1], [0, 1, 1, 1], digits=3))
    assert report.classes == {"0": (100, 50), "1": (pytest.approx(66.7), 100)}
    assert report.f1 == 75


def test_tiny_percentages_are_not_fractions():
    line = "PER: precision: 0.50%; recall: 0.25%; FB1: 0.33  9\n"
    assert read_report(line).classes == {"PER": (0.5, 0.25)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SEQEVAL * 2, "line 11: LOC appears twice"),
        ("F1 is 61\n", "no per-class"),
        ('{"PER": {"f1": 0.5}}\n', "expected precision"),
        ('{"PER": \n', "damaged JSON"),
    ],
    ids=range(4),
)
def test_bad_reports(text, message):
    with pytest.raises(InputError, match=message):
        read_report(text)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from([CONLLEVAL, SEQEVAL]), st.integers(0, 200), st.text("09.-% x\n{", max_size=3)
)
def test_damaged_text_gives_scores_in_range_or_a_message(text, at, inserted):
    try:
        report = read_report(text[:at] + inserted + text[at + 1 :])
    except InputError as error:
        assert "the report" in str(error)
    else:
        assert all(0 <= score <= 100 for scores in report.classes.values() for score in scores)
