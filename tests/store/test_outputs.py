import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
from filelock import FileLock

from noiseperf.errors import InputError
from noiseperf.store.files import replacing, write_text
from noiseperf.store.outputs import Outputs

FIXTURES = Path(__file__).parents[1] / "fixtures"


def write(paths, text="ours", command="study", **options):
    with Outputs(command, paths, **options).writing():
        for path in paths:
            write_text(path, text)


def test_only_unchanged_files_of_the_same_command_are_replaced(tmp_path):
    table = tmp_path / "run" / "suspects.csv"
    write([table])
    write([table], "again")
    with pytest.raises(InputError, match="not from this command"):
        write([table], command="compare")
    table.write_text("annotated")
    with pytest.raises(InputError, match="changed after it was written"):
        write([table])
    assert table.read_text() == "annotated"
    write([table], force=True)
    assert table.read_text() == "ours"


def test_a_moved_folder_is_still_known(tmp_path):
    write([tmp_path / "a" / "curves.csv"])
    (tmp_path / "a").rename(tmp_path / "b")
    write([tmp_path / "b" / "curves.csv"], "again")
    assert (tmp_path / "b" / "curves.csv").read_text() == "again"


def test_force_spares_an_input(tmp_path):
    write([path := tmp_path / "matrix.csv"])
    with pytest.raises(InputError, match="is an input"):
        write([path], inputs=[path], force=True)


def test_an_edit_during_the_run_is_kept(tmp_path):
    write([path := tmp_path / "matrix.csv"])
    outputs = Outputs("study", [path])
    path.write_text("edited meanwhile")
    with pytest.raises(InputError, match="changed"), outputs.writing():
        path.write_text("ours")


def test_a_failed_run_leaves_no_old_report_and_can_run_again(tmp_path):
    table, report = paths = [tmp_path / "curves.csv", tmp_path / "report.html"]
    write(paths)
    with pytest.raises(KeyboardInterrupt), Outputs("study", paths).writing():
        write_text(table, "newer")
        raise KeyboardInterrupt
    assert not report.exists()
    write(paths)
    assert report.read_text() == "ours"


def test_a_failed_forced_run_does_not_claim_the_users_file(tmp_path):
    (path := tmp_path / "matrix.csv").write_text("theirs")
    with pytest.raises(OSError), Outputs("study", [path], force=True).writing():
        raise OSError
    with pytest.raises(InputError, match="would be lost"):
        write([path])


@pytest.mark.parametrize("release", ["release-1", "release-2"])
def test_only_the_journal_tells_a_folder_that_never_had_a_ledger(tmp_path, release):
    shutil.copy(FIXTURES / release / "comparison" / "journal.jsonl", tmp_path)
    epochs, table = tmp_path / "epochs.csv", tmp_path / "table.tex"
    epochs.write_text("old")
    table.write_text("old")
    with pytest.raises(InputError, match=r"table\.tex is not from this command"):
        write([table], command="compare")
    refused = pytest.raises(InputError, match="would be lost")
    with nullcontext() if release == "release-1" else refused:
        write([epochs], command="compare")
    assert epochs.read_text() == ("ours" if release == "release-1" else "old")


KILLED = """
import os, signal, sys
from pathlib import Path
from noiseperf.store.files import replacing
from noiseperf.store.outputs import Outputs

path, renames, replace = Path(sys.argv[1]), int(sys.argv[2]), Path.replace

def counted(*paths):
    global renames
    if (renames := renames - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(*paths)

Path.replace = counted
with Outputs("study", [path]).writing(), replacing(path) as scratch:
    scratch.write_text("newer")
"""


@pytest.mark.parametrize("renames", range(3))
def test_after_a_kill_an_edit_is_kept_a_rerun_works_and_no_scratch_stays(tmp_path, renames):
    write([path := tmp_path / "labels.csv"])
    killed = subprocess.run([sys.executable, "-c", KILLED, path, str(renames)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.rglob(".noiseperf-*"))
    left = path.read_text()
    path.write_text("corrected by hand")
    with pytest.raises(InputError, match="changed after it was written"):
        write([path])
    path.write_text(left)
    write([path], "again")
    assert path.read_text() == "again"
    assert not list(tmp_path.rglob(".noiseperf-*"))


def test_a_long_write_holds_up_nobody_and_spares_an_edit_made_meanwhile(tmp_path):
    write([path := tmp_path / "predicted.csv"])
    refused = pytest.raises(InputError, match="changed after")
    with refused, Outputs("study", [path]).writing(), replacing(path) as scratch:
        write([tmp_path / "other.csv"])
        assert scratch.exists()
        path.write_text("edited meanwhile")
    with pytest.raises(InputError, match="changed after"):
        write([path])
    assert path.read_text() == "edited meanwhile"


def test_a_wait_for_a_lock_is_announced(tmp_path, caplog):
    lock = FileLock(tmp_path / ".noiseperf" / "lock", thread_local=False)
    lock.acquire()
    caplog.handler.addFilter(lambda record: lock.release() or True)
    write([tmp_path / "a.csv"])
    assert "Waiting for another noiseperf command" in caplog.text


def test_a_place_that_cannot_be_written_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=OSError(30, "Read-only")))
    with pytest.raises(InputError, match=r"nothing can be written in .*Read-only"):
        Outputs("train", [tmp_path / "model" / "noiseperf.json"])


def test_an_unknown_plot_format_is_refused(tmp_path, run):
    result = run("study", "--out", tmp_path / "out", "--plot-format", "jpeg")
    assert "give png, svg or pdf" in result.err
    assert not (tmp_path / "out").exists()
