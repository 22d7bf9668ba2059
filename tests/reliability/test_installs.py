"""A copy of the package, with a cache of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import boxcull

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

PROGRAM = """
import os, sys
import numba, numpy as np
from numba.core import event

if sys.argv[1] == "guest" and os.getuid() == 0:
    # Permissions do not bind root. Python may lie in root's folder, so it loads its parts first.
    import concurrent.futures.thread, pkgutil, uuid
    numba.njit(lambda values: values[0] + 1)(np.ones(1))
    os.setgroups([]), os.setgid(65534), os.setuid(65534)

import boxcull

boxes = np.float32([[0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
with event.install_recorder("numba:compile") as recorder:
    kept = boxcull.nms(boxes, np.float32([0.5, 0.9, 0.7])).tolist()
assert boxcull.__file__.startswith(os.getcwd())
print(kept, "compiled" if recorder.buffer else "cached")
"""


@pytest.fixture
def install():
    # Not tmp_path, which other users cannot enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        cold = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(boxcull.__file__).parent, folder / "boxcull", ignore=cold)
        yield folder


def start(install, user="owner", home="/nonexistent"):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM, user],
        cwd=install,
        env=environment | {"HOME": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def answer(process):
    return process.communicate(timeout=300)[0].strip()


def make_read_only(install):
    for path in (install, *install.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)


def test_processes_fill_a_cold_cache_at_once_and_it_serves_when_read_only(install):
    answers = list(map(answer, [start(install) for _ in range(3)]))
    assert set(answers) - {"[1, 2] cached"} == {"[1, 2] compiled"}
    assert not list(install.rglob("*.part"))
    make_read_only(install)
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        guests = [start(install, "guest"), start(install, "guest", home)]
        assert list(map(answer, guests)) == ["[1, 2] cached"] * 2


def test_a_read_only_install_with_no_cache_and_no_home_folder(install):
    make_read_only(install)
    assert answer(start(install, "guest")) == "[1, 2] compiled"
    assert not list(install.rglob("*.nbc"))
