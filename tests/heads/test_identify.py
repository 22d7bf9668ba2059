import numpy as np
import pytest

from boxcull import postprocess
from boxcull.postprocessing import recognise

ROW = [50, 50, 20, 20, 0.9, 0.5]


@pytest.mark.parametrize(
    ("shape", "input_shape", "expected"),
    [
        ((84, 8400), None, ("yolov8", True, 80)),
        ((8400, 84), None, ("yolov8", False, 80)),
        ((84, 33600), (1280, 1280), ("yolov8", True, 80)),
        ((84, 5040), (384, 640), ("yolov8", True, 80)),
        ((5, 8400), None, ("yolov8", True, 1)),
        ((605, 8400), None, ("yolov8", True, 601)),
        ((25200, 85), None, ("yolov5", False, 80)),
        ((25200, 6), (640, 640), ("yolov5", False, 1)),
        ((102000, 85), (1280, 1280), ("yolov5", False, 80)),
    ],
)
def test_standard_shapes(shape, input_shape, expected):
    head = recognise(np.zeros(shape, np.float16), input_shape=input_shape).head
    assert (head.name, head.channels_first, head.class_count) == expected


@pytest.mark.parametrize(
    ("options", "score"),
    [
        ({"head": "yolov5"}, 0.45),
        ({"class_names": ["cup"]}, 0.45),
        ({"head": "yolo11"}, 0.9),
        ({"class_names": ["cup", "mug"]}, 0.9),
    ],
)
def test_one_row_is_read_as_the_options_say(options, score):
    assert postprocess([ROW], **options).to_array().tolist() == [[40, 40, 60, 60, score, 0]]


def test_with_nothing_to_tell_the_readings_are_listed():
    with pytest.raises(ValueError, match=r'"yolov8" with 2 classes.*"yolov5" with 1 class'):
        postprocess([ROW])


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((1, 84, 8400), {"class_names": ["cup"]}, "one name for each class"),
        ((1, 84, 8400), {"class_names": ["cup", "mug"]}, "one name for each class"),
        ((1, 84, 8400), {"input_shape": 320}, r"\(640, 640\).*said to be \(320, 320\)"),
        ((1, 84, 8400), {"head": "yolov5"}, "does not fit 8400 anchors"),
        ((1, 84, 8400), {"head": "ssd"}, "head must be one of"),
        ((1, 3, 8, 8), {}, "is this a detection model"),
        ((1, 4, 4), {}, "is this a detection model"),
    ],
)
def test_what_does_not_fit_is_refused(shape, options, message):
    with pytest.raises(ValueError, match=message):
        postprocess(np.zeros(shape, np.float32), **options)


def test_an_objectness_on_yolov8s_anchors_is_not_read_as_a_class():
    output = np.full((1, 8400, 8), 0.3, np.float32)
    output[..., 4] = 0.001
    assert recognise(output).head.name == "yolox"


def test_yolov6_is_not_given_yoloxs_preprocessing():
    output = np.zeros((1, 8400, 85), np.float32)
    output[0, :, :5] = 300, 200, 50, 40, 1
    output[0, 7, 8] = 0.9
    head = recognise(output).head
    assert (head.name, head.recipe.resize) == ("yolov6", "letterbox")
    for options in ({}, {"head": "yolov6"}):
        assert postprocess(output, **options).boxes.tolist() == [[275, 180, 325, 220]]


def test_final_rows_with_odd_boxes_do_not_fall_back_to_a_grid():
    rows = np.tile(np.float32([50, 50, 20, 20, 0.5, 1]), (300, 1))
    with pytest.raises(ValueError, match=r'final rows.*head="end2end"'):
        postprocess(rows, input_shape=(128, 160))
