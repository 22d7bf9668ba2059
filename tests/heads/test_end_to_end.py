import numpy as np
import pytest

from boxcull import postprocess
from tests.head_outputs import assert_same, final_rows, grid_rows, quantize

TWINS = np.float32([[10, 10, 110, 110, 0.9, 0], [11, 10, 111, 110, 0.6, 0]])


@pytest.mark.parametrize("padding", [0, 298])
@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 2),
        ({"class_agnostic": False}, 2),
        ({"class_names": ["cup"]}, 2),
        ({"class_names": ["cup", "mug"]}, 2),
        ({"iou_threshold": 0.5}, 1),
        ({"method": "greedy"}, 1),
        ({"overlap": "ios"}, 1),
        ({"class_agnostic": True}, 1),
        ({"max_detections": 1}, 1),
        ({"max_candidates": 1}, 1),
        ({"score_threshold": 0.7}, 1),
        ({"classes": [1]}, 0),
    ],
)
def test_suppression_is_off_unless_asked_for(padding, options, count):
    found = postprocess(np.pad(TWINS, ((0, padding), (0, 0)))[None], **options)
    np.testing.assert_array_equal(found.to_array(), TWINS[:count])


@pytest.mark.parametrize("shape", [(1, 0, 6), (1, 300, 6), (1, 300, 7), (1, 300, 57)])
def test_no_rows_or_blank_rows_are_no_detections(shape):
    assert len(postprocess(np.zeros(shape, np.float32))) == 0


@pytest.mark.parametrize("centred", [False, True], ids=["corners", "rtdetr"])
def test_normalised_rows(centred):
    table, shape = grid_rows((256, 320)), (256, 320)
    rows = final_rows(table, centred=centred)
    rows[:, :4] /= (320, 256, 320, 256)
    assert_same(postprocess(rows, input_shape=shape), postprocess(final_rows(table)))
    steps, quantization, real = quantize(rows)
    real[:, 5] = real[:, 5].round()
    found = postprocess(steps, input_shape=shape, quantization=quantization)
    assert_same(found, postprocess(real, input_shape=shape))
    with pytest.raises(ValueError, match="pass input_shape"):
        postprocess(rows)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TWINS, {"multi_label": True}, "multi_label has no meaning"),
        (TWINS, {"normalized": True}, "normalized=True does not suit"),
        (TWINS, {"keypoint_shape": (17, 3)}, "keypoint_shape"),
        (TWINS, {"quantization": (0.1, 0)}, "holds floats"),
        (TWINS + np.eye(6)[5], {"class_names": ["cup"]}, "class ids below the 1"),
        (TWINS[:, [0, 1, 2, 3, 5, 4]], {}, "pass the head"),
        (TWINS[:, [0, 1, 2, 3, 5, 4]] + np.eye(6)[4], {"head": "end2end"}, "sixth column"),
        # YOLOv7's rows: the image, the corners, the class and the score.
        (TWINS[:, [5, 0, 1, 2, 3, 5, 4]], {}, "pass the head"),
    ],
)
def test_what_does_not_fit_is_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        postprocess(rows, **options)
