import numba
import numpy as np
import pytest

from boxcull import lanes
from boxcull.lanes import WIDTH, load, store


def test_every_float16_is_read_as_numpy_reads_it():
    @numba.njit
    def widen(bits, result):
        for index in range(len(bits)):
            result[index] = lanes.from_bits(bits[index])

    bits, found = np.arange(-(2**15), 2**15, dtype=np.int16), np.empty(2**16, np.float32)
    widen(bits, found)
    expected = bits.view(np.float16).astype(np.float32)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found), np.signbit(expected))


@numba.njit
def arithmetic(values, result):
    a, b = load(values, 1), load(values, WIDTH + 1)
    store(result, 0, (1 - a) * b + 2)
    store(result, WIDTH, lanes.maximum(a, b) - lanes.minimum(a, 0))
    store(result, 2 * WIDTH, lanes.ratio(a, b))
    store(result, 3 * WIDTH, lanes.where(a > b, a, -1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic_goes_lane_by_lane(dtype):
    values = np.random.default_rng(0).normal(size=2 * WIDTH + 1).astype(dtype)
    a, b = values[1:].reshape(2, WIDTH)
    found = np.empty((4, WIDTH), dtype)
    arithmetic(values, found)
    expected = [(1 - a) * b + 2, np.maximum(a, b) - np.minimum(a, 0)]
    expected += [np.where(b > 0, a / b, 0), np.where(a > b, a, -1)]
    np.testing.assert_array_equal(found, expected)


def test_masks_and_reductions_of_signed_and_unsigned_lanes():
    @numba.njit
    def summarise(values):
        a = load(values, 0)
        masks = a > 3, a == 3, lanes.first_lane(a >= 3), lanes.count_lanes(a >= 3)
        return masks, (lanes.lowest(a), lanes.highest(a), lanes.highest(lanes.unsigned(a)))

    values = np.arange(-8, 8, dtype=np.int16)
    assert summarise(values) == ((0xF000, 0x0800, 11, 5), (-8, 7, 0xFFFF))


def test_bounds_checks_cover_the_last_lane():
    top = numba.njit(boundscheck=True)(lambda values, at: lanes.highest(load(values, at)))
    assert top(np.arange(20), 20 - WIDTH) == 19
    with pytest.raises(IndexError):
        top(np.arange(20), 21 - WIDTH)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponentials_are_accurate_down_to_the_smallest_normal_number(dtype):
    @numba.njit
    def exp(values):
        for at in range(0, len(values), WIDTH):
            store(values, at, lanes.exp_of_negative(load(values, at)))
        return values

    limits = np.finfo(dtype)
    powers = -np.geomspace(1e-20, -np.log(limits.tiny) - 0.01, 4096 * WIDTH).astype(dtype)
    assert np.abs(exp(powers.copy()) / np.exp(powers.astype(float)) - 1).max() <= 2 * limits.eps
    edges = np.array([0, -1000, limits.min, -np.inf], dtype).repeat(WIDTH)
    assert exp(edges)[::WIDTH].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("target", [np.float32, np.float64])
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_conversion_rounds_as_numpy_does(source, target):
    @numba.njit
    def convert(values, result):
        store(result, 0, lanes.converted(load(values, 0), load(result, 0)))

    values, found = np.linspace(-1, 1, WIDTH, dtype=source), np.zeros(WIDTH, target)
    convert(values, found)
    np.testing.assert_array_equal(found, values.astype(target))
