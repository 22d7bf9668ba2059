import numpy as np
import pytest

from boxcull import postprocess
from tests.head_outputs import assert_same, grid_rows
from tests.reference.heads import grid
from tests.yolo_outputs import assert_decoded


def undecoded(rows, input_shape):
    cells, raw = grid(input_shape), rows.copy()
    raw[:, :2] = rows[:, :2] / cells[:, 2:] - cells[:, :2]
    raw[:, 2:4] = np.log(rows[:, 2:4] / cells[:, 2:])
    return raw


@pytest.mark.parametrize("classes", [2, 3, 80])
@pytest.mark.parametrize("shape", [(416, 416), (256, 448)])
def test_undecoded_decoded_and_normalised_give_the_same(classes, shape):
    rows = grid_rows(shape, classes, objectness=True)
    expected = postprocess(rows[None], input_shape=shape)
    assert_decoded(expected, rows, objectness=True)
    assert_same(postprocess(undecoded(rows, shape)[None], input_shape=shape), expected)
    rows[:, :4] /= shape[::-1] * 2
    for normalized in (None, True):
        assert_same(postprocess(rows[None], input_shape=shape, normalized=normalized), expected)


def test_one_class_could_be_an_angle_and_must_be_named():
    rows = grid_rows(classes=1, objectness=True)
    with pytest.raises(ValueError, match='head="yolox" with 1 class'):
        postprocess(rows)
    assert_decoded(postprocess(rows, head="yolox"), rows, objectness=True)


def test_the_first_of_81_classes_is_no_objectness():
    rows = grid_rows(classes=81)
    with pytest.raises(ValueError, match='head="yolov8" with 81 classes'):
        postprocess(rows)
    assert_decoded(postprocess(rows, head="yolov8"), rows)


def test_cells_need_the_input_size_unless_it_is_square():
    raw = undecoded(grid_rows((256, 448), 80, objectness=True), (256, 448))
    with pytest.raises(ValueError, match="pass input_shape"):
        postprocess(raw, head="yolox")
