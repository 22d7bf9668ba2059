import numpy as np
import pytest

from benchmarks.scenes import pile, zero_area
from boxcull import iou
from tests.reference.overlap import OVERLAPS, overlap_matrix


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        ([50, 100, 200, 300], [80, 120, 220, 310], {}, 21_600 / 35_000),
        ([100, 200, 150, 280], [105, 205, 155, 285], {}, 0.7297),
        ([100, 200, 150, 280], [110, 202, 152, 282], {}, 0.7358),
        ([100, 200, 150, 280], [400, 300, 450, 400], {}, 0),
        ([100, 200, 150, 300], [120, 210, 180, 310], {}, 0.3253),
        ([0, 0, 4, 4], [0, 0, 4, 2], {}, 0.5),
        ([0, 0, 4, 4], [0, 0, 4, 2], {"pixel_inclusive": True}, 0.6),
        ([2, 2, 4, 4], [2, 1, 4, 2], {"box_format": "cxcywh"}, 0.5),
        ([0, 0, 4, 4], [0, 0, 4, 2], {"box_format": "yxyx", "pixel_inclusive": None}, 0.5),
        ([5, 5, 5, 5], [5, 5, 5, 5], {}, 0),
        ([5, 5, 5, 5], [90, 90, 90, 90], {}, 0),
        ([0, 0, 100, 100], [5, 5, 15, 15], {"overlap": "ios"}, 1),
        ([0, 0, 1, 1], [2, 0, 3, 1], {"overlap": "giou"}, -1 / 3),
        ([0, 0, 1, 1], [2, 0, 3, 1], {"overlap": "diou"}, -0.4),
        (np.float32([0, 0, 4e30, 4e30]), np.float32([0, 0, 4e30, 2e30]), {}, 0.5),
    ],
)
def test_known_answers(a, b, options, expected):
    found = iou(a, b, **options)
    assert found.shape == ()
    assert found == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize(("n", "m"), [(1, 1), (40, 3), (5, 16), (17, 33)])
def test_every_form_equals_the_reference(dtype, overlap, n, m):
    rng = np.random.default_rng(n)
    a, b = pile(n, rng).boxes.astype(dtype), zero_area(m, rng).boxes.astype(dtype)
    expected, both = overlap_matrix(a, b, overlap), min(n, m)
    for found, wanted in [
        (iou(a, b, overlap=overlap), expected),
        (iou(b, a, overlap=overlap), expected.T),
        (iou(a[0], b, overlap=overlap), expected[0]),
        (iou(a, b[-1], overlap=overlap), expected[:, -1]),
        (iou(a[:both], b[:both], overlap=overlap, paired=True), expected.diagonal()),
    ]:
        np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(
    ("overlap", "name"),
    [("iou", ""), ("giou", "generalized_"), ("diou", "distance_"), ("ciou", "complete_")],
)
def test_it_equals_torchvision(overlap, name):
    torch, ops = pytest.importorskip("torch"), pytest.importorskip("torchvision.ops")
    boxes = torch.from_numpy(pile(50, np.random.default_rng(0)).boxes).double()
    expected = getattr(ops, f"{name}box_iou")(boxes[:20], boxes[20:])
    torch.testing.assert_close(iou(boxes[:20], boxes[20:], overlap=overlap), expected)


def test_mixed_precisions_give_the_wider():
    assert iou(np.float32([0, 0, 1, 1]), np.float64([0, 0, 1, 1])).dtype == np.float64


@pytest.mark.parametrize("overlap", ["iou", "ciou"])
def test_no_boxes(overlap):
    some = [[0, 0, 1, 1]] * 3
    assert iou([], some, overlap=overlap).shape == (0, 3)
    assert iou(some, [], overlap=overlap).shape == (3, 0)
    assert iou([], [], overlap=overlap, paired=True).shape == (0,)


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ([[0, 0, 1, 1], [0, 0, np.nan, 1]], {}, r"b\[1\].*NaN"),
        ([[0, 5, 1, 0]], {}, r"b\[0\].*negative height"),
        ([[0, 0, 1, 1]] * 2, {"paired": True}, "not 1 and 2"),
        ([[0, 0, 1, 1]], {"paired": "false"}, "paired must be True or False"),
    ],
)
def test_bad_input_is_explained(b, options, message):
    with pytest.raises(ValueError, match=message):
        iou([[0, 0, 1, 1]], b, **options)
