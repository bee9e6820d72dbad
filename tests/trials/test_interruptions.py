"""Real processes, really killed: the curves must equal those of an undisturbed local run."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest

import noiseperf as nf

SETTINGS = {"noise": "uni,f12", "levels": "0:1:0.2", "epochs": 1}
FLAGS = [f"--{name}={value}" for name, value in SETTINGS.items()]

pytestmark = [
    pytest.mark.filterwarnings("ignore::noiseperf.errors.NoiseperfWarning"),
    pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals"),
]


@pytest.fixture(scope="module")
def undisturbed():
    return scores(nf.study(jobs=1, **SETTINGS).curves)


def scores(curves):
    return curves[["noise", "level", "f1", "noisy_f1", "token_noise"]].round(6)


@contextmanager
def started(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def journalled(folder):
    path = folder / "journal.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("stop", ["ctrl-c", "kill -9"])
def test_a_stopped_study_leaves_no_worker_and_resumes(tmp_path, undisturbed, stop):
    with started("noiseperf", "study", "--out", tmp_path, "--jobs=2", *FLAGS) as study:
        wait_until(lambda: journalled(tmp_path) >= 2)
        workers = psutil.Process(study.pid).children()
        if stop == "ctrl-c":
            os.killpg(study.pid, signal.SIGINT)
            assert study.wait() == 130
            assert "Traceback" not in study.stderr.read()
        else:
            study.kill()
        wait_until(lambda: not any(map(alive, workers)))
    finished = journalled(tmp_path)
    resumed = nf.study(out=tmp_path, jobs=1, **SETTINGS)
    assert (resumed.trials_reused, resumed.trials_run) == (finished, 12 - finished)
    pd.testing.assert_frame_equal(scores(resumed.curves), undisturbed)


def test_two_studies_at_once_in_one_folder(tmp_path, undisturbed):
    with started("noiseperf", "study", "--out", tmp_path, "--jobs=1", *FLAGS) as other:
        wait_until(lambda: journalled(tmp_path) >= 1)
        nf.study(out=tmp_path, jobs=1, **SETTINGS)
        assert other.wait() == 0
    pd.testing.assert_frame_equal(scores(nf.read_curves(tmp_path)), undisturbed)
    assert nf.study(out=tmp_path, **SETTINGS).trials_run == 0


def test_a_dask_cluster_that_loses_a_worker(tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    local.append(f"--scheduler-file={file}")
    worker = ["dask", "worker", *local, "--nthreads=1", "--no-nanny"]
    with (
        started("dask", "scheduler", *local, "--port=0"),
        started(*worker) as doomed,
        distributed.Client(scheduler_file=str(file), timeout=120) as client,
    ):
        client.wait_for_workers(1, timeout=120)

        def kill_midway(done, total):
            if done == 4:
                doomed.kill()

        # The second worker joins late, and the first, which got the corpus, dies.
        with started(*worker):
            address = client.scheduler.address
            result = nf.study(scheduler=address, progress=kill_midway, **SETTINGS)
        assert doomed.wait() == -signal.SIGKILL
    pd.testing.assert_frame_equal(scores(result.curves), undisturbed)
