"""A Kalman filter for a box that moves and grows at a steady rate.

The centre's x and y, the width and the height are filtered apart. All noise is taken to grow with
the box, so the gains do not depend on its size or its units, and one covariance serves the centre
and one the size.
"""

from typing import Any, NamedTuple

import numpy as np

from boxcull.arrays import Floats
from boxcull.jit import inline

# A filter's numbers: four values, their four rates, and twice a covariance of value and rate.
FILTER_SIZE = 14
_RATES, _COVARIANCES = 4, 8


class Noise(NamedTuple):
    """Variances, as multiples of a measurement's."""

    drift: float  # Of a value, in a frame.
    turning: float  # Of the centre's rate, in a frame.
    growing: float  # Of the size's rate, in a frame.
    first_speed: float  # Of a new track's centre's rate.
    first_growth: float


@inline
def _centred(box: Floats) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = box[0] + 0.0, box[1] + 0.0, box[2] + 0.0, box[3] + 0.0
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1


@inline
def start(state: Floats, box: Floats, noise: Noise) -> None:
    measured = _centred(box)
    for value in range(4):
        state[value], state[_RATES + value] = measured[value], 0.0
    for part, rate in enumerate((noise.first_speed, noise.first_growth)):
        at = _COVARIANCES + 3 * part
        state[at], state[at + 1], state[at + 2] = 1.0, 0.0, rate


@inline
def predict(state: Floats, noise: Noise, seen: bool) -> None:
    """Advance a frame. An unseen box keeps its size, which it would soon lose or overgrow."""
    for value in range(4 if seen else 2):
        step = state[_RATES + value]
        state[value] += step if value < 2 else max(step, -state[value] / 2)
    for part, change in enumerate((noise.turning, noise.growing)):
        at = _COVARIANCES + 3 * part
        state[at] += 2 * state[at + 1] + state[at + 2] + noise.drift
        state[at + 1] += state[at + 2]
        state[at + 2] += change


@inline
def correct(state: Floats, box: Floats, doubt: float) -> None:
    """Take in a measurement whose variance is `doubt` times the usual."""
    measured = _centred(box)
    for part in range(2):
        at = _COVARIANCES + 3 * part
        gain, rate_gain = state[at] / (state[at] + doubt), state[at + 1] / (state[at] + doubt)
        for value in (2 * part, 2 * part + 1):
            surprise = measured[value] - state[value]
            state[value] += gain * surprise
            state[_RATES + value] += rate_gain * surprise
        state[at + 2] -= rate_gain * state[at + 1]
        state[at], state[at + 1] = (1 - gain) * state[at], (1 - gain) * state[at + 1]


@inline
def distance(state: Floats, box: Floats) -> float:
    """How far a box's centre is from the filter's, in the box's own widths and heights."""
    x, y, width, height = _centred(box)
    size = (width * height) ** 0.5
    return max(abs(x - state[0]) / max(width, size), abs(y - state[1]) / max(height, size))  # type: ignore[no-any-return]


@inline
def corners(state: Floats) -> tuple[Any, Any, Any, Any]:
    across, down = state[2] / 2, state[3] / 2
    return state[0] - across, state[1] - down, state[0] + across, state[1] + down


def stretch(states: Floats, gains: Floats) -> None:
    """Multiply each filter's x and y by the two gains."""
    states[:, :_COVARIANCES] *= np.tile(gains, _COVARIANCES // 2)
