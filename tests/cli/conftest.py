import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from onnx import save
from PIL import Image
from rich.console import Console

from boxcull.cli import main
from boxcull.cli.app import app
from tests.recorded import EXAMPLES, recorded_model, recorded_output


class Outcome(NamedTuple):
    status: int
    out: str
    notes: list[str]

    @property
    def records(self):
        assert self.status == 0, self.notes
        return json.loads(self.out)["images"]

    @property
    def error(self):
        """The one line of a failure."""
        assert (self.status != 0, self.out) == (True, "")
        [line] = [note for note in self.notes if not note.startswith("Assuming")]
        assert line.startswith("error: ")
        return line


@pytest.fixture(scope="session")
def recorded():
    return recorded_output()


@pytest.fixture
def folder(tmp_path, monkeypatch, recorded):
    """The working folder: the photo, its output, and a model that always gives that output."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "coffee.png", "photo.png")
    np.save("output.npy", recorded)
    save(recorded_model(), "model.onnx")
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    def run(line):
        # The console that prints help falls silent for good after a closed pipe.
        app.console = Console()
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        # Whether a kernel is compiled depends on the tests that came before.
        return Outcome(status, out, [n for n in err.splitlines() if not n.startswith("Compiling")])

    return run


@pytest.fixture
def photos(folder):
    """Twelve images, each of a size of its own, with names that recur in their folders."""
    paths = [Path("in", place, f"{n}.png") for place in ("a", "b", "b/c") for n in range(4)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (100 + 7 * number, 90), (20 * number, 0, 0)).save(path)
    return [path.as_posix() for path in paths]
