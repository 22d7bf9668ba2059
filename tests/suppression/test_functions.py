from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import boxcull
from benchmarks.scenes import scene
from tests.reference.greedy import greedy_nms

THREE = np.float32([[0, 0, 10, 10], [1, 0, 11, 10], [50, 50, 60, 60]])
SCORES = np.float32([0.9, 0.8, 0.7])
DOGS = [[100, 200, 150, 280], [105, 205, 155, 285], [110, 202, 152, 282], [400, 300, 450, 400]]
RIDER = [[100, 200, 150, 300], [120, 210, 180, 310]]
LARGE = [[0, 0, 300, 300], [0, 0, 300, 290]]
FAR = np.float32([[0, 0, 1, 1], [0, 0, 1, 1], [39990, 0, 39999, 9]])


@pytest.mark.parametrize(
    ("boxes", "threshold", "options", "expected"),
    [
        (DOGS, 0.5, {}, [0, 3]),
        (RIDER, 0.3, {"class_ids": [0, 1]}, [0, 1]),
        (RIDER, 0.3, {}, [0]),
        (np.float16(LARGE), 0.5, {}, [0]),
        (np.int16(LARGE), 0.5, {}, [0]),
        (np.float32(LARGE) * 1e30, 0.5, {}, [0]),
        (np.float32(LARGE) * 1e-30, 0.5, {}, [0]),
        ([[0, 0, 10, 10], [-11, -11, -1, -1]], 0.5, {"class_ids": [0, 1]}, [0, 1]),
        ([[7680, 7680, 7780, 7780], [0, 0, 100, 100]], 0.5, {"class_ids": [0, 1]}, [0, 1]),
        (FAR, 0.5, {"class_ids": [1000, 1000, 0]}, [0, 2]),
        (np.float32([[0, 0, 10, 10], [0, 0, 10, 3]]), 0.3, {}, [0, 1]),
        ([[0, 0, 1, 1], [5, 5, 6, 6]], 0, {}, [0, 1]),
        ([[5, 5, 5, 5], [5, 5, 5, 5], [90, 90, 90, 90]], 0, {}, [0, 1, 2]),
        ([[10, 50, 10.0001, 50.0001]] * 2, 0.5, {}, [0]),
        (THREE, 0.5, {"max_detections": 2}, [0, 2]),
        (THREE, 0.5, {"max_detections": 0}, []),
        (THREE, 0.5, {"class_ids": [2**53, 2**53 + 1, 0]}, [0, 1, 2]),
        (THREE, 0.5, {"class_ids": [-1.0, 3.0, 3.0]}, [0, 1, 2]),
    ],
)
def test_known_answers(nms, boxes, threshold, options, expected):
    scores = np.linspace(0.9, 0.5, len(boxes))
    scores = scores.astype(np.float32) if getattr(boxes, "dtype", int) in ("f2", "f4") else scores
    assert nms(boxes, scores, threshold, **options).tolist() == expected


@pytest.mark.parametrize("scores", [[0.5] * 40, [-0.0, 0.0], [0.0, -0.0]])
def test_equal_scores_go_to_the_lower_index(nms, scores):
    assert nms(np.tile(THREE[0], (len(scores), 1)), np.float32(scores), 0.5).tolist() == [0]


def test_a_score_at_the_threshold_does_not_pass(nms):
    assert nms(THREE, SCORES, 1, score_threshold=0.8).tolist() == [0]


def test_pixel_inclusive_widths():
    boxes = [[0, 0, 4, 4], [0, 0, 4, 2]]
    assert boxcull.nms(boxes, [2, 1], 0.5).tolist() == [0, 1]
    assert boxcull.nms(boxes, [2, 1], 0.5, pixel_inclusive=True).tolist() == [0]


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh", "yxyx"])
def test_box_formats(box_format):
    boxes, scores, _ = scene(200, np.random.default_rng(0))
    converted = boxcull.convert_boxes(boxes.round(), "xyxy", box_format)
    kept = boxcull.nms(converted, scores, box_format=box_format)
    assert kept.tolist() == greedy_nms(boxes.round(), scores, 0.45)


def test_batched_nms_takes_the_options_of_nms():
    assert boxcull.batched_nms(THREE, SCORES, [0, 1, 1], 0.5).tolist() == [0, 1, 2]
    assert boxcull.batched_nms(THREE, SCORES, [0, 1, 1], 0.5, max_detections=2).tolist() == [0, 1]


@pytest.mark.parametrize("boxes", [[], np.empty((0, 4), np.float32)])
@pytest.mark.parametrize("options", [{}, {"class_ids": []}, {"overlap": "ciou"}])
def test_no_boxes(boxes, options):
    kept = boxcull.nms(boxes, np.asarray(boxes).ravel(), **options)
    assert (kept.dtype, kept.shape) == (np.int64, (0,))


def test_inputs_and_earlier_results_stay_as_they_are(nms):
    inputs = scene(100, np.random.default_rng(1), classes=3)
    copies = [array.copy() for array in inputs]
    first = nms(inputs.boxes, inputs.scores, 0.5, class_ids=inputs.class_ids)
    nms(THREE, SCORES, 0.5)
    assert all(map(np.array_equal, inputs, copies))
    assert first.tolist() == greedy_nms(*copies[:2], 0.5, copies[2])


def test_threads_do_not_disturb_each_other():
    inputs = [scene(count, np.random.default_rng(count))[:2] for count in (90, 900, 2000, 4000)]
    expected = [boxcull.nms(*pair).tolist() for pair in inputs]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda pair: boxcull.nms(*pair).tolist(), inputs * 50)
    assert list(found) == expected * 50


@pytest.mark.parametrize("count", [5, 500, 5000])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", range(5))
def test_a_value_that_is_not_finite_is_named_by_its_row(count, bad, column):
    rows = np.column_stack(scene(count, np.random.default_rng(2))[:2])
    rows[3, column] = bad
    with pytest.raises(ValueError, match=rf"{'scores' if column == 4 else 'boxes'}\[3\].*NaN"):
        boxcull.nms(rows[:, :4], rows[:, 4], score_threshold=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"boxes": [*THREE[:2], [10, 10, 0, 0]]}, r"boxes\[2\].*negative width.*swapped"),
        ({"boxes": [[100, 100, 20, 20]] * 3}, 'pass box_format="xywh"'),
        ({"boxes": [[1e9, 0, -1e-9, 1]] * 3, "box_format": "xywh"}, "sizes cannot be negative"),
        ({"boxes": np.float64(THREE) * 1e200}, r"boxes\[0\].*rescale"),
        ({"boxes": THREE.T}, r"boxes\.T"),
        ({"scores": [1, 2]}, r"scores must have shape \(3,\)"),
        ({"class_ids": np.arange(2)}, r"class_ids must have shape \(3,\)"),
        ({"class_ids": SCORES}, r"class_ids\[0\].*not a whole number"),
        ({"iou_threshold": 45}, "pass 0.45"),
        ({"iou_threshold": np.nan}, "iou_threshold must be from 0 to 1"),
        ({"score_threshold": np.nan}, "score_threshold must be a number"),
        ({"max_detections": -1}, "max_detections must be a whole number"),
        ({"overlap": "IoU"}, "overlap must be one of iou"),
        ({"box_format": "ltrb"}, "box_format must be one of xyxy"),
        ({"pixel_inclusive": "false"}, "pixel_inclusive must be True or False"),
    ],
)
def test_bad_input_is_explained(changes, message):
    with pytest.raises(ValueError, match=message):
        boxcull.nms(**{"boxes": THREE, "scores": SCORES} | changes)
