import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from noiseperf.errors import InputError, NoiseperfWarning
from noiseperf.models.trials.journal import Journal


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    for key in "ab":
        journal.append(key, {}, {"f1": 61.5})
    return journal


def test_a_cut_at_any_byte_loses_only_the_last_trial(journal):
    whole = journal.path.read_bytes()
    for end in range(whole.index(b"\n") + 2, len(whole) - 1):
        journal.path.write_bytes(whole[:end])
        journal.append("c", {}, {"f1": 1.0})
        with pytest.warns(NoiseperfWarning, match="line 2: damaged"):
            assert list(journal.read()) == ["a", "c"]


@pytest.mark.parametrize("damage", [b"\xff\x00", b"71.5", b'"x"}, "y": {"z": 1'])
def test_damage_inside_a_line_is_never_read_as_a_score(journal, damage):
    journal.path.write_bytes(journal.path.read_bytes().replace(b"61.5", damage, 1))
    with pytest.warns(NoiseperfWarning, match="line 1"):
        assert journal.read() == {"b": {"f1": 61.5, "device": "any"}}


def test_a_later_format_is_refused_and_left_alone(journal):
    journal.path.write_text(text := json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="upgrade"):
        journal.read()
    assert journal.path.read_text() == text


def test_a_full_disk_names_the_file_and_keeps_the_rest(journal, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*run the same command again.*journal.jsonl"):
        journal.append("c", {}, {})
    assert {"a", "b"} <= set(journal.read())


def test_writers_side_by_side_lose_nothing(journal):
    def write(key):
        Journal(journal.path).append(str(key), {}, {"padding": "x" * 20_000})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(40)))
    assert len(journal.read()) == 42
