"""What a page holds, read without a browser."""

import base64
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import noiseperf as nf
from noiseperf.errors import collecting_warnings, warn
from noiseperf.report.figures import Plot
from noiseperf.report.page import Page


@pytest.fixture
def written(tmp_path):
    def write(page):
        page.write(tmp_path / "page.html")
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def test_a_page_shows_the_warnings_of_its_own_run_each_time(tmp_path, written):
    def run(*messages):
        with collecting_warnings():
            for message in messages:
                warn(message)
            warnings.warn("of another library", stacklevel=1)
            return written(Page("Title", "Finding"))

    with warnings.catch_warnings(record=True, action="default") as shown:
        first, second, third = run("<few> items", "<few> items"), run("<few> items"), run()
    assert first.count("&lt;few&gt; items") == second.count("&lt;few&gt; items") == 1
    assert "another library" not in first
    assert "from this run" not in third
    assert "<few> items" in [str(each.message) for each in shown]


def test_a_class_that_could_not_be_estimated_shows_no_figure(written):
    page = Page("Title", "Finding")
    page.matrices({"": pd.DataFrame([[0.75, 0.25], [np.nan, np.nan]], ["a", "b"], ["a", "b"])})
    cells = re.findall(r"<td [^>]*>([^<]*)</td>", written(page))
    assert cells[1:] == ["0.75", "0.25", "could not be estimated"]


def test_500_classes_show_their_largest_confusions(written):
    shares = 0.9 * np.eye(500) + 0.1 / 500
    shares[7] = np.eye(500)[[7, 300]].mean(axis=0)
    page = Page("Title", "Finding")
    page.matrices({"": nf.TransitionMatrix([f"c{n}" for n in range(500)], shares)}, "matrix.csv")
    page.table(pd.DataFrame({"class": range(500)}), rest="classes.csv")
    text = written(page)
    assert len(text) < 30_000
    assert re.findall(r"<td [^>]*><bdi>([^<]*)", text)[:3] == ["c7", "c300", "0.50"]
    assert "the matrix is in matrix.csv" in text
    assert "The first 100 of 500 rows; see classes.csv" in text


@pytest.mark.filterwarnings("error")
def test_the_browser_draws_the_text_of_plots(written):
    figure, page = Plot(), Page("Title", "Finding")
    figure.text(0, 0, "体育 खेल")
    page.figures({"names": figure})
    svg = base64.b64decode(re.search(r'base64,([^"]*)', written(page))[1]).decode()
    assert ">体育 खेल</text>" in svg


def test_a_placeholder_in_the_command_is_explained(written):
    page = Page("Title", "Finding")
    page.reproduce("noiseperf study", pd.DataFrame(), model=object(), seed=0)
    assert "in its place: CORPUS, MODEL." in written(page)
