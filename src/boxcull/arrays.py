"""Input coercion and its messages. Whatever comes in, kernels see one of a few array types."""

import operator
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from boxcull.limits import BOXES, SIDE

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.int64]
Shape: TypeAlias = tuple[int, int]
ShapeLike: TypeAlias = int | Sequence[int]

FLOAT32, FLOAT64, INT64 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)
NO_LIMIT = sys.maxsize
_QUICK_TO_COPY = 32_768  # Bytes.
_FLOAT32_MAX = float(np.finfo(FLOAT32).max)


def is_tensor(value: object) -> bool:
    # Whoever holds a tensor has imported torch, so we never need to.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def like(result: Array, given: Any) -> Any:
    """Answer a torch tensor with a tensor on its device, and anything else with the array."""
    if type(given) is ndarray or not is_tensor(given):
        return result
    tensor = sys.modules["torch"].from_numpy(result)
    return tensor if given.is_cpu else tensor.to(given.device)


def as_numbers(value: Any, name: str) -> Array:
    """An array of real numbers in native byte order, without a copy where possible."""
    if type(value) is not ndarray:
        if is_tensor(value):
            if value.dtype is sys.modules["torch"].bfloat16:
                value = value.float()
            value = value.numpy(force=True)
        elif isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise ValueError(f"{name} has masked entries: remove or fill them first")
        try:
            value = np.asarray(value)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
        except (RuntimeError, TypeError):
            # NumPy cannot read listed tensors that have gradients, are bfloat16, or are on a GPU.
            if not isinstance(value, list | tuple):
                raise
            return as_numbers([as_numbers(item, name) for item in value], name)
    array: Array = value
    dtype = array.dtype
    if dtype.kind in "fiub" and dtype.isbuiltin == 1:
        return array
    if dtype.kind in "fiub" and not dtype.isbuiltin and dtype.isnative:
        # As after pickling, which is how arrays reach a worker process.
        return array.view(dtype.char)
    if dtype.name == "bfloat16":
        return array.astype(FLOAT32)
    if dtype.kind in "fiub":
        return array.astype(dtype.name)
    if dtype.kind == "O" and all(isinstance(item, int | float | np.number) for item in array.flat):
        # Integers stay integers if they can: as floats, large ids would merge.
        typed = np.array(array.tolist())
        if typed.dtype.kind == "O" and any(abs(item) > sys.float_info.max for item in typed.flat):
            raise ValueError(f"{name} holds a number too large for float64")
        return typed.astype(FLOAT64) if typed.dtype.kind == "O" else as_numbers(typed, name)
    found = "text" if dtype.kind in "US" else f"values of type {dtype}"
    raise ValueError(f"{name} must hold real numbers, not {found}")


def for_kernel(array: Array, dtype: np.dtype[Any] | None = None) -> Array:
    """The array as C-ordered, aligned and writeable; Numba compiles anew for any other kind."""
    if dtype is not None and array.dtype is not dtype:
        return array.astype(dtype, order="C")
    flags = array.flags
    if flags.carray:
        return array
    if array.nbytes <= _QUICK_TO_COPY or not (flags.c_contiguous and flags.aligned):
        return array.copy()
    # No kernel writes to its input, so large read-only memory needs a new label and no copy.
    interface = array.__array_interface__
    interface["data"] = (interface["data"][0], False)
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def as_floats(value: Any, name: str) -> Floats:
    """float32 and float64 stay, narrower floats become float32, and the rest float64."""
    if type(value) is ndarray and (value.dtype is FLOAT32 or value.dtype is FLOAT64):
        return value if value.flags.carray else for_kernel(value)
    array = as_numbers(value, name)
    return for_kernel(array, FLOAT32 if array.dtype.char in "ef" else FLOAT64)


def as_rows(value: Any, name: str, width: int) -> Floats:
    """An (N, width) array of floats."""
    given = value if type(value) is ndarray else as_numbers(value, name)
    if given.ndim == 2 and len(given) > BOXES.most:
        raise BOXES.refusal(len(given), name)
    rows = as_floats(given, name)
    if rows.ndim == 2 and rows.shape[1] == width:
        return rows
    if rows.shape == (0,):
        return rows.reshape(0, width)
    hint = ""
    if rows.shape == (width,):
        hint = f": wrap a single row in a list, as [{name}]"
    elif rows.ndim == 2 and rows.shape[0] == width:
        hint = f": it looks transposed, so pass {name}.T"
    elif rows.ndim == 2 and rows.shape[1] > width:
        hint = f": if the other columns are scores or classes, pass {name}[:, :{width}]"
        if (width, rows.shape[1]) == (4, 5):
            hint += '; if the fifth is an angle, these are rotated boxes, in the format "cxcywhr"'
    elif rows.ndim == 3:
        hint = f": it looks like a batch, so pass one image's rows, such as {name}[0]"
    raise ValueError(f"{name} must have shape (N, {width}), not {rows.shape}{hint}")


def as_scores(value: Any, count: int, name: str = "scores") -> Floats:
    """One float for each of `count` boxes. The values are not checked here."""
    return _as_column(as_floats(value, name), count, name)


def as_ids(value: Any, count: int, name: str = "class_ids") -> Indices:
    """One whole number for each of `count` boxes."""
    given = _as_column(as_numbers(value, name), count, name)
    if given.dtype.kind == "f":
        wide = given.astype(FLOAT64)
        whole = (np.floor(wide) == wide) & (np.abs(wide) < 2.0**63)
        if np.count_nonzero(whole) < count:
            row = whole.argmin()
            raise ValueError(
                f"{name}[{row}] is {given[row]}, not a whole number: "
                "is this a column of scores or coordinates?"
            )
    return for_kernel(given, INT64)


def as_index(index: Any) -> slice | Array:
    """What picks rows and keeps their axis, from an integer, a slice, indices or a boolean mask."""
    if isinstance(index, slice):
        return index
    # `labels == "dog"` compares a list, and its False would pass for a mask of one row.
    if isinstance(index, bool | str):
        raise TypeError(
            f"rows are picked by number or by a mask, not by {index!r}: for one class, "
            'write detections[[label == "dog" for label in detections.labels]]'
        )
    rows = as_numbers(index, "the index")
    rows = rows if rows.ndim else rows[None]
    if rows.ndim != 1:
        raise IndexError(f"the index must have one dimension, not shape {rows.shape}")
    return rows if rows.size else rows.astype(int)


def are_plain(boxes: Any, scores: Any, class_ids: Any) -> bool:
    """Whether `as_rows`, `as_scores` and `as_ids` would pass these through, told in one call."""
    return (
        type(boxes) is type(scores) is ndarray
        and boxes.dtype is scores.dtype is FLOAT32
        and scores.ndim == 1
        and boxes.shape == (len(scores), 4)
        and boxes.flags.carray
        and scores.flags.carray
        and (
            class_ids is None
            or (
                type(class_ids) is ndarray
                and class_ids.dtype is INT64
                and class_ids.ndim == 1
                and len(class_ids) == len(scores)
                and class_ids.flags.carray
            )
        )
    )


def are_plain_boxes(a: Any, b: Any) -> bool:
    """Whether `as_rows` would pass both through as upright boxes, and in one precision."""
    return (
        type(a) is type(b) is ndarray
        and (a.dtype is b.dtype is FLOAT32 or a.dtype is b.dtype is FLOAT64)
        and a.ndim == b.ndim == 2
        and a.shape[1] == b.shape[1] == 4
        and a.flags.carray
        and b.flags.carray
    )


def _as_column(array: Array, count: int, name: str) -> Array:
    if array.shape == (count,):
        return array
    if array.shape == (count, 1):
        return array.reshape(count)
    hint = ""
    if array.ndim == 2 and len(array) == count:
        hint = ": from a score for each class, take max(axis=1) and argmax(axis=1)"
    raise ValueError(
        f"{name} must have shape ({count},), one for each box, not {array.shape}{hint}"
    )


def all_finite(values: Array) -> bool:
    # Several times quicker than all() when small.
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)


def require_finite(values: Floats, name: str) -> None:
    if not all_finite(values):
        row = np.argwhere(~np.isfinite(values))[0][0]
        raise ValueError(
            f"{name}[{row}] is {values[row].tolist()}, but NaN and infinity are not allowed: "
            "look for an overflow or a division by zero where it was computed"
        )


def exceeds(scores: Floats, threshold: float | Floats) -> Array:
    """Which scores are above the threshold, once that is rounded to their type."""
    if type(threshold) is float and not _FLOAT32_MAX < abs(threshold) < np.inf:
        return scores > threshold
    # Too large a threshold rounds to infinity, which divides the scores in the same way.
    with np.errstate(over="ignore"):
        return scores > np.asarray(threshold, scores.dtype)


def as_shape(value: ShapeLike, name: str) -> Shape:
    """(height, width), from one side, a pair, or an image's (height, width, channels)."""
    try:
        sides = [value, value] if isinstance(value, int | np.integer) else list(value)
        sizes = [operator.index(side) for side in sides]
    except TypeError:
        raise ValueError(f"{name} must be (height, width) in whole pixels, not {value!r}") from None
    if len(sizes) == 3 and sizes[2] <= 4:
        del sizes[2]
    if len(sizes) != 2:
        raise ValueError(
            f"{name} must be (height, width) or an image's (height, width, channels), not "
            f"{tuple(sizes)}: from a tensor's shape, pass the height and width alone"
        )
    if min(sizes) < 1:
        raise ValueError(f"{name} must be at least 1 x 1, not {tuple(sizes)}")
    SIDE.check(max(sizes), name)
    return sizes[0], sizes[1]


def as_number(value: Any, name: str) -> float:
    try:
        number = float("nan" if isinstance(value, str | bytes | bool) else value)
    except (TypeError, ValueError, OverflowError):
        number = float("nan")
    if number != number:
        raise ValueError(f"{name} must be a number, not {value!r}")
    return number


def as_fraction(value: Any, name: str) -> float:
    """A number from 0 to 1."""
    number = value if type(value) is float else as_number(value, name)
    if 0.0 <= number <= 1.0:
        return number
    hint = f": for {number:g}%, pass {number / 100:g}" if 1 < number <= 100 else ""
    raise ValueError(f"{name} must be from 0 to 1, not {value}{hint}")


def as_limit(value: Any, name: str) -> int:
    """A cap on a count; None means no cap."""
    if value is None:
        return NO_LIMIT
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and value >= 0:
        return min(int(value), NO_LIMIT)
    raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")


def as_flag(value: Any, name: str) -> bool:
    """True or False; None counts as False. The text "false" would otherwise be true."""
    if value is None or isinstance(value, int | np.bool):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")
