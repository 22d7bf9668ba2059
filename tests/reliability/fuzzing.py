"""Seeded damage to valid input, and the rule for what may come of it.

BOXCULL_FUZZ=20 runs 20 times as many cases.
"""

import collections
import copy
import faulthandler
import os
import re
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

import boxcull

EXTREMES = [0, -0.0, -1, 1, 0.5, 1e-45, 1e-20, 65504, 1e9, 1e19, 3e38, -3e38, 1e300, -1e308]
NUMBERS = [*EXTREMES, np.nan, np.inf, -np.inf, 2**31, 2**53 + 1, 2**63, -(2**63), 10**400]
STRAYS = [None, True, "", "a", "0.5", "孛\n", [], [[]], [None], [1, [2]], {}, {"a": 1}]
_TOKENS = [b"", b"-1", b"0", b"1e999", b"1e308", b"nan", b"9" * 30, b"x", b'"', b"[]", b"\xff"]
_MARKS = [bytes([code]) for code in b"\0\n\r\t ,;\"'[]{}:=#-.\\"]
_PATIENCE_SECONDS = 300  # A case may compile kernels on a busy machine.
_SOURCE = Path(boxcull.__file__).parent


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def fuzz(case, rounds):
    """Each `case(rng)` must return or be refused clearly, and both must happen."""
    outcomes, faults = collections.Counter(), {}
    for seed in range(rounds * int(os.environ.get("BOXCULL_FUZZ", "1"))):
        # No signal can interrupt a kernel, so a hang ends the process, and shows where it was.
        faulthandler.dump_traceback_later(_PATIENCE_SECONDS, exit=True, file=sys.__stderr__)
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                case(np.random.default_rng(seed))
            outcomes["answered"] += 1
        except Exception as error:
            outcomes["refused"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            place = [f for f in frames if _SOURCE in Path(f.filename).parents][-1:] or frames[-1:]
            if not _is_clear(error, place[0]):
                where = f"{Path(place[0].filename).name}:{place[0].lineno} {type(error).__name__}"
                faults.setdefault(where, f"seed {seed}: {where}: {error!s:.150}")
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert not faults, "\n".join(faults.values())
    assert outcomes.keys() == {"answered", "refused"}


def _is_clear(error, frame):
    """One that boxcull words itself, and does not just let through from NumPy or Python."""
    if isinstance(error, OSError):
        return bool(str(error))
    return isinstance(error, ValueError | TypeError) and frame.line.startswith("raise")


def damaged_array(rng, array):
    """Mostly with odd values or an odd layout; sometimes no array of that shape at all."""
    array, kind = np.array(array), rng.integers(10)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if kind < 3 and array.size:
            values = np.array(pick(rng, [*EXTREMES, np.nan, np.inf, -np.inf]), float)
            array.flat[rng.integers(array.size, size=pick(rng, [1, 3, array.size]))] = values
        elif kind < 5:
            array = (array * float(pick(rng, EXTREMES))).astype(array.dtype)
        elif kind == 5:
            array = array.astype(pick(rng, ["f2", "f8", ">f4", "i4", "u1", "u8", "?", "c8", "O"]))
        elif kind == 6:
            return pick(rng, [np.asfortranarray(array), array[::-1], array.tolist()])
        elif kind < 9:
            cuts = [array[:0], array[1:], array[..., :0], array[..., 1:], array[..., :1]]
            return pick(rng, [*cuts, array.T, array[None], array.ravel()])
        else:
            return pick(rng, STRAYS + NUMBERS)
    return array


def damaged_value(rng, value):
    """A copy of a JSON document, with one part replaced, removed or repeated."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.12:
        return pick(rng, STRAYS + NUMBERS)
    value = copy.copy(value)
    key, kind = (
        pick(rng, list(value) if isinstance(value, dict) else range(len(value))),
        rng.random(),
    )
    if kind < 0.07:
        del value[key]
    elif kind < 0.1 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = damaged_value(rng, value[key])
    return value


def damaged_bytes(rng, content):
    at, kind = rng.integers(pick(rng, [len(content), min(len(content), 200)])), rng.integers(8)
    if kind == 0:
        return content[:at]
    if kind == 1:
        return content[:at] + content[rng.integers(len(content)) :]
    if kind == 2:
        return content[:at] + rng.bytes(1) + content[at + 1 :]
    if kind == 3:
        return content[:at] + pick(rng, _MARKS) + content[at + rng.integers(2) :]
    word = pick(rng, list(re.finditer(rb"[\w.]+|$", content)))
    return content[: word.start()] + pick(rng, _TOKENS) + content[word.end() :]


def assert_sound(found):
    """What every Detections promises."""
    assert found.boxes.shape == (len(found), 4)
    assert (found.boxes[:, 2:] >= found.boxes[:, :2]).all(), "a box is inside out"
    for name in ("boxes", "scores", "keypoints", "rotated_boxes"):
        if (column := getattr(found, name)) is not None:
            assert len(column) == len(found)
            assert np.isfinite(column).all(), f"{name} are not finite"
