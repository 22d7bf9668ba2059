import numpy as np
import pytest

from boxcull import nms_by_label

CUPS = [
    [59, 120, 137, 368, 0.124648176],
    [221, 89, 369, 367, 0.35818103],
    [54, 154, 148, 382, 0.13638769],
]


def test_each_label_keeps_its_own_rows_best_first():
    kept = nms_by_label({"cup": CUPS, "fork": [], 7: CUPS[:1]}, 0.2)
    assert kept == {"cup": CUPS[1:], "fork": [], 7: CUPS[:1]}
    assert kept["cup"][0] is CUPS[1]


def test_arrays_stay_arrays():
    kept = nms_by_label({"cup": np.float32(CUPS), "fork": []}, 0.2)
    np.testing.assert_array_equal(kept["cup"], np.float32(CUPS[1:]), strict=True)


def test_the_limit_counts_over_all_labels():
    kept = nms_by_label({"mug": CUPS[:1], "cup": CUPS}, 0.2, max_detections=2)
    assert kept == {"mug": [], "cup": CUPS[1:]}


@pytest.mark.parametrize("empty", [{}, {"cup": []}])
def test_nothing_in_nothing_out(empty):
    assert nms_by_label(empty) == empty


@pytest.mark.parametrize("row", [[10, 10, 0, 0, 0.5], [0, 0, 1, 1, np.nan]])
def test_a_bad_row_is_named_by_label_and_place(row):
    with pytest.raises(ValueError, match=r"detections\['mug'\]\[1\]"):
        nms_by_label({"cup": CUPS, "mug": [CUPS[0], row]})


def test_arrays_are_sent_to_nms():
    with pytest.raises(TypeError, match="use nms"):
        nms_by_label(CUPS)


def test_rotated_rows_have_six_columns():
    ships = [[0, 0, 100, 10, 0.8, 0.7], [0, 0, 100, 10, -0.8, 0.8], [1, 1, 100, 10, 0.8, 0.9]]
    kept = nms_by_label({"ship": ships, "pier": []}, box_format="cxcywhr")
    assert kept == {"ship": [ships[2], ships[1]], "pier": []}
    assert nms_by_label({}, box_format="cxcywhr") == {}
    with pytest.raises(ValueError, match=r"detections\['pier'\]\[0\].*negative size"):
        nms_by_label({"ship": ships, "pier": [[0, 0, -1, 1, 0, 0.5]]}, box_format="cxcywhr")
