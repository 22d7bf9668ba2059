import numpy as np
import pytest

from boxcull.jit import kernel
from boxcull.tracking.motion import FILTER_SIZE, Noise, corners, correct, predict, start
from tests.reference.tracking import kalman


@kernel
def run_filter(boxes, noise, state):
    start(state, boxes[0], noise)
    for row in range(1, len(boxes)):
        predict(state, noise, True)
        correct(state, boxes[row], 1.0)
        boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = corners(state)


@pytest.mark.parametrize("seed", range(10))
def test_the_filter_equals_one_with_full_matrices(seed):
    rng = np.random.default_rng(seed)
    noise = Noise(*10 ** rng.uniform(-3, 2, 5))
    boxes = np.outer(range(50), [3, -2, 4, -1]) + rng.normal([0, 0, 80, 120], 2, (50, 4))
    expected = kalman(boxes, *noise)
    run_filter(boxes, noise, np.empty(FILTER_SIZE))
    assert boxes == pytest.approx(expected)
