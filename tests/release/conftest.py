"""What the releases promised. These tests use public names only, and allow every addition."""

import contextlib
import json
import shutil
import warnings
from pathlib import Path

import pytest

import noiseperf as nf

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-1"


def read_pins(name):
    return json.loads((RELEASE / f"{name}.json").read_text(encoding="utf-8"))


def pytest_generate_tests(metafunc):
    """A test that takes `name` and `pinned` runs for each entry of its module's PINS file."""
    if "pinned" in metafunc.fixturenames:
        pins = read_pins(metafunc.module.PINS)
        metafunc.parametrize(("name", "pinned"), pins.items(), ids=list(pins))


@pytest.fixture(scope="session")
def pins():
    return read_pins


@pytest.fixture(autouse=True)
def short_runs_are_meant():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nf.NoiseperfWarning)
        yield


@pytest.fixture
def release(tmp_path):
    """Work in a copy of the release's files."""
    folder = shutil.copytree(RELEASE, tmp_path / "release")
    with contextlib.chdir(folder):
        yield folder


@pytest.fixture
def release_2(tmp_path):
    """Work in a copy of the second release's files."""
    folder = shutil.copytree(RELEASE.with_name("release-2"), tmp_path / "release")
    with contextlib.chdir(folder):
        yield folder
