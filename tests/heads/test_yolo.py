import itertools

import numpy as np
import pytest

from boxcull import postprocess
from tests.yolo_outputs import assert_decoded, random_rows

DTYPES = [np.float16, np.float32, np.float64]


@pytest.fixture(params=["channels first", "channels last"])
def arrange(request):
    return lambda rows: (rows.T if request.param == "channels first" else rows).copy()[None]


def told(objectness, classes):
    return {"head": "yolov5" if objectness else "yolov8", "class_names": range(classes)}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("objectness", [False, True])
@pytest.mark.parametrize("multi_label", [False, True])
def test_odd_anchor_and_class_counts(arrange, dtype, objectness, multi_label):
    for anchors, classes in itertools.product([1, 15, 16, 17, 101], [1, 3, *range(15, 23), 41, 80]):
        rows = random_rows(anchors, classes, objectness, dtype)
        found = postprocess(arrange(rows), multi_label=multi_label, **told(objectness, classes))
        assert_decoded(found, rows, objectness, multi_label=multi_label)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("anchors", "objectness"), [(8400, False), (33600, False), (25200, True)])
def test_standard_outputs_need_no_options(arrange, dtype, anchors, objectness):
    rows = random_rows(anchors, 80, objectness, dtype)
    found = postprocess(arrange(rows))
    assert len(found) > 10
    assert found.class_names[79] == "toothbrush"
    assert_decoded(found, rows, objectness)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_output_may_start_at_any_byte(arrange, dtype):
    rows = random_rows(53, 20, dtype=dtype)
    output = arrange(rows)
    room = np.zeros(output.nbytes + 64, np.uint8)
    for start in range(64):
        view = room[start : start + output.nbytes].view(dtype).reshape(output.shape)
        view[...] = output
        assert_decoded(postprocess(view, method="none", **told(False, 20)), rows, method="none")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("objectness", [False, True])
@pytest.mark.parametrize("threshold", [0, 0.005, 0.3, 0.5, 0.9499, 1])
def test_scores_at_and_near_the_threshold(arrange, dtype, objectness, threshold):
    rows = random_rows(333, 5, objectness, dtype)
    options = {"score_threshold": threshold, "method": "none"}
    found = postprocess(arrange(rows), **options, **told(objectness, 5))
    assert_decoded(found, rows, objectness, **options)


def test_normalised_boxes_give_the_same_detections(arrange):
    rows = random_rows(2688, 80)
    rows[0, 0] = 1.011 * 512
    scaled = rows.copy()
    scaled[:, :4] /= [512, 256, 512, 256]
    assert_decoded(postprocess(arrange(scaled), input_shape=(256, 512)), rows)
    assert postprocess(arrange(scaled), normalized=False).boxes.max() < 2
    with pytest.raises(ValueError, match="pass input_shape"):
        postprocess(arrange(scaled))


def test_a_real_sigmoids_rounding_gives_ordinary_scores(arrange):
    rows = random_rows(189, 80)
    rows[5, 10], rows[6, 10], rows[7, 10] = 1.0000001, -6e-8, -0.0
    assert_decoded(postprocess(arrange(rows)), rows)


def test_the_models_boxes_without_area_are_dropped(arrange):
    rows = np.float32([[9, 9, 0, 5, 0.9], [9, 9, -4, -4, 0.8], [9, 9, 4, 4, 0.7]])
    assert postprocess(arrange(rows), head="yolov8").source_indices.tolist() == [2]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("objectness", [False, True])
@pytest.mark.parametrize(
    ("bad", "message"),
    [(np.nan, "NaN"), (-np.nan, "NaN"), (np.inf, "infinity"), (-3, "logits"), (3, "logits")],
)
def test_one_score_that_is_no_probability_is_reported(arrange, dtype, objectness, bad, message):
    for anchor, channel in [(0, 4), (46, -1), (20, 4)]:
        rows = random_rows(47, 20, objectness, dtype)
        rows[anchor, 4] = 0.9
        rows[anchor, channel] = bad
        with pytest.raises(ValueError, match=message):
            postprocess(arrange(rows), **told(objectness, 20))


@pytest.mark.parametrize("shape", [(1, 84, 8400), (1, 8400, 84), (1, 25200, 85)])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-9, "logits")])
def test_an_output_full_of_nan_or_logits_is_not_zero_detections(shape, value, message):
    with pytest.raises(ValueError, match=message):
        postprocess(np.full(shape, value, np.float32))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("channel", range(4))
def test_a_box_that_is_not_finite_is_named_by_its_anchor(arrange, bad, channel):
    rows = random_rows(189, 80)
    rows[7, channel], rows[7, 9] = bad, 0.9
    with pytest.raises(ValueError, match="box of anchor 7"):
        postprocess(arrange(rows))


def test_mask_coefficients_are_not_read_as_scores():
    rows = np.hstack([random_rows(189, 15), np.full((189, 32), -0.7, np.float32)])
    with pytest.raises(ValueError, match=r"from channel 19 on.*mask coefficients"):
        postprocess(rows.T[None])


def test_integers_are_taken_for_a_quantised_output():
    with pytest.raises(ValueError, match="quantised"):
        postprocess(np.zeros((1, 84, 8400), np.int8))
