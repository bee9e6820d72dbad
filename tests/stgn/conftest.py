import os
import subprocess
import sys

import pytest
from safetensors.torch import load_file


@pytest.fixture
def two_ranks(request, tmp_path):
    """What two gloo processes on loopback saved. Each runs the test's own file as a script."""
    shared = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "MASTER_ADDR": "127.0.0.1",
        "WORLD_SIZE": "2",
    }
    workers = [
        subprocess.Popen(
            [sys.executable, request.path, rank, tmp_path],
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
