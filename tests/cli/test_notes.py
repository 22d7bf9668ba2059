import os
import subprocess
import sys


def test_compiling_is_announced_once_and_only_when_it_happens(folder):
    command = [sys.executable, "-m", "boxcull", "postprocess", "output.npy"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert (first.stderr.count("Compiling"), second.stderr.count("Compiling")) == (1, 0)
    assert first.stdout == second.stdout
