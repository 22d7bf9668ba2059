import pickle
import sys

import huggingface_hub
import pytest
from huggingface_hub import errors

from boxcull import Detector
from boxcull.cli import main
from tests.detector.test_heads import ROWS, model


@pytest.fixture(autouse=True)
def asked(monkeypatch, tmp_path):
    (tmp_path / "cached.onnx").write_bytes(model(ROWS))
    requests = []

    def download(repo, file, *, revision):
        requests.append((repo, file, revision))
        return str(tmp_path / "cached.onnx")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return requests


@pytest.mark.parametrize(
    ("address", "file", "revision"),
    [
        ("hf://me/cups/best.onnx", "best.onnx", None),
        ("hf://me/cups@v2/onnx/best.onnx", "onnx/best.onnx", "v2"),
        ("hf://me/cups@refs%2Fpr%2F1/best.onnx", "best.onnx", "refs/pr/1"),
        ("hf://me/cups/best.onnx@refs/pr/1", "best.onnx", "refs/pr/1"),
    ],
)
def test_the_named_file_is_fetched(asked, address, file, revision):
    assert pickle.loads(pickle.dumps(Detector(address))).head == "end2end"
    assert main(["inspect", address]) == 0
    assert asked == [("me/cups", file, revision)] * 3


@pytest.mark.parametrize(
    "name",
    ["hf://a/b", "hf://a/b/c.pt", "hf://a/b@1/c.onnx@2", "hf://a/b/../c.onnx", "a/b/c.onnx"],
)
def test_nothing_else_is(asked, name):
    with pytest.raises((ValueError, FileNotFoundError), match=r"write hf://|does not exist"):
        Detector(name)
    assert asked == []


@pytest.mark.parametrize(
    ("kind", "cure"),
    [
        (errors.GatedRepoError, "accept its terms"),
        (errors.RepositoryNotFoundError, "repository's name"),
        (errors.RevisionNotFoundError, "check the revision"),
        (errors.EntryNotFoundError, "no such file"),
        (errors.LocalEntryNotFoundError, "not cached"),
    ],
)
def test_a_failure_names_its_cure(monkeypatch, kind, cure):
    def fail(*_, **__):
        raise kind.__new__(kind)  # Their arguments differ between versions.

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(OSError, match=f"^cannot get 'hf://a/b/c.onnx': .*{cure}"):
        Detector("hf://a/b/c.onnx")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ModuleNotFoundError, match="from the models extra"):
        Detector("hf://a/b/c.onnx")
