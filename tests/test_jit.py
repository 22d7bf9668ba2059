"""The disk cache, tried on a tiny package that holds copies of jit.py and kernel_cache.py."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from boxcull import jit, kernel_cache

HELPER = """
from tiny.jit import inline

@inline
def step():
    return {}
"""
KERNELS = """
from tiny.helper import step
from tiny.jit import kernel

@kernel
def advance(x):
    return x + step()
"""
PROGRAM = """
from tiny.kernels import advance
print(advance({}), "cached" if advance.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "tiny"
    folder.mkdir()
    for source in map(Path, (jit.__file__, kernel_cache.__file__)):
        (folder / source.name).write_text(source.read_text().replace("from boxcull.", "from tiny."))
    (folder / "__init__.py").touch()
    (folder / "helper.py").write_text(HELPER.format(1))
    (folder / "kernels.py").write_text(KERNELS)
    return folder


def advance(package, value=10, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | variables
    command = [sys.executable, "-B", "-c", PROGRAM.format(value)]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, check=False
    )
    assert done.stderr == ""
    return done.stdout.strip()


def compiled_files(package):
    return list(package.rglob("*.nbc"))


def test_an_edit_to_a_helper_in_another_file_never_serves_old_code(package):
    assert advance(package) == "11 compiled"
    assert advance(package) == "11 cached"
    helper = package / "helper.py"
    before = helper.stat()
    helper.write_text(HELPER.format(2))
    # The same size and time, as an installer may leave them.
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert advance(package) == "12 compiled"
    assert len(compiled_files(package)) == 1


def test_each_signature_gets_its_own_code(package):
    assert advance(package, 10) == "11 compiled"
    assert advance(package, 0.5) == "1.5 compiled"
    assert advance(package, 10) == "11 cached"


def test_a_truncated_cache_file_is_compiled_again(package):
    advance(package)
    [file] = compiled_files(package)
    file.write_bytes(file.read_bytes()[:100])
    assert advance(package) == "11 compiled"


def test_kernels_work_with_no_writable_cache_folder(package):
    # A file where each folder belongs stops root too, which permissions would not.
    blocker = package / "__pycache__"
    blocker.touch()
    assert advance(package, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == "11 compiled"
    assert not compiled_files(package.parent)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
def test_each_processor_gets_its_own_code(package):
    assert advance(package) == "11 compiled"
    for name, features in [("x86-64", ""), ("nocona", ""), ("nocona", "-sse3")]:
        assert advance(package, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features) == "11 compiled"
    assert advance(package) == "11 cached"


@pytest.mark.parametrize(
    "change",
    [
        "sys.modules['numba.core.caching'] = None; del numba.core.caching",
        "del caching.InTreeCacheLocator",
        "caching.Cache.__init__ = lambda self, function, more: None",
        "caching.Cache._index_key = lambda self: None",
    ],
)
def test_kernels_work_uncached_when_numba_moves_its_internals(package, change):
    # The first compilation loads the parts of Numba that use these names themselves.
    start = "import sys, numba; from numba.core import caching; numba.njit(lambda: 0)()"
    (package / "__init__.py").write_text(f"{start}; {change}")
    assert advance(package) == "11 compiled"
    assert not compiled_files(package)
