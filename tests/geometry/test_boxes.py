import itertools

import numpy as np
import pytest

from boxcull import convert_boxes

SIZED = {"xywh": [10, 20, 30, 60], "cxcywh": [25, 50, 30, 60]}
EDGES = SIZED | {"xyxy": [10, 20, 40, 80], "yxyx": [20, 10, 80, 40]}
PIXELS = SIZED | {"xyxy": [10, 20, 39, 79], "yxyx": [20, 10, 79, 39]}


@pytest.mark.parametrize(("source", "target"), list(itertools.product(EDGES, repeat=2)))
@pytest.mark.parametrize("pixel_inclusive", [False, True])
def test_every_format_converts_to_every_other_as_a_new_array(source, target, pixel_inclusive):
    forms = PIXELS if pixel_inclusive else EDGES
    given = np.float32([forms[source]])
    found = convert_boxes(given, source, target, pixel_inclusive=pixel_inclusive)
    np.testing.assert_array_equal(found, np.float32([forms[target]]), strict=True)
    assert not np.shares_memory(found, given)


@pytest.mark.parametrize("shape", [(4,), (0, 4), (2, 3, 4)])
def test_the_shape_is_kept(shape):
    assert convert_boxes(np.ones(shape), "xywh", "xyxy").shape == shape


def test_an_empty_list_is_no_boxes():
    assert convert_boxes([], "xywh", "xyxy").shape == (0, 4)


@pytest.mark.parametrize(
    ("boxes", "source", "message"),
    [
        ([[1, 2, 3]], "xyxy", r"shape \(N, 4\)"),
        ([[1, 2, 3, 4]], "coco", "source must be one of"),
        ([[1, 2, -3, 4]], "xywh", "negative width"),
        ([[5, 2, 0, 4]], "yxyx", "negative height"),
        ([[100, 100, 20, 20]], "xyxy", 'pass source="xywh"'),
    ],
)
def test_bad_input_is_explained(boxes, source, message):
    with pytest.raises(ValueError, match=message):
        convert_boxes(boxes, source, "cxcywh")
