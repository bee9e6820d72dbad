"""The console scripts and environment variables of release 1."""

import json
import pkgutil
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

import noiseperf as nf

PROJECT = Path(__file__).parents[2] / "pyproject.toml"


def launch(script):
    if script == "python -m noiseperf":
        runpy.run_module("noiseperf", run_name="__main__")
    else:
        scripts = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["scripts"]
        sys.exit(pkgutil.resolve_name(scripts[script])())


@pytest.mark.parametrize("script", ["noiseperf", "estimate-noise", "python -m noiseperf"])
def test_a_script_runs_and_exits_with_2_on_bad_input(script, release, monkeypatch, capsys):
    def status(f1):
        command = [] if script == "estimate-noise" else ["estimate-noise"]
        flags = ["--f1", f1, "--curves", "study", "--noise", "uni", "--json"]
        monkeypatch.setattr(sys, "argv", [script, *command, *flags])
        with pytest.raises(SystemExit) as stop:
            launch(script)
        return stop.value.code or 0

    assert status("61") == 0
    assert json.loads(capsys.readouterr().out)["estimates"]
    assert status("high") == 2


def test_noiseperf_cache_moves_the_cache(release, monkeypatch):
    def trainings(cache):
        monkeypatch.setenv("NOISEPERF_CACHE", str(release / cache))
        options = {"levels": [0.2], "vectors": "scratch", "epochs": 1, "jobs": 1}
        return nf.forecast("texts/noisy.csv", "uni", **options).trainings_run

    assert trainings("first") > 0
    (release / "first").rename(release / "second")
    assert trainings("second") == 0


def test_noiseperf_corpora_holds_the_known_corpora(tmp_path, monkeypatch):
    (tmp_path / "wnut17").mkdir()
    for split in ("train", "dev", "test"):
        (tmp_path / "wnut17" / f"{split}.conll").write_text("Orla B-PER\nsang O\n\n" * 3)
    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: pytest.fail("tried to download"))
    monkeypatch.setenv("NOISEPERF_CORPORA", str(tmp_path))
    assert len(nf.load_corpus("wnut17").train) == 3


def test_noiseperf_pysr_python_is_the_command_that_runs_pysr(release, run, monkeypatch):
    stand_in = [sys.executable, "-c", "open('started', 'w').close()"]
    monkeypatch.setenv("NOISEPERF_PYSR_PYTHON", shlex.join(stand_in))
    assert run("fit", "conll2003", "--noise", "uni", "--search", "pysr").status == 2  # no formula
    assert (release / "started").exists()
