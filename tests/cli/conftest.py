import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save
from PIL import Image

from boxcull.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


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
    """YOLOv8n's output for a photo, 400 high and 600 wide, of a cup on a table."""
    return np.load(EXAMPLES / "coffee-yolov8n.npz")["output0"]


@pytest.fixture
def folder(tmp_path, monkeypatch, recorded):
    """The working folder: the photo, its output, and a model that always gives that output."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "coffee.png", "photo.png")
    np.save("output.npy", recorded)
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(recorded))],
        "recorded",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, (1, 3, 640, 640))],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, recorded.shape)],
    )
    opsets = [helper.make_opsetid("", 17)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    def run(line):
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
