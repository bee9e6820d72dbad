import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file
from torch import distributed


@pytest.fixture
def two_ranks(request, tmp_path):
    """What `work(folder)`, in the test's own file, returns in two gloo processes on loopback."""
    shared = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "MASTER_ADDR": "127.0.0.1",
        "WORLD_SIZE": "2",
    }
    workers = [
        subprocess.Popen(
            [sys.executable, __file__, request.path, rank, tmp_path],
            env=shared | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(180) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return [load_file(tmp_path / f"{rank}.safetensors") for rank in "01"]


def run_rank(test_file, rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group("gloo", store=store, rank=int(rank), world_size=2)
    save_file(runpy.run_path(test_file)["work"](folder), folder / f"{rank}.safetensors")
    store.set(f"saved {rank}", "")
    store.wait(["saved 0", "saved 1"])
    # No teardown: when DDP drops the last reference to a gloo group, torch 2.13 joins the group's
    # threads while it holds the GIL, which they need to free their tensors.
    os._exit(0)


if __name__ == "__main__":
    run_rank(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
