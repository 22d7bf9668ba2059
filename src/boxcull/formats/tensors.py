"""A model's raw outputs, as `numpy.save` and `numpy.savez` store them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from boxcull.arrays import Array, as_numbers
from boxcull.limits import ARCHIVE_BYTES

_SIGNATURES = (b"\x93NUMPY", b"PK\x03\x04", b"PK\x05\x06")
_CURE = "save the model's output with numpy.save(path, output) or numpy.savez(path, *outputs)"


def read_outputs(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The array of a .npy file, or those of a .npz file by name, in order. Nothing is unpickled."""
    with Path(path).open("rb") as file:
        if not file.peek(6).startswith(_SIGNATURES):
            raise ValueError(f"{path} is not a .npy or .npz file: {_CURE}")
        with _explaining_failures(path):
            loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"output": loaded}
        else:
            ARCHIVE_BYTES.check(sum(each.file_size for each in loaded.zip.infolist()), str(path))
            with _explaining_failures(path):
                arrays = dict(loaded)
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError(f"{path} is an archive, but not one of NumPy arrays: {_CURE}")
    return {name: as_numbers(array, str(path)) for name, array in arrays.items()}


@contextlib.contextmanager
def _explaining_failures(path: object) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise ValueError(
            f"{path} is damaged, or too large for the memory ({error}): {ARCHIVE_BYTES.cure}"
        ) from None
    # Damage surfaces from zipfile, zlib, tokenize and NumPy, each with its own exceptions.
    except Exception as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                f"{path} holds pickled Python objects, which could run code: {_CURE}"
            ) from None
        raise ValueError(f"{path} is damaged or cut short ({error}): save it again") from None
