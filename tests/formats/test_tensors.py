import pickle
import zipfile

import numpy as np
import pytest

from boxcull.formats.tensors import read_outputs

OUTPUT = np.arange(600, dtype=np.float32).reshape(1, 6, 100)


class Trap:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


@pytest.mark.parametrize(
    "stored", [OUTPUT, OUTPUT.astype("f2"), OUTPUT.astype(">f4"), np.asfortranarray(OUTPUT)]
)
def test_npy_keeps_its_values_and_precision(tmp_path, stored):
    np.save(tmp_path / "output.npy", stored)
    [read] = read_outputs(tmp_path / "output.npy").values()
    np.testing.assert_array_equal(read, OUTPUT)
    assert read.dtype == stored.dtype.newbyteorder("=")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_keeps_its_order(tmp_path, save):
    save(tmp_path / "outputs.npz", z=OUTPUT, a=OUTPUT[0])
    read = read_outputs(tmp_path / "outputs.npz")
    assert [(name, array.ndim) for name, array in read.items()] == [("z", 3), ("a", 2)]


@pytest.mark.parametrize("save", [np.save, np.savez, lambda file, item: pickle.dump(item, file)])
def test_nothing_is_unpickled(tmp_path, save):
    with (tmp_path / "output").open("wb") as file:
        save(file, np.array([Trap(tmp_path / "sprung")]))
    with pytest.raises(ValueError, match=r"(pickled|not a \.npy).*numpy\.save"):
        read_outputs(tmp_path / "output")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_a_file_cut_anywhere_is_refused(tmp_path, save):
    path = tmp_path / "output"
    with path.open("wb") as file:
        save(file, OUTPUT)
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"output is (damaged or cut short|not a \.npy)"):
            read_outputs(path)


def test_a_pytorch_archive_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "output.pt", "w") as archive:
        archive.writestr("output/data.pkl", b"\x80\x02.")
    with pytest.raises(ValueError, match="not one of NumPy arrays"):
        read_outputs(tmp_path / "output.pt")


def test_text_is_refused(tmp_path):
    np.save(tmp_path / "names.npy", ["cat"])
    with pytest.raises(ValueError, match=r"names\.npy must hold real numbers, not text"):
        read_outputs(tmp_path / "names.npy")
