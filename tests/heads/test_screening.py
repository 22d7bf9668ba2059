import numpy as np
import pytest

from boxcull.heads.quantized import Quantized
from boxcull.heads.reading import peaks
from boxcull.heads.screening import screen

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda rows: rows.repeat(2, axis=0)[::2]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_logits_are_screened_in_the_given_channels(layout, dtype):
    rows = np.random.default_rng(0).normal(size=(131, 45)).astype(dtype)
    found = screen(layout(rows), range(4, 43), 2.0, -np.inf, np.inf)
    assert found.tolist() == np.flatnonzero(rows[:, 4:43].max(axis=1) >= 2).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("value", "passes"), [(np.nan, False), (np.inf, False), (-np.inf, True)])
def test_a_logit_may_be_minus_infinity_only(layout, value, passes):
    rows = np.zeros((131, 45), np.float32)
    rows[130, 44] = value
    assert (screen(layout(rows), range(45), 1.0, -np.inf, np.inf) is not None) == passes


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "zero"), [("i1", -128), ("u1", 0), ("i2", 7), ("i8", 0)])
@pytest.mark.parametrize("floor", [0.0, 0.9, 1.0])
def test_no_quantised_score_above_the_floor_is_missed(layout, dtype, zero, floor):
    levels = np.random.default_rng(0).integers(0, 256, (131, 5))
    rows = Quantized(layout((levels + zero).astype(dtype)), 1 / 255, zero)
    found, best = set(screen(rows, range(5), floor, -0.01, 1.01)), rows[:].max(axis=1)
    assert set(np.flatnonzero(best > floor)) <= found <= set(np.flatnonzero(best > floor - 0.01))


@pytest.mark.parametrize(("level", "zero"), [(-128, 0), (127, -100), (127, 300), (-128, -900)])
def test_quantised_values_outside_the_range_are_told(level, zero):
    rows = Quantized(np.full((3, 2), level, np.int8), 0.01, zero)
    assert screen(rows, range(2), 0.5, -0.02, 1.02) is None


@pytest.mark.parametrize("width", [1, 15, 16, 17, 92])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_peaks_are_the_highest_of_each_row(width, dtype):
    rows = np.random.default_rng(0).normal(-5, size=(200, width + 1)).astype(dtype)[:, 1:]
    np.testing.assert_array_equal(peaks(rows), rows.max(axis=1), strict=True)
