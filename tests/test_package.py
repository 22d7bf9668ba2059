import ast
import importlib
import pkgutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

import boxcull
from boxcull.extras import requires

EXAMPLES = Path(__file__).parents[1] / "examples"
OPTIONAL = ("cv2", "PIL", "onnx", "onnxruntime", "cyclopts", "rich", "torch")
HEAVY = ("numpy", "numba", "llvmlite", "cv2", "PIL", "onnxruntime", "torch")


def python(code, without=()):
    """Run code in a new interpreter, in which the modules `without` cannot be imported."""
    hide = f"""
import sys
class Hide:
    def find_spec(self, name, path, target=None):
        if name in {without!r}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)
sys.meta_path.insert(0, Hide())
"""
    command = [sys.executable, "-c", hide + code]
    return subprocess.run(command, capture_output=True, text=True, cwd=EXAMPLES, check=False)


def test_lazy_exports_are_the_typed_ones():
    tree = ast.parse(Path(boxcull.__file__).read_text())
    block = next(node for node in tree.body if isinstance(node, ast.If))
    typed = {alias.asname: node.module for node in block.body for alias in node.names}
    assert sorted(typed) == sorted(boxcull.__all__) == dir(boxcull)
    for name, module in typed.items():
        assert getattr(boxcull, name) is getattr(importlib.import_module(module), name)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'nmss'"):
        _ = boxcull.nmss


def test_no_submodule_shadows_an_export():
    submodules = {module.name for module in pkgutil.iter_modules(boxcull.__path__)}
    assert "cli" in submodules
    assert not submodules & set(boxcull.__all__)


def test_types_are_declared():
    assert Path(boxcull.__file__).with_name("py.typed").exists()


def test_import_loads_nothing_heavy():
    loaded = python("import boxcull; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if name.startswith("boxcull")] == ["boxcull"]
    assert not set(loaded) & {*HEAVY, *OPTIONAL}


@pytest.mark.parametrize("command", [[], ["detect"], ["postprocess"]])
def test_help_needs_nothing_heavy(command):
    done = python(f"from boxcull.cli import main; sys.exit(main({[*command, '--help']}))", HEAVY)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Usage: boxcull" in done.stdout


def test_the_core_works_without_the_extras():
    code = """
import runpy, boxcull
runpy.run_path("decode_output.py")
print(boxcull.nms([[0, 0, 9, 9], [0, 0, 9, 8]], [0.5, 0.9], 0.5))
"""
    done = python(code, OPTIONAL)
    assert done.stderr == ""
    assert "cup: " in done.stdout
    assert done.stdout.endswith("[1]\n")


@pytest.mark.parametrize(
    ("missing", "extra", "arguments"),
    [
        ("cyclopts", "cli", "--help"),
        ("rich", "cli", "--help"),
        ("cv2", "images", "detect coffee.png --model coffee.png"),
        ("PIL", "images", "postprocess coffee-yolov8n.npz --image coffee.png"),
        ("onnxruntime", "onnx", "detect coffee.png --model coffee.png"),
    ],
)
def test_a_missing_extra_gives_one_line(missing, extra, arguments):
    done = python(f"from boxcull.cli import main; sys.exit(main({arguments.split()}))", (missing,))
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert repr(missing) in line
    assert f"the {extra} extra" in line
    assert 'pip install "' in line


def test_decoding_a_file_needs_only_the_cli_extra():
    code = "from boxcull.cli import main; sys.exit(main(['postprocess', 'coffee-yolov8n.npz']))"
    done = python(code, ("cv2", "PIL", "onnxruntime"))
    assert done.returncode == 0, done.stderr
    assert "cup" in done.stdout


def test_the_cure_for_a_missing_extra_leaves_an_installed_opencv_alone(monkeypatch):
    needs = ["opencv-python-headless>=4; extra == 'images'", "pillow>=11; extra == 'images'"]
    monkeypatch.setattr(metadata, "distributions", lambda name: [SimpleNamespace(requires=needs)])
    with pytest.raises(ModuleNotFoundError, match=r'pip install "pillow>=11"$'), requires("images"):
        raise ModuleNotFoundError(name="PIL")
