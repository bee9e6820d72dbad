import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from noiseperf.curves.formulas.table import read_curves
from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.formats.table_writing import write_table

pytestmark = pytest.mark.filterwarnings("error")

EXPECTED = [[0, 82.5], [0.25, 70], [0.5, 41.25]]


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_curves(tmp_path / "table.csv")[["level", "f1"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "level,f1\n0,82.5\n0.25,70\n0.5,41.25",
        "\ufeffMy runs;\r\n;\r\nLevel;F1\r\n0;82,5\r\n;\r\n0,25;70\r\n0,5;41,25\r\n",
        "F1 score\tnote\tNoise level\n82.5\ta\t0\n70\t\t0.25\n41.25\tb\t.5\n",
        "level,f1\n0%,82.5%\n25%,70%\n50 %,41.25%\n",
        "level (%),f1 (%)\n0,82.5\n25,70\n50,41.25\n",
        ",noise,accuracy\n0,0,82.5\n1,0.25,70\n2,0.5,41.25\n",
        gzip.compress(b"eps,f1\n0,82.5\n0.25,70\n0.5,41.25\n", mtime=0),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_a_name_in_another_case_is_the_same_curve(tmp_path):
    (tmp_path / "t.csv").write_text("noise,level,f1\nuni,0,80\nUNI,0.5,70\ncs,0,80")
    assert read_curves(tmp_path / "t.csv")["noise"].tolist() == ["uni", "uni", "cs"]


def test_a_workbook(tmp_path):
    pd.DataFrame(EXPECTED, columns=["Level", "F1"]).to_excel(tmp_path / "t.xlsx", startrow=2)
    assert read_curves(tmp_path / "t.xlsx")[["level", "f1"]].to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,82.5\n25,70\n50,41.25", "read as percent"),
        ("0,0.825\n0.25,0.7\n0.5,0.4125", "read as fractions"),
        ("0,82.5\n0.1,\n0.25,70\n0.3,n/a\n,3\n0.5,41.25", "line 3: .* 3 such"),
    ],
)
def test_what_is_assumed_is_said(tmp_path, rows, message):
    with pytest.warns(NoiseperfWarning, match=message):
        assert read(tmp_path, f"level,f1\n{rows}") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("level,loss\n0,1\n1,2", "no f1 column"),
        ("0,82\n0.5,41", "no level column"),
        ("level,f1\n", "no row"),
        ("level,f1\n0.1,80\n0.2,70\n1.5,60", "line 4: level is 1.5"),
        ("level,f1\n0.1,80\n0.2,170", "line 3: f1 is 170"),
        ("level,f1\n0.1,80\n0.2,good", "line 3, column f1: 'good'"),
        ("noise,level,f1\nuni,0,80\n,0.5,40", "line 3: the noise is missing"),
        ("format_version,level,f1\n2,0,80", "upgrade"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["=1+1", "01", "NA", 'a,"b" c'])
def test_what_is_written_reads_back_and_is_no_spreadsheet_formula(tmp_path, name):
    levels = np.random.default_rng(0).random(20).round(6)
    frame = pd.DataFrame({"noise": name, "level": levels, "f1": levels / 2, f"gold:{name}": 7})
    write_table(frame, tmp_path / "curves.csv")
    again = read_curves(tmp_path)
    pd.testing.assert_frame_equal(again[frame.columns], frame, check_dtype=False)
    pd.testing.assert_frame_equal(read_curves(again), again)
    assert ",=" not in (tmp_path / "curves.csv").read_text()


def test_version_1_opens():
    curves = read_curves(Path(__file__).parents[1] / "fixtures" / "curves-v1.csv")
    assert curves.loc[1, ["noise", "level", "f1", "noisy_f1", "gold:PER"]].tolist() == [
        "uni", 0.5, 60, 24, 10
    ]  # fmt: skip
