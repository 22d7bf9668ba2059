"""What users install, in clean environments outside the checkout. It downloads dependencies."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv", "--quiet")
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
# Each job in jobs.py, with the extras that its page of the manual names.
JOBS = {
    "images": "images",
    "onnx": "images,onnx",
    "files": "files",
    "tiff": "files,images,onnx",
    "hub": "images,models,onnx",
    "embed": "images,models,onnx",
    "evaluate": "evaluate,images,onnx",
    "video": "images,onnx,video",
    "cluster": "cli,cluster,images,onnx",
}


class User:
    """A folder of inputs and an environment. Their paths stay, so that code compiles only once."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "env" / "bin"
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | {
            "NUMBA_CACHE_DIR": str(folder / "kernels"),
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "HF_HOME": str(folder / "hub"),
            "HF_HUB_OFFLINE": "1",
        }

    def run(self, *command, status=0):
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def install(self, requirement, with_pip=False):
        self.run(*UV, "venv", "--clear", "--python", sys.executable, "env")
        if with_pip:
            pip = (sys.executable, "-m", "pip", "--python", "env")
            self.run(*pip, "install", "--no-compile", requirement)
        else:
            self.run(*UV, "pip", "install", "--python", "env", requirement)

    def job(self, name):
        self.run(self.bin / "python", "jobs.py", name)

    def boxcull(self, arguments, status=0):
        return self.run(self.bin / "boxcull", *arguments.split(), status=status)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    for name in ("examples/coffee.png", "examples/coffee-yolov8n.npz", "tests/packaging/jobs.py"):
        shutil.copy(ROOT / name, folder)
    return User(folder)


@pytest.fixture(scope="module")
def built(user):
    user.run(*UV, "build", "--sdist", "--wheel", "--out-dir", "dist", ROOT)
    [wheel], [sdist] = user.folder.glob("dist/*.whl"), user.folder.glob("dist/*.tar.gz")
    return {"wheel": wheel, "sdist": sdist}


@pytest.fixture(scope="module")
def model(user, built):
    user.install(f"{built['wheel']}[models]")
    user.job("model")


def files_in_git(folder):
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    return set(subprocess.check_output(command, cwd=folder, text=True).splitlines())


def install_from(source, extras, user, built):
    address = f"git+{ROOT.as_uri()}" if source == "git" else built[source].as_uri()
    user.install(f"boxcull{extras} @ {address}", with_pip=source == "git")


def test_the_wheel_holds_the_package_alone(built):
    with zipfile.ZipFile(built["wheel"]) as wheel:
        names = wheel.namelist()
    assert {name for name in names if ".dist-info/" not in name} == files_in_git(ROOT / "src")
    assert any(name.endswith("/LICENSE") for name in names)


def test_the_sdist_holds_nothing_that_git_ignores(built):
    with tarfile.open(built["sdist"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names - files_in_git(ROOT) == {"PKG-INFO"}


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_core_alone(user, built, source):
    install_from(source, "", user, built)
    user.job("core")


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_command_with_all_extras(user, built, model, source):
    install_from(source, "[all]", user, built)
    assert "cup" in user.boxcull(f"detect coffee.png -m model.onnx --draw {source}.jpg").stdout
    assert (user.folder / f"{source}.jpg").stat().st_size


def test_the_command_names_an_install_that_mends_it(user, built):
    install_from("wheel", "", user, built)
    [line] = user.boxcull("--help", status=1).stderr.splitlines()
    user.run(*UV, *shlex.split(line.partition(": run ")[2]), "--python", "env")
    assert "cup" in user.boxcull("postprocess coffee-yolov8n.npz").stdout


@pytest.mark.parametrize(("job", "extras"), JOBS.items())
def test_the_named_extras_are_enough(user, built, model, job, extras):
    install_from("wheel", f"[{extras}]", user, built)
    user.job(job)


def test_every_extra_is_tried_and_is_part_of_all():
    names = sorted({name for extras in JOBS.values() for name in extras.split(",")})
    assert EXTRAS["all"] == [f"boxcull[{','.join(names)}]"]
    assert set(EXTRAS) == {*names, "all"}
