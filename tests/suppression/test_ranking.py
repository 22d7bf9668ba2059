import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxcull import nms
from boxcull.suppression.ranking import rank
from boxcull.suppression.scan import CROWDED, scan_unchecked


@pytest.mark.parametrize("width", [32, 64])
@given(data=st.data())
def test_it_is_a_stable_sort_of_any_finite_scores(width, data):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=width)
    scores = np.array(data.draw(st.lists(numbers)), f"float{width}")
    scores = np.concatenate([np.nextafter(scores, 0), scores, scores])
    expected = np.argsort(-scores, kind="stable")
    assert rank(scores).tolist() == expected.tolist()
    even = np.arange(0, len(scores), 2)[::-1].copy()
    assert rank(scores, even).tolist() == expected[expected % 2 == 0].tolist()
    apart = boxes_apart(len(scores))
    assert nms(apart, scores).tolist() == expected.tolist()
    some = scan_unchecked(None, apart, scores, None, 0.5, -np.inf, CROWDED, even)
    assert some.tolist() == expected[expected % 2 == 0].tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [2, 15, 16, 17, 333, CROWDED])
def test_buckets_that_are_empty_even_or_crowded(dtype, count):
    rng = np.random.default_rng(count)
    even = rng.random(count)
    close = 1 - rng.integers(0, 50, count) * np.finfo(dtype).epsneg
    outlier = np.append(close[1:], -1e30)
    for values in (even, even**20, even.round(1), even - 0.5, even * 0, close, outlier):
        scores = values.astype(dtype)
        expected = np.argsort(-scores, kind="stable")
        assert nms(boxes_apart(count), scores).tolist() == expected.tolist()


def boxes_apart(count):
    return np.float32([0, 0, 1, 1]) + 2 * np.arange(count, dtype=np.float32)[:, None]
