import subprocess
import sys

import pytest

PUBLISHED = ("estimate-noise", "--curves", "published", "--noise", "f12")


@pytest.mark.parametrize("typed", ["59.5", "59.5%", "0.595", "59,5"])
def test_a_score_however_it_is_typed(run, typed):
    result = run(*PUBLISHED, "--f1", typed, "--json")
    (row,) = result.json["estimates"]
    assert (row["noise"], row["level"], row["status"]) == ("f12", 0.5, "ok")
    assert ("read as a fraction" in result.err) == (typed == "0.595")


def test_a_percent_sign_settles_a_small_score(run):
    result = run(*PUBLISHED, "--f1", "0.8%", "--json")
    assert result.json["f1"] == 0.8
    assert result.json["estimates"][0]["level"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one of"),
        (["--f1", "1"], "ambiguous"),
        (["--f1", "high"], "not a number"),
        (["--f1", "-3"], "between 0 and 100"),
        (["--f1", "60", "--audit", "a.txt"], "--audit needs a CORPUS"),
        (["corpus", "--f1", "60"], "--f1 is for reading a score"),
        (["--f1", "60", "--curves", "nowhere"], "does not exist"),
        (["--report", "nowhere.txt"], "does not exist"),
    ],
)
def test_bad_input_is_one_line(run, arguments, message):
    result = run("estimate-noise", *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_the_shipped_curves_are_the_default_and_nothing_heavy_loads():
    code = (
        "import sys; from noiseperf import cli;"
        "status = cli.run(cli.noiseperf, ['estimate-noise', '--f1', '60', '--noise', 'uni']);"
        "print(status, {'torch', 'pandas', 'matplotlib', 'sympy', 'sklearn'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "read off conll2003" in out
    assert out.endswith("0 set()\n")
